package simplex

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Small whole numbers have exact sums in any order, so the assembly must agree with a plain loop.
func TestSizedSumsAreExactOnWholeNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 3 * long {
		a, b, sums, sizes := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
		var wantSum, wantSize float64
		for i := range a {
			a[i], b[i] = float64(random.IntN(199)-99), float64(random.IntN(199)-99)
			wantSum, wantSize, sums[i], sizes[i] = wantSum+a[i]*b[i], wantSize+math.Abs(a[i]*b[i]), b[i], 1
		}
		if sum, size := dotSized(a, b); sum != wantSum || size != wantSize {
			t.Errorf("length %d: got %v and %v, want %v and %v", n, sum, size, wantSum, wantSize)
		}
		addSized(sums, sizes, -3, a)
		for i := range a {
			if sums[i] != b[i]-3*a[i] || sizes[i] != 1+3*math.Abs(a[i]) {
				t.Errorf("length %d, entry %d: got %v and %v from %v and %v", n, i, sums[i], sizes[i], a[i], b[i])
			}
		}
	}
}
