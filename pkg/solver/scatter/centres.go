package scatter

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula/taylor"
)

// centres are those of a spline in several variables, which is a sum of multiples of |x - c|³.
type centres struct {
	// coordinates has a row for each variable, and squares holds each |c|².
	coordinates [][]float64
	squares     []float64
	// offsets and distances are those of the point that was last measured.
	offsets                     [][]float64
	distances, weights, product []float64
}

func newCentres(samples []Sample) *centres {
	dim := len(samples[0].X)
	rows := matrix(2*dim+4, len(samples))
	c := &centres{rows[4 : 4+dim], rows[0], rows[4+dim:], rows[1], rows[2], rows[3]}
	for i, s := range samples {
		setColumn(c.coordinates, i, s.X)
		c.squares[i] = floats.Dot(s.X, s.X)
	}
	return c
}

// cubes writes each |x - c|³. Near a centre the square cancels, but the cube's error stays below those of the far ones.
func (c *centres) cubes(dst, x []float64) {
	copy(dst, c.squares)
	for j, row := range c.coordinates {
		kernels.Axpy(-2*x[j], row, dst)
	}
	own := floats.Dot(x, x)
	for i, square := range dst {
		square = math.Abs(square + own)
		dst[i] = square * math.Sqrt(square)
	}
}

func (c *centres) measure(x []float64) {
	clear(c.distances)
	for j, row := range c.coordinates {
		offsets, squares, from := c.offsets[j][:len(row)], c.distances[:len(row)], x[j]
		for i, centre := range row {
			offset := from - centre
			offsets[i], squares[i] = offset, squares[i]+float64(offset*offset)
		}
	}
	for i, square := range c.distances {
		c.distances[i] = math.Sqrt(square) + 1e-100
	}
}

// addSlopes adds the first and second order of a spline at the point that was last measured.
func (c *centres) addSlopes(jet taylor.Quadratic, coefs []float64) {
	floats.MulTo(c.weights, coefs, c.distances)
	for i, offsets := range c.offsets {
		jet[1+i] += 3 * kernels.Dot(c.weights, offsets)
	}
	isotropic, second := kernels.Dot(coefs, c.distances), jet[1+len(c.offsets):]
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
