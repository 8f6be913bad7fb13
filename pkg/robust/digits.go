package robust

import (
	"iter"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// A gauge judges whether the outputs of a tape keep their digits at a point. Where digits cancel,
// as in (1 - exp(-x))/x near 0, a prior would seem to reach what no prior does.
type gauge struct {
	*system
	tape *formula.Tape
	// typical holds each output's magnitude, against which an error in a value near 0 is judged.
	typical []float64
	// usual holds the width that each output's enclosure has at most points. It is found on demand.
	usual []float64
}

func (s *system) newGauge(tape *formula.Tape, points *formula.Evaluator) *gauge {
	g := &gauge{system: s, tape: tape}
	for x := range s.ordinaryPoints(2) {
		out := points.At(x)
		if g.typical == nil {
			g.typical = make([]float64, len(out))
		}
		for i, v := range out {
			if math.Abs(v) < largest {
				g.typical[i] = max(g.typical[i], math.Abs(v))
			}
		}
	}
	return g
}

// ordinaryPoints yields points that are spread over the core of each side.
func (s *system) ordinaryPoints(count int) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		x := make([]float64, len(s.sides))
		for k := range count {
			for i := range x {
				side := s.core(i)
				if x[i] = side.Lo + math.Mod(0.236+0.382*float64(k+i), 1)*side.Width(); s.integer[i] {
					x[i] = math.Round(x[i])
				}
			}
			if !yield(x) {
				return
			}
		}
	}
}

// usualWidth returns the rounding that an output has everywhere, as one with a large offset does.
// It is 0 if that leaves the output too few digits.
func (g *gauge) usualWidth(i int) float64 {
	const count, fewestDigits = 16, 1e-7
	if g.usual == nil {
		boxes, widths, sizes := g.tape.Encloser(), make([][]float64, len(g.typical)), make([]float64, len(g.typical))
		for x := range g.ordinaryPoints(count) {
			boxes.Enclose(formula.PointBox(x))
			for k := range widths {
				if r := boxes.Range(k); r.Width() > 0 && r.Mag() < largest {
					widths[k], sizes[k] = append(widths[k], r.Width()), max(sizes[k], r.Mag())
				}
			}
		}
		g.usual = make([]float64, len(widths))
		for k, list := range widths {
			if slices.Sort(list); list != nil && list[len(list)/2] <= fewestDigits*sizes[k] {
				g.usual[k] = list[len(list)/2]
			}
		}
	}
	return g.usual[i]
}

// keepsDigits reports whether the enclosure of output i, which may be a log likelihood, is narrow enough.
func (g *gauge) keepsDigits(i int, value float64, r interval.Interval, log bool) bool {
	if log {
		return r.Width() <= 1e-9*math.Abs(value)+1e-3 || r.Lo == value && math.IsInf(value, -1)
	}
	allowed := (1e-9+g.leeway)*math.Abs(value) + (1e-13+g.leeway)*g.typical[i] + 1e-300
	return r.Width() <= allowed || math.Abs(value) >= largest || r.Width() <= 16*g.usualWidth(i)
}

// findTypical makes the gauge of the system's own outputs.
func (s *system) findTypical() {
	s.gauge = s.newGauge(s.tape, s.points.Evaluator)
	for r, row := range s.rows {
		s.gauge.typical[outRows+r] += row.limit
	}
}

// accurate reports whether the outputs at x are close to their exact values.
func (s *system) accurate(x, out []float64) bool {
	if s.sources != nil {
		return s.sources.accurate(x)
	}
	if !s.encloseAt(x) {
		return false
	}
	logL := out[outLogLikelihood]
	for i := outQuantity; i < len(out); i++ {
		if !(s.trusted[i] || i == outQuantity && math.IsInf(logL, -1)) && !s.gauge.keepsDigits(i, out[i], s.boxes.Range(i), i == outLogLikelihood) {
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

// sources evaluates the formulas that a derived problem's were made from.
type sources struct {
	*gauge
	points *formula.Evaluator
	boxes  *formula.Encloser
	// logs and means are the first outputs of those kinds.
	logs, means int
	unproven    bool
}

func newSources(s *system, g *formula.Graph, d *Derivation) *sources {
	t := g.Tape(slices.Concat(d.Values, d.Logs, d.Means)...)
	points := t.Evaluator()
	return &sources{s.newGauge(t, points), points, t.Encloser(), len(d.Values), len(d.Values) + len(d.Logs), d.Unproven}
}

func (s *sources) accurate(x []float64) bool {
	far := s.endless && !s.admits(x, s.reached(0))
	s.boxes.Enclose(formula.PointBox(x))
	for i, v := range s.points.At(x) {
		switch r := s.boxes.Range(i); {
		case math.IsNaN(v) || s.trusted[i]:
		case i < s.means && !s.keepsDigits(i, v, r, i >= s.logs):
			return false
		case i >= s.means && far && r.Width() > 1e-7*(math.Abs(v)+s.typical[0]):
			return false
		}
	}
	return true
}
