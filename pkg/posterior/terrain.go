package posterior

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/mcmc"
)

// terrain is the log-density in the samplers' coordinates. Unlike the study's
// own, these have no ends, and a funnel has a mode in them.
type terrain struct {
	*sample.Space
	joint       *model.Joint
	ctx         context.Context
	evaluations int64
	// diver is set if a survey can use one.
	diver *diver
	// rough is set if a top says little of the mass about it, or if Hessians cost too much to climb by.
	rough bool
}

func newTerrain(ctx context.Context, j *model.Joint, space *sample.Space) *terrain {
	const mostSmooth, mostCostly = 100, 12
	n := space.Dim()
	rough := n > mostSmooth || space.Continuous() < n || n > mostCostly && (len(j.Externals) > 0 || space.Differenced())
	return &terrain{Space: space, joint: j, ctx: ctx, rough: rough}
}

func (t *terrain) height(z []float64) float64 { return -t.Value(z, nil) }

// err returns why the heights so far cannot be used, if that is so.
func (t *terrain) err() error { return cmp.Or(t.ctx.Err(), t.Err()) }

// Value implements [minimise.Function].
func (t *terrain) Value(z, grad []float64) float64 {
	if t.ctx.Err() != nil {
		return math.Inf(1)
	}
	t.evaluations++
	height := t.LogDensity(z, grad)
	for i := range grad {
		grad[i] = -grad[i]
	}
	return -height
}

// Hessian implements [minimise.Function].
func (t *terrain) Hessian(z []float64, dst *mat.SymDense) {
	steps := make([]float64, len(z))
	for i, x := range z {
		if steps[i] = 1e-6 * max(math.Abs(x), 1e-2); t.Differenced() {
			steps[i] = 1e-4 * max(math.Abs(x), 1)
		}
	}
	t.curvature(dst, z, t.Searched(), steps, 1)
}

// curvature sets dst to the change in the gradient of the depth over a step along each of some axes, to
// one or both sides. A step that leaves the support is left out, and a whole number has a curvature of 1.
func (t *terrain) curvature(dst *mat.SymDense, z []float64, axes []int, steps []float64, sides int) {
	n := len(axes)
	at, here, there, rows := slices.Clone(z), make([]float64, len(z)), make([]float64, len(z)), mat.NewDense(n, n, nil)
	t.Value(z, here)
	for a, i := range axes {
		row, taken := rows.RawRowView(a), 0
		if i >= t.Continuous() {
			row[a] = 1
			continue
		}
		for _, step := range [2]float64{steps[a], -steps[a]} {
			if at[i] = z[i] + step; taken < sides && t.Value(at, there) < math.Inf(1) {
				taken++
				for b, k := range axes {
					row[b] += ((there[k]-here[k])/step - row[b]) / float64(taken)
				}
			}
		}
		at[i] = z[i]
	}
	for i := range n {
		for k := i; k < n; k++ {
			dst.SetSym(i, k, (rows.At(i, k)+rows.At(k, i))/2)
		}
	}
}

// widths returns about how far each of some axes can move from a peak before the density falls by a factor of e.
func (t *terrain) widths(top peak, axes []int) []float64 {
	widths, at := slices.Repeat([]float64{1}, len(axes)), slices.Clone(top.at)
	for a, i := range axes {
		if i >= t.Continuous() {
			break
		}
		x := top.at[i]
		fall := func(step float64) float64 {
			at[i] = x + step
			above := t.height(at)
			at[i] = x - step
			return top.height - max(above, t.height(at))
		}
		step := 0.01 * max(math.Abs(x), 1)
		for range 30 {
			drop := fall(step)
			if 0.25 < drop && drop < 2 {
				break
			}
			step *= min(max(math.Sqrt(0.7/max(drop, 0)), 0.05), 3)
		}
		widths[a], at[i] = step, x
	}
	return widths
}

// measure returns the Gaussian that fits a peak, or in rough terrain only the peak.
func (t *terrain) measure(top peak, ended bool) hill {
	if t.rough {
		return hill{Centre: top.at, LogMass: top.height}
	}
	widths := t.widths(top, t.Searched())
	h := t.gaussianAt(top, t.Searched(), widths)
	h.Level = t.ridgeAt(top.at, widths) != nil
	h.Slope = h.Level && !ended
	return h
}

// gaussianAt takes the curvature over a peak's own widths, which also suits a kink or a flat top.
func (t *terrain) gaussianAt(top peak, axes []int, widths []float64) (h hill) {
	defer func() { h.LogMass = top.height + h.LogVolume }()
	n := len(axes)
	shape := mat.NewSymDense(n, nil)
	for _, shrink := range [2]float64{1, 1e-3} { // a curved ridge looks like a saddle from afar
		t.curvature(shape, top.at, axes, floats.ScaleTo(make([]float64, n), shrink, widths), 2)
		var factor mat.Cholesky
		if factor.Factorize(shape) {
			_ = factor.InverseTo(shape) // A poor condition may be only one of units.
			if h, ok := newHill(top.at, axes, shape); ok {
				return h
			}
		}
	}
	h = hill{Centre: top.at, Axes: axes, Root: make([]float64, n*n)}
	for i, width := range widths {
		h.Root[i*n+i], h.LogVolume = width, h.LogVolume+math.Log(width)
	}
	return h
}

// telling returns the coordinates in which some hills differ most, in rising order.
func (t *terrain) telling(hills []hill) []int {
	most := 512
	if t.Differenced() {
		most = 24
	}
	spread := make([]float64, t.Dim())
	for _, h := range hills {
		for i, x := range h.Centre {
			spread[i] = max(spread[i], math.Abs(x-hills[0].Centre[i]))
		}
	}
	axes := slices.Concat(t.Searched(), mcmc.Range(t.Continuous(), t.Dim()))
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(spread[b], spread[a]) })
	return slices.Sorted(slices.Values(axes[:min(len(axes), most)]))
}
