package simplex_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/pkg/robust/internal/simplex"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
)

// The programs are sum(x) = 1 and H x <= 0, with slacks. Gonum solves them as they
// are drawn; this package gets them with rows scaled by up to 2^±100.
func TestSolveMatchesGonumWhateverTheScale(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := 2 + random.IntN(30)
		columns := rows + 30
		a, cost := mat.NewDense(rows, columns, nil), make([]float64, columns)
		for j := range columns {
			if j > 0 && j < rows {
				a.Set(j, j, 1)
				continue
			}
			cost[j] = random.NormFloat64()
			a.Set(0, j, 1)
			for i := 1; i < rows; i++ {
				if a.Set(i, j, random.NormFloat64()); j == 0 {
					a.Set(i, j, -random.Float64())
				}
			}
		}
		p := simplex.New(rows)
		scales := []float64{1}
		for i := range rows {
			p.Basis[i], scales = i, append(scales, math.Ldexp(1, random.IntN(200)-100))
		}
		for j := range columns {
			column := p.Append()
			for i := range column {
				column[i] = a.At(i, j) * scales[i]
			}
			p.Cost[j] = -cost[j]
		}
		want, _, err := lp.Simplex(cost, a, p.Target, 0, nil)
		if err != nil || !p.Solve() {
			t.Fatalf("seed %d: not solved; gonum says %v", seed, err)
		}
		var value float64
		for i, j := range p.Basis {
			value += p.Values[i] * p.Cost[j]
		}
		if !(math.Abs(value+want) < 1e-10 && math.Abs(p.Duals[0]+want) < 1e-10) {
			t.Errorf("seed %d: primal %v and dual %v, want %v", seed, value, p.Duals[0], -want)
		}
	}
}
