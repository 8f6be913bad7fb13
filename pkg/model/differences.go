package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/numeric"
)

// differentiate visits the derivative of e in each element of some blocks, by
// differences, and returns its value.
func (v *Evaluator) differentiate(e *Expr, blocks []int, x []float64, visit func(i int, slope []float64)) []float64 {
	value := slices.Clone(v.Value(e, x))
	if len(e.externals) > 0 && numeric.AllFinite(value) {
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
			if stencils := b.stencils(x[i], 1); stencils != nil {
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

// differences visits the derivatives of f, which depends on what e does and has the given value at x.
func (v *Evaluator) differences(e *Expr, blocks []int, x, value []float64, f func(x []float64) []float64, visit func(i int, slope []float64)) {
	p := parabola{f: f, x: slices.Clone(x), value: value, slope: make([]float64, len(value)), near: make([]float64, len(value))}
	p.logDensity = e.value == nil && len(value) == 1
	best := make([]float64, len(value))
	for _, index := range blocks {
		b := &v.joint.Blocks[index]
		for i := b.Offset; i < b.Offset+b.Len; i++ {
			if clear(best); e.DependsOn(index) && numeric.AllFinite(value) {
				p.shorten(best, b, i)
			}
			visit(i, best)
		}
	}
}

// A parabola passes through a function's value at x, and at two points along one axis.
type parabola struct {
	f                     func(x []float64) []float64
	x, value, slope, near []float64
	logDensity            bool
}

// shorten sets best to the slope along axis i. An unknown may be far larger than the scale on which
// it matters, as the place of a narrow peak is, so a step over which f bends much is shortened.
func (p *parabola) shorten(best []float64, b *Block, i int) {
	const slight, shortest = 0.01, 1e-7
	bend := p.fit(b, i, 1)
	if copy(best, p.slope); bend <= slight {
		return
	}
	for share := 0.1; share > shortest && bend > 0; share /= 10 {
		longer := slices.Clone(p.slope)
		bend = p.fit(b, i, share)
		// Where all that bends is the rounding of f, no two steps agree, and the longest is best.
		if bend <= slight && (p.logDensity || floats.Distance(p.slope, longer, 2) < floats.Norm(p.slope, 2)/10) {
			copy(best, p.slope)
			return
		}
	}
}

// fit sets the slope by the first stencil at which f is finite, with a share of the usual step.
// It returns how much the parabola bends beside how much it rises, or 0 if that may be rounding.
func (p *parabola) fit(b *Block, i int, share float64) float64 {
	at := p.x[i]
	defer func() { p.x[i] = at }()
	clear(p.slope)
	for _, stencil := range b.stencils(at, share) {
		p.x[i] = stencil[0]
		copy(p.near, p.f(p.x))
		p.x[i] = stencil[1]
		s, t := stencil[0]-at, stencil[1]-at
		var size, rise, bend float64
		for k, far := range p.f(p.x) {
			toNear, toFar := (p.near[k]-p.value[k])/s, (far-p.value[k])/t
			p.slope[k] = (toNear*t - toFar*s) / (t - s)
			size, rise, bend = max(size, math.Abs(p.value[k])), max(rise, math.Abs(s*p.slope[k])), max(bend, math.Abs(s*s*(toFar-toNear)/(t-s)))
		}
		switch {
		case !numeric.AllFinite(p.slope):
		case p.logDensity: // which does not rise at its peak, but has a scale of its own
			return bend / max(rise, 200)
		case share == 1 && bend <= 5e-5*size:
			return 0
		default:
			return bend / rise
		}
	}
	return 0
}

// stencils returns pairs of numbers near x and within the range: about it, and to either
// side. The usual step is long, for a program may print few digits.
func (b *Block) stencils(x, share float64) (pairs [][2]float64) {
	usual, size := min(1, b.High-b.Low), math.Abs(x)
	if b.Start != nil && *b.Start != 0 {
		usual = math.Abs(*b.Start)
	}
	if size == 0 || b.Low < 0 && b.High > 0 {
		size = max(size, usual/100)
	}
	h := share * min(1e-4*size, 1e-3*(b.High-b.Low))
	for _, pair := range [][2]float64{{x + h, x - h}, {x + h, x + 2*h}, {x - h, x - 2*h}} {
		if !b.Integer && pair[0] != x && b.holds(pair[:]) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
