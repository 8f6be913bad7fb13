package operator

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// Differences takes plain differences of an order of 1 or more: x[i+1] − x[i], then
// x[i+2] − 2x[i+1] + x[i], and so on. No difference reaches outside the vector, so n elements
// give n − Order. An image gives those along its rows, and then those down its columns.
type Differences struct {
	Shape Shape
	Order int
}

// counts returns the number of differences along one row, along all rows and down all columns.
func (d Differences) counts() (perRow, along, down int) {
	perRow = max(d.Shape.Cols-d.Order, 0)
	return perRow, perRow * d.Shape.Rows, max(d.Shape.Rows-d.Order, 0) * d.Shape.Cols
}

// weight is that of the kth element of a difference.
func (d Differences) weight(k int) float64 {
	return float64(combin.Binomial(d.Order, k) * (1 - (d.Order-k)%2*2))
}

// Dims returns the size of the matrix.
func (d Differences) Dims() (rows, cols int) {
	_, along, down := d.counts()
	return along + down, d.Shape.Len()
}

// Apply sets dst to the differences of x.
func (d Differences) Apply(dst, x []float64) {
	clear(dst)
	d.eachTerm(dst, x, func(out []float64, weight float64, in []float64) { floats.AddScaled(out, weight, in) })
}

// Adjoint sets dst to Aᵀ y.
func (d Differences) Adjoint(dst, y []float64) {
	clear(dst)
	d.eachTerm(y, dst, func(out []float64, weight float64, in []float64) { floats.AddScaled(in, weight, out) })
}

// eachTerm visits every run of differences with each run of elements that enters it.
func (d Differences) eachTerm(out, in []float64, visit func(out []float64, weight float64, in []float64)) {
	perRow, along, down := d.counts()
	mustFit(along+down, d.Shape.Len(), out, in)
	for k := range d.Order + 1 {
		weight := d.weight(k)
		for r := 0; r*perRow < along; r++ {
			visit(out[r*perRow:][:perRow], weight, in[r*d.Shape.Cols+k:][:perRow])
		}
		if down > 0 {
			visit(out[along:], weight, in[k*d.Shape.Cols:][:down])
		}
	}
}

func (d Differences) row(i int, add func(int, float64)) {
	perRow, along, _ := d.counts()
	first, stride := i-along, d.Shape.Cols
	if i < along {
		first, stride = i/perRow*d.Shape.Cols+i%perRow, 1
	}
	for k := range d.Order + 1 {
		add(first+k*stride, d.weight(k))
	}
}
