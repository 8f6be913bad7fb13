package scatter

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The assembly takes the centres by fours, and the portable loop the rest.
func TestEveryCentreIsMeasuredAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 1; n < 24; n++ {
		points := matrix(n+1, 1+n%5)
		var samples []Sample
		for _, x := range points {
			for j := range x {
				x[j] = 2*random.Float64() - 1
			}
			samples = append(samples, Sample{X: x})
		}
		c, cubes, x := newCentres(samples[:n]), make([]float64, n), points[n]
		c.measure(cubes, x)
		for i, centre := range points[:n] {
			d, last := floats.Distance(x, centre, 2), len(x)-1
			if math.Abs(c.distances[i]/d-1) > 1e-15 || math.Abs(cubes[i]/(d*d*d)-1) > 4e-15 || c.offsets[last][i] != x[last]-centre[last] {
				t.Errorf("centre %d of %d is at %v, with the cube %v; want %v", i, n, c.distances[i], cubes[i], d)
			}
		}
	}
}
