package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// fromInside searches without ever projecting a step on the ranges. It gets a tenth of
// the budget, since it never arrives at a minimum on a bound.
func (p *Problem) fromInside(x []float64, o Options) (Result, error) {
	n := len(x)
	open := *p
	open.Low, open.High = slices.Repeat([]float64{math.Inf(-1)}, n), slices.Repeat([]float64{math.Inf(1)}, n)
	o.Budget = o.Budget/10 + 1
	if o.Enforce == Reject {
		open.Wall = func(x []float64) bool { return leastsq.Within(x, p.Low, p.High) && p.Holds(x) }
		for i := range x {
			if p.Low[i] == p.High[i] {
				open.Low[i], open.High[i] = x[i], x[i]
			}
		}
		return (&objective{Problem: &open, tolerance: finestStep}).descend(o.Trail, x, o.Budget)
	}
	c := &chart{low: p.Low, high: p.High, x: make([]float64, n), slope: make([]float64, n), bend: make([]float64, n)}
	if p.Watch != nil {
		open.Watch = func(z []float64, done float64) { p.Watch(slices.Clone(c.at(z)), done/2) }
	}
	if open.Terms, open.Allowed, open.Wall = nil, nil, nil; p.Squares != nil {
		open.Squares = chartedMap{c, p.Squares}
	} else {
		open.Smooth = chartedFunction{c, p.Smooth}
	}
	for _, term := range p.Terms {
		open.Terms = append(open.Terms, Term{Map: chartedMap{c, term.Map}, Kind: term.Kind})
	}
	r, err := open.solve(c.coordinates(x), o)
	if err == nil {
		r.X = slices.Clone(c.at(r.X))
	}
	return r, err
}

// A chart maps the whole line on each range. It holds the last point, and the first two
// derivatives of each element there.
type chart struct{ low, high, x, slope, bend []float64 }

func (c *chart) at(z []float64) []float64 {
	for i, low := range c.low {
		switch high := c.high[i]; {
		case numeric.Finite(low) && numeric.Finite(high):
			share := 1 / (1 + math.Exp(-z[i]))
			c.x[i], c.slope[i] = min(low+(high-low)*share, high), (high-low)*share*(1-share)
			c.bend[i] = c.slope[i] * (1 - 2*share)
		case numeric.Finite(low):
			c.slope[i] = math.Exp(z[i])
			c.x[i], c.bend[i] = low+c.slope[i], c.slope[i]
		case numeric.Finite(high):
			c.slope[i] = -math.Exp(z[i])
			c.x[i], c.bend[i] = high+c.slope[i], c.slope[i]
		default:
			c.x[i], c.slope[i], c.bend[i] = z[i], 1, 0
		}
	}
	return c.x
}

// coordinates inverts the chart. A point on a bound is moved a little inside.
func (c *chart) coordinates(x []float64) []float64 {
	z := slices.Clone(x)
	for i, low := range c.low {
		high := c.high[i]
		if !numeric.Finite(low) && !numeric.Finite(high) {
			continue
		}
		z[i] = 0
		for _, side := range [][2]float64{{x[i] - low, 1}, {high - x[i], -1}} {
			if side[0] == 0 {
				side[0] = 0.01 * min(high-low, 1)
			}
			if numeric.Finite(side[0]) && low < high {
				z[i] += side[1] * math.Log(side[0])
			}
		}
		if !numeric.Finite(low) {
			z[i] = -z[i]
		}
	}
	return z
}

type chartedMap struct {
	*chart
	Map
}

func (m chartedMap) Value(z []float64) []float64 { return m.Map.Value(m.at(z)) }

func (m chartedMap) Pull(z, weights, grad []float64) {
	m.Map.Pull(m.at(z), weights, grad)
	floats.Mul(grad, m.slope)
}

func (m chartedMap) Jacobian(z []float64, dst *mat.Dense) []float64 {
	value := m.Map.Jacobian(m.at(z), dst)
	for j, slope := range m.slope {
		floats.Scale(slope, dst.RawRowView(j))
	}
	return value
}

type chartedFunction struct {
	*chart
	Function
}

func (f chartedFunction) Value(z, grad []float64) float64 {
	value := f.Function.Value(f.at(z), grad)
	if grad != nil {
		floats.Mul(grad, f.slope)
	}
	return value
}

func (f chartedFunction) Hessian(z []float64, dst *mat.SymDense) {
	grad := make([]float64, len(z))
	f.Function.Value(f.at(z), grad)
	f.Function.Hessian(f.x, dst)
	for i, slope := range f.slope {
		for j := i; j < len(z); j++ {
			dst.SetSym(i, j, slope*f.slope[j]*dst.At(i, j))
		}
		dst.SetSym(i, i, dst.At(i, i)+grad[i]*f.bend[i])
	}
}
