package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// evaluate returns the outputs at x, or nil if no prior may put mass there. The
// next call overwrites them.
func (s *system) evaluate(x []float64) []float64 {
	s.evaluations++
	return s.screen(x, s.points.At(x))
}

// screen is evaluate for outputs that are already computed.
func (s *system) screen(x, out []float64) []float64 {
	if out[outSupport] == 0 || s.ambiguous(x) {
		return nil
	}
	ordinary := true
	for _, v := range out {
		ordinary = ordinary && math.Abs(v) <= largest
	}
	if ordinary {
		return out
	}
	for i, v := range out {
		if math.IsNaN(v) {
			if s.undefined == nil && s.boxes.Undefined(x, i) && (i == outSupport || s.boxes.Range(outSupport).Lo == 1) {
				s.undefined = &formula.UndefinedError{Node: s.nodes[i], Variables: s.tape.Domain(), At: slices.Clone(x)}
			}
			if s.sources != nil && s.sources.unproven {
				return nil
			}
			s.overflowed = s.overflowed || s.boxes.Range(i).Mag() > largest && !s.boxes.Singular(i)
			return nil
		}
	}
	copy(s.clean, out)
	for r, row := range s.rows {
		h := &s.clean[outRows+r]
		if !row.equal { // a formula that is infinitely far inside its limit meets it
			*h = max(*h, -largest)
		}
		if math.Abs(*h) > largest {
			return nil
		}
	}
	switch logL := out[outLogLikelihood]; {
	case math.IsInf(logL, -1):
		s.clean[outQuantity] = 0
	case logL > largest:
		return nil
	case math.Abs(out[outQuantity]) > largest:
		if !s.encloseAt(x) || !s.boxes.Singular(outQuantity) || !wholly(s.boxes.Range(outQuantity)) {
			s.overflowed = true
			return nil
		}
		s.clean[outQuantity] = s.pole(x, out[outQuantity])
	}
	return s.clean
}

// wholly reports whether an enclosure is that of a division by 0, or of its like,
// rather than of a number that is merely too large.
func wholly(r interval.Interval) bool { return math.IsInf(r.Lo, 0) && math.IsInf(r.Hi, 0) }

// encloseAt evaluates x in interval arithmetic.
func (s *system) encloseAt(x []float64) bool {
	for i, v := range x {
		s.point.Sides[i] = interval.Point(v)
	}
	return s.boxes.Enclose(s.point)
}

// ambiguous reports whether rounding may have decided the events at x, which was
// evaluated last, in a way that exact arithmetic would not.
func (s *system) ambiguous(x []float64) bool {
	return s.points.Borderline() && s.encloseAt(x) && !s.boxes.Decided()
}

// pole returns the infinity that the quantity tends to at x from within the support.
// Floating point says q, but makes 1/(x - 1) positive at the upper end of [0, 1].
func (s *system) pole(x []float64, q float64) float64 {
	probe, nearest := slices.Clone(x), 0.0
	for i := range x {
		for _, direction := range [2]float64{-1, 1} {
			if probe[i] = s.beside(i, x[i], direction); !s.sides[i].Contains(probe[i]) {
				continue
			}
			if out := s.points.At(probe); out[outSupport] == 1 && math.Abs(out[outQuantity]) > math.Abs(nearest) && math.Abs(out[outQuantity]) <= largest {
				nearest = out[outQuantity]
			}
		}
		probe[i] = x[i]
	}
	if s.points.At(x); nearest != 0 && !s.anyInteger {
		return math.Copysign(q, nearest)
	}
	return q
}

// accurate reports whether the outputs at x are close to their exact values. Where
// digits cancel, as in (1 - exp(-x))/x near 0, a prior would seem to reach what no
// prior does.
func (s *system) accurate(x, out []float64) bool {
	if s.sources != nil {
		return s.sourcesAccurate(x)
	}
	if !s.encloseAt(x) {
		return false
	}
	logL := out[outLogLikelihood]
	for i := outQuantity; i < len(out); i++ {
		if !(s.trusted[i] || i == outQuantity && math.IsInf(logL, -1)) && !s.keepsDigits(out[i], s.boxes.Range(i), s.typical[i], i == outLogLikelihood) {
			return false
		}
	}
	return true
}

func (s *system) trustCalls(g *formula.Graph, d *Derivation) {
	checked := s.nodes
	if s.sources != nil {
		checked = slices.Concat(d.Values, d.Logs)
	}
	s.trusted = map[int]bool{}
	for i, n := range checked {
		s.trusted[i] = g.HasCall(n)
	}
}

// keepsDigits reports whether the enclosure of a value, or of a log likelihood, is
// narrow enough.
func (s *system) keepsDigits(value float64, r interval.Interval, typical float64, log bool) bool {
	if log {
		return r.Width() <= 1e-9*math.Abs(value)+1e-3 || r.Lo == value && math.IsInf(value, -1)
	}
	return r.Width() <= (1e-9+s.leeway)*math.Abs(value)+(1e-13+s.leeway)*typical+1e-300 || math.Abs(value) >= largest
}

// sources evaluates the formulas that a derived problem's were made from.
type sources struct {
	points  *formula.Evaluator
	boxes   *formula.Encloser
	typical []float64
	// logs and means are the first outputs of those kinds.
	logs, means int
	unproven    bool
}

func newSources(s *system, g *formula.Graph, d *Derivation) *sources {
	t := g.Tape(slices.Concat(d.Values, d.Logs, d.Means)...)
	points := t.Evaluator()
	return &sources{points, t.Encloser(), s.magnitudes(points), len(d.Values), len(d.Values) + len(d.Logs), d.Unproven}
}

func (s *system) sourcesAccurate(x []float64) bool {
	from, far := s.sources, s.endless && !s.admits(x, s.reached(0))
	from.boxes.Enclose(formula.PointBox(x))
	for i, v := range from.points.At(x) {
		switch r := from.boxes.Range(i); {
		case math.IsNaN(v) || s.trusted[i]:
		case i < from.means && !s.keepsDigits(v, r, from.typical[i], i >= from.logs):
			return false
		case i >= from.means && far && r.Width() > 1e-7*(math.Abs(v)+from.typical[0]):
			return false
		}
	}
	return true
}

// findTypical sets each output's typical magnitude, against which an error in a
// value near 0 is judged.
func (s *system) findTypical() {
	s.typical = s.magnitudes(s.points.Evaluator)
	for r, row := range s.rows {
		s.typical[outRows+r] += row.limit
	}
}

// magnitudes returns the size of each output at some ordinary points.
func (s *system) magnitudes(e *formula.Evaluator) (typical []float64) {
	x := make([]float64, len(s.sides))
	for _, share := range [...]float64{0.236, 0.618} {
		for i := range x {
			side := s.core(i)
			if x[i] = side.Lo + share*side.Width(); s.integer[i] {
				x[i] = math.Round(x[i])
			}
			share = math.Mod(share+0.382, 1)
		}
		out := e.At(x)
		if typical == nil {
			typical = make([]float64, len(out))
		}
		for i, v := range out {
			if math.Abs(v) < largest {
				typical[i] = max(typical[i], math.Abs(v))
			}
		}
	}
	return typical
}
