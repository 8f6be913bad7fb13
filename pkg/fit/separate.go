package fit

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// A separation tells the unknowns in which some residuals are linear, such as amplitudes and a baseline,
// from the rest. It goes by trial, which also sees into a vector. A mistake only costs good starts.
type separation struct {
	residuals minimise.Map
	low, high []float64
	linear    []int
	// linked says of two unknowns whether the slope in one changes with the other, as with a peak's position and width.
	linked [][]bool

	slopes, basis *mat.Dense
}

// separate moves each unknown at a few points, and sees which slopes change.
func separate(residuals minimise.Map, low, high []float64, g guesser) *separation {
	n := len(low)
	s := &separation{residuals: residuals, low: low, high: high, linked: make([][]bool, n), slopes: mat.NewDense(n, residuals.Len(), nil)}
	for i := range s.linked {
		s.linked[i] = make([]bool, n)
	}
	g.rng = rand.New(rand.NewPCG(0, 0))
	x, seen, moved := make([]float64, n), make([]bool, n), mat.NewDense(n, residuals.Len(), nil)
	// Terms that have died away show nothing, so the points are of several sizes.
	for trial := 0; trial < 2 || trial < 8 && slices.Contains(seen, false); trial++ {
		size := 1.0
		if a := g.axis(); a != nil && trial < 6 {
			size = math.Pow(a.low+a.span/2, []float64{1, -1, 0}[trial%3])
		}
		for i := range x {
			if g.look(); trial >= 3 && g.rng.IntN(2) == 0 {
				size = g.fresh(x)
			}
			x[i] = g.within(low[i], high[i], func() float64 { return size * (0.7 + 0.6*g.rng.Float64()) })
		}
		residuals.Jacobian(x, s.slopes)
		for i, was := range x {
			x[i] = g.within(low[i], high[i], func() float64 { return was * (0.7 + 0.6*g.rng.Float64()) })
			residuals.Jacobian(x, moved)
			x[i] = was
			for k := range x {
				before, change := s.slopes.RawRowView(k), moved.RawRowView(k)
				floats.Sub(change, before)
				length := kernels.Dot(before, before)
				if seen[k] = seen[k] || length > 0 && numeric.Finite(length); kernels.Dot(change, change) > 1e-20*length {
					s.linked[i][k], s.linked[k][i] = true, true
				}
			}
		}
	}
	for i, linked := range s.linked {
		if seen[i] && low[i] < high[i] && !linked[i] && !slices.ContainsFunc(s.linear, func(k int) bool { return linked[k] }) {
			s.linear = append(s.linear, i)
		}
	}
	if s.linear != nil {
		s.basis = moved.Slice(0, len(s.linear), 0, residuals.Len()).(*mat.Dense)
	}
	return s
}

// solve sets the linear unknowns to their best values, given the others, and returns the residuals then.
// A faint ridge keeps terms that are nearly alike from cancelling at a huge size.
func (s *separation) solve(x []float64) []float64 {
	if s.linear == nil {
		return s.residuals.Value(x)
	}
	low, high := make([]float64, len(s.linear)), make([]float64, len(s.linear))
	for k, i := range s.linear {
		x[i] = min(max(0, s.low[i]), s.high[i])
		low[k], high[k] = x[i]-s.high[i], x[i]-s.low[i]
	}
	residuals := s.residuals.Jacobian(x, s.slopes)
	for k, i := range s.linear {
		row := s.basis.RawRowView(k)
		if copy(row, s.slopes.RawRowView(i)); !(kernels.Dot(row, row) > 1e-100) {
			clear(row)
		}
	}
	system := leastsq.ReduceQuickly(s.basis.T(), residuals)
	scale := system.Norms()
	if !numeric.AllFinite(scale) || !numeric.AllFinite(system.C) {
		return residuals
	}
	for k := range scale {
		scale[k] = max(scale[k], 1e-50)
	}
	system = system.Damped(1e-5, scale)
	free, err := system.Solve()
	if err != nil {
		return residuals
	}
	back, err := system.Bounded(free, low, high)
	if err != nil {
		return residuals
	}
	for k, i := range s.linear {
		x[i] = min(max(x[i]-back[k], s.low[i]), s.high[i])
		kernels.Axpy(-back[k], s.basis.RawRowView(k), residuals)
	}
	return residuals
}
