package fit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

// This file compares the ends of searches.

// optima counts the different ends.
func (s *scout) optima() int {
	return len(slices.CompactFunc(slices.Sorted(slices.Values(s.Ends)), s.same))
}

// lead returns by how much a value beats the next best optimum, as a log-density. It is 0 if there is none.
func (s *scout) lead(value float64) float64 {
	rivals := slices.DeleteFunc(slices.Clone(s.Ends), func(v float64) bool { return v < value || s.same(v, value) })
	switch {
	case len(rivals) == 0:
		return 0
	case s.problem.Smooth == nil && s.unknownSDs > 0:
		return float64(s.rows()) / 2 * math.Log(slices.Min(rivals)/value)
	}
	return slices.Min(rivals) - value
}

// patterned reports whether the residuals of neighbouring rows are correlated beyond chance.
func (s *scout) patterned(x []float64) bool {
	if len(s.data.parts) == 0 {
		return false
	}
	r := s.data.residuals().Value(x)
	squares := kernels.Dot(r, r)
	return math.Abs(kernels.Dot(r[1:], r[:len(r)-1]))*math.Sqrt(float64(len(r))) > 3*squares && !s.same(0, squares/2)
}

// poor reports whether a fit leaves a pattern, and a tenth of the variation of some line.
func (s *scout) poor(x []float64) bool {
	return s.Method.Parameter() == "" && len(s.joint.Externals) == 0 && s.scouts() && slices.ContainsFunc(s.data.parts, func(c *contrast) bool {
		observed, fitted := c.minus.values, c.plus.Value(x)
		var left, whole float64
		mean := floats.Sum(observed) / float64(len(observed))
		for i, y := range observed {
			left, whole = left+(y-fitted[i])*(y-fitted[i]), whole+(y-mean)*(y-mean)
		}
		return 10*left > whole
	}) && s.patterned(x)
}

// plainest returns an end with each unknown positive whose sign makes no difference, as a width's does not.
func (s *scout) plainest(found outcome) []float64 {
	x := slices.Clone(found.X)
	for _, b := range s.blocks {
		for i := b.Offset; i < b.Offset+b.Len && !hasStart(b) && s.scouts() && len(s.problem.Terms) == 0 && len(s.joint.Externals) == 0; i++ {
			if was := x[i]; was < 0 && -was <= s.problem.High[i] && !found.Singular {
				if x[i] = -was; !(math.Abs(s.problem.Value(x)-found.Value) <= 1e-14*math.Abs(found.Value)) {
					x[i] = was
				}
			}
		}
	}
	return x
}

// same reports whether two values of the objective differ by nothing that matters.
func (f *fitter) same(a, b float64) bool {
	floor := 1e-8
	if f.problem.Smooth == nil {
		floor = 0
		for _, part := range f.data.parts {
			size := part.minus.values[0] / f.data.sd
			floor += 1e-24 * float64(part.Len()) * size * size
		}
	}
	return math.Abs(a-b) <= max(1e-9, f.problem.Accuracy)*math.Abs(a)+floor
}

// record keeps the better of two ends, and reports whether that is plainly the new one. A local
// maximum is better than a density that rises for ever.
func (f *fitter) record(s *scouting, found outcome) (better bool) {
	if s.Runaway = cmp.Or(s.Runaway, found.Runaway); found.clear() {
		s.Ends = append(s.Ends, found.Value)
	}
	best := s.Best
	switch {
	case best.X == nil:
	case found.Status == Unbounded && best.Status == Converged, best.Status == Unbounded && found.Status != Converged:
		return false
	case found.Status == Unbounded || best.Status == Unbounded:
		s.Best = found
		return found.Status != Unbounded
	case f.same(best.Value, found.Value):
		if found.Status == Converged && best.Status != Converged || found.clear() && (!best.clear() || f.simpler(found.X, best.X)) {
			s.Best = found
		}
		return false
	case found.Value > best.Value:
		return false
	}
	s.Best = found
	return best.X == nil || best.Value-found.Value > 1e-4*f.problem.Unit(best.Value)
}

// simpler reports whether one point is to be preferred to another that fits as well. The model then
// changes less in proportion to its unknowns, as with a frequency beside its aliases, or more are positive.
func (f *fitter) simpler(one, other []float64) bool {
	if f.started() || len(f.data.parts) == 0 || len(f.joint.Externals) > 0 || floats.EqualApprox(one, other, 1e-4) {
		return false
	}
	elasticity := func(x []float64) (sum float64) {
		slopes, factor := jacobian(f.data.residuals(), x), 1.0
		for i, v := range x {
			if sum += math.Abs(v) * floats.Norm(slopes.RawRowView(i), 2); v < 0 {
				factor += 0.1
			}
		}
		return factor * sum
	}
	return elasticity(one) < 0.99*elasticity(other)
}
