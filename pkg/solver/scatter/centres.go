package scatter

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula/taylor"
)

// centres are those of a spline in several variables, which is a sum of multiples of |x - c|³.
type centres struct {
	// coordinates has a row for each variable.
	coordinates [][]float64
	// offsets and distances are those of the point that was last measured.
	offsets                     [][]float64
	distances, weights, product []float64
}

func newCentres(samples []Sample) *centres {
	dim := len(samples[0].X)
	rows := matrix(2*dim+3, len(samples))
	c := &centres{rows[3 : 3+dim], rows[3+dim:], rows[0], rows[1], rows[2]}
	for i, s := range samples {
		setColumn(c.coordinates, i, s.X)
	}
	return c
}

// measure finds the offsets and distances of x, and writes each |x - c|³.
func (c *centres) measure(cubes, x []float64) {
	cubes, x = cubes[:len(c.distances)], x[:len(c.offsets)]
	for i := c.measureFours(cubes, x); i < len(cubes); i++ {
		var square float64
		for j, from := range x {
			offset := from - c.coordinates[j][i]
			c.offsets[j][i], square = offset, square+float64(offset*offset)
		}
		c.distances[i] = math.Sqrt(square)
		cubes[i] = square * c.distances[i]
	}
}

// addSlopes adds the first and second order of a spline at the point that was last measured.
func (c *centres) addSlopes(jet taylor.Quadratic, coefs []float64) {
	floats.MulTo(c.weights, coefs, c.distances)
	for i, offsets := range c.offsets {
		jet[1+i] += 3 * kernels.Dot(c.weights, offsets)
	}
	isotropic, second := kernels.Dot(coefs, c.distances), jet[1+len(c.offsets):]
	floats.AddConst(1e-100, c.distances) // x may be a centre
	floats.DivTo(c.weights, coefs, c.distances)
	for i, offsets := range c.offsets {
		floats.MulTo(c.product, c.weights, offsets)
		second[0] += 1.5 * (isotropic + kernels.Dot(c.product, offsets))
		for j, other := range c.offsets[i+1:] {
			second[1+j] += 3 * kernels.Dot(c.product, other)
		}
		second = second[len(c.offsets)-i:]
	}
}
