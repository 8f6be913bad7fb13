package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// mostActive limits the unknowns times the constraints of an active set.
const mostActive = 2e6

// quadratic solves linear least squares under linear constraints by an active set. It reports false
// if the problem is not of that kind, or is too large or too ill-conditioned. x is a point of about the right size.
func (p *Problem) quadratic(x []float64) (Result, bool) {
	n, rows := len(x), 0
	for _, term := range p.Terms {
		if rows += term.Len(); !term.Affine || term.Kind == Absolute {
			return Result{}, false
		}
	}
	if p.Reduced == nil || p.Wall != nil || rows == 0 || rows*n > mostActive {
		return Result{}, false
	}
	g, h, sizes, equal := make([]float64, rows*n), make([]float64, 0, rows), make([]float64, 0, rows), make([]bool, 0, rows)
	var slopes mat.Dense
	for _, term := range p.Terms {
		slopes.Reset()
		slopes.ReuseAs(n, term.Len())
		for i, value := range term.Jacobian(x, &slopes) {
			row, size := mat.Col(g[len(h)*n:][:n], i, &slopes), 0.0
			for j, slope := range row {
				size += math.Abs(slope * x[j])
			}
			h, sizes, equal = append(h, floats.Dot(row, x)-value), append(sizes, size+math.Abs(value)), append(equal, term.Kind == Zero)
		}
	}
	type bound struct {
		element  int
		at, side float64
	}
	var bounds []bound
	for i := range x {
		for _, b := range []bound{{i, p.Low[i], -1}, {i, p.High[i], 1}} {
			if numeric.Finite(b.at) {
				bounds, g, h, equal = append(bounds, b), append(g, make([]float64, n)...), append(h, b.side*b.at), append(equal, false)
				g[len(g)-n+i] = b.side
			}
		}
	}
	// The inequalities are tightened by a few roundings, so that they hold exactly.
	for _, margin := range []float64{8 * eps, 1e-13, 1e-11} {
		for i, size := range sizes {
			if !equal[i] {
				h[i] -= margin * size
			}
		}
		solution, multipliers := p.Reduced.Constrained(mat.NewDense(len(h), n, g), h, equal)
		if solution == nil {
			break
		}
		for k, b := range bounds {
			if multipliers[rows+k] > 0 {
				solution[b.element] = b.at
			}
		}
		if leastsq.Clamp(solution, p.Low, p.High); p.Holds(solution) {
			r := Result{X: solution, Status: Converged}
			for _, term := range p.Terms {
				r.Multipliers, multipliers = append(r.Multipliers, slices.Clone(multipliers[:term.Len()])), multipliers[term.Len():]
			}
			return r, true
		}
	}
	return Result{}, false
}
