package leastsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// Constrained minimises ½‖Ax − b‖² with Gx ≤ h, or Gx = h in the rows that equal marks, and returns the
// multiplier of each row too. It returns nil if A is ill-conditioned or the rows cannot be met to ten digits.
//
// In the coordinates y = Rx − C the answer is the shortest admissible y. The multipliers of that
// are a non-negative least-squares solution, as Lawson and Hanson show.
func (s *System) Constrained(g *mat.Dense, h []float64, equal []bool) (x, multipliers []float64) {
	rows, n := g.Dims()
	free := s.solveRegular(s.Norms())
	if free == nil || free.Sensitivity > 1e5*float64(n) {
		return nil, nil
	}
	// Each row of dual is a constraint on y, of length 1, and then the room that y = 0 leaves it.
	dual, lengths := mat.NewDense(rows, n+1, nil), make([]float64, rows)
	normals := dual.Slice(0, rows, 0, n).(*mat.Dense)
	normals.Mul(g, free.Root)
	low, reach := make([]float64, rows), 0.0
	for i := range rows {
		row := dual.RawRowView(i)
		if lengths[i] = norm(row); lengths[i] == 0 {
			lengths[i] = 1
		}
		row[n] = h[i] - kernels.Dot(g.RawRowView(i), free.X)
		floats.Scale(1/lengths[i], row)
		if reach = max(reach, -row[n]); equal[i] {
			low[i], reach = math.Inf(-1), max(reach, row[n])
		}
	}
	if reach == 0 {
		return free.X, make([]float64, rows)
	}
	for i := range rows {
		dual.RawRowView(i)[n] /= reach
	}
	target := make([]float64, n+1)
	target[n] = -1
	multipliers, err := Reduce(dual.T(), target).activeSet(nil, low, slices.Repeat([]float64{math.Inf(1)}, rows))
	if err != nil {
		return nil, nil
	}
	x = make([]float64, n+1)
	blas64.Gemv(blas.Trans, 1, dual.RawMatrix(), vector(multipliers), 0, vector(x))
	scale := reach / (1 + x[n])
	x = floats.AddScaledTo(x[:n], s.C, -scale, x[:n])
	blas64.Trsv(blas.NoTrans, upper(s.R, n), vector(x))
	for i := range rows {
		var size float64
		for j, slope := range g.RawRowView(i) {
			size += math.Abs(slope) * (math.Abs(x[j]) + math.Abs(free.X[j]))
		}
		excess := kernels.Dot(g.RawRowView(i), x) - h[i]
		if equal[i] || multipliers[i] > 0 {
			excess = math.Abs(excess)
		}
		if !(scale > 0 && scale < 1e8*reach && excess <= 1e-10*size) {
			return nil, nil
		}
		multipliers[i] *= scale / lengths[i]
	}
	return x, multipliers
}
