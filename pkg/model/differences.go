package model

import (
	"math"
	"slices"
)

// differentiate visits the derivative of e in each element of some blocks, by
// differences, and returns its value.
func (v *Evaluator) differentiate(e *Expr, blocks []int, x []float64, visit func(i int, slope []float64)) []float64 {
	value := slices.Clone(v.Value(e, x))
	if len(e.externals) > 0 && finite(value) {
		v.prefetchSteps(e, blocks, x)
	}
	v.differences(e, blocks, x, value, func(x []float64) []float64 { return v.Value(e, x) }, visit)
	copy(v.state(e).value, value)
	return v.state(e).value
}

// prefetchSteps announces the points of the differences, in batches of a bounded size.
func (v *Evaluator) prefetchSteps(e *Expr, blocks []int, x []float64) {
	const mostNumbers = 1 << 20
	var points [][]float64
	for _, index := range blocks {
		b := &v.joint.Blocks[index]
		for i := b.Offset; i < b.Offset+b.Len && e.DependsOn(index); i++ {
			if stencils := b.stencils(x[i]); stencils != nil {
				for _, at := range stencils[0] {
					points = append(points, slices.Clone(x))
					points[len(points)-1][i] = at
				}
			}
			if len(points)*len(x) >= mostNumbers {
				v.Prefetch(e, points)
				points = nil
			}
		}
	}
	v.Prefetch(e, points)
}

// differences visits the derivatives of f, which depends on what e does and has the given
// value at x. Each is the slope of a parabola, by the first stencil at which f is finite.
func (v *Evaluator) differences(e *Expr, blocks []int, x, value []float64, f func(x []float64) []float64, visit func(i int, slope []float64)) {
	x = slices.Clone(x)
	slope, near := make([]float64, len(value)), make([]float64, len(value))
	for _, index := range blocks {
		b := &v.joint.Blocks[index]
		for i := b.Offset; i < b.Offset+b.Len; i++ {
			at := x[i]
			if clear(slope); e.DependsOn(index) && finite(value) {
				for _, stencil := range b.stencils(at) {
					x[i] = stencil[0]
					copy(near, f(x))
					x[i] = stencil[1]
					s, t := stencil[0]-at, stencil[1]-at
					for k, far := range f(x) {
						slope[k] = ((near[k]-value[k])*t/s - (far-value[k])*s/t) / (t - s)
					}
					if finite(slope) {
						break
					}
				}
			}
			x[i] = at
			visit(i, slope)
		}
	}
}

// stencils returns pairs of numbers near x and within the range: about it, and to either
// side. The step is long, for a program may print few digits.
func (b *Block) stencils(x float64) (pairs [][2]float64) {
	usual, size := min(1, b.High-b.Low), math.Abs(x)
	if b.Start != nil && *b.Start != 0 {
		usual = math.Abs(*b.Start)
	}
	if size == 0 || b.Low < 0 && b.High > 0 {
		size = max(size, usual/100)
	}
	h := min(1e-4*size, 1e-3*(b.High-b.Low))
	for _, pair := range [][2]float64{{x + h, x - h}, {x + h, x + 2*h}, {x - h, x - 2*h}} {
		if !b.Integer && pair[0] != x && b.holds(pair[:]) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
