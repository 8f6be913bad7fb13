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
