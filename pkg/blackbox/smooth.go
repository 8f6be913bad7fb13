package blackbox

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/scatter"
)

// A smooth is one output of a fit, kept within limits, as a [formula.Function] of a site's coordinates.
//
// Its enclosures are estimates, so that the solvers' branch and bound can serve as a global
// search. No result is called proven on the strength of them.
type smooth struct {
	site *site
	// patches is nil for a constant.
	patches *patches
	output  int
	limits  interval.Interval
	// root makes the function's value the output.
	root root
	// built is the node that it was last given.
	built formula.Node
}

func newSmooth(s *site, p *patches, output int, limits interval.Interval) *smooth {
	return &smooth{site: s, patches: p, output: output, limits: limits}
}

func (f *smooth) node(g *formula.Graph) formula.Node {
	if f.patches == nil {
		return g.Const(f.limits.Lo)
	}
	args := make([]formula.Node, f.site.dim())
	for j, i := range f.site.variables {
		args[j] = f.site.axes[j].node(g, g.Var(i))
	}
	f.built = g.Call(f, args...)
	return f.root.node(g, f.built)
}

func (f *smooth) limit(y float64) float64 { return max(f.limits.Lo, min(f.limits.Hi, y)) }

func (f *smooth) Value(u []float64) float64 {
	if f.patches == nil {
		return f.limits.Lo
	}
	return f.limit(f.patches.Value(u, f.output))
}

func (f *smooth) Expand(space taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	u, offsets := make([]float64, len(args)), make([]taylor.Quadratic, len(args))
	for j, arg := range args {
		u[j], offsets[j] = arg[0], slices.Clone(arg)
		offsets[j][0] = 0
	}
	clear(jet)
	own := f.patches.Expand(u, f.output)
	factor, product, second := slices.Clone(jet), slices.Clone(jet), own[1+len(args):]
	for i, offset := range offsets {
		clear(factor)
		factor[0] = own[1+i]
		for _, other := range offsets[i:] {
			factor.AddScaled(second[0], other)
			second = second[1:]
		}
		space.Product(product, offset, factor)
		jet.AddScaled(1, product)
	}
}

// over returns the output's patch over some ranges of the coordinates.
func (f *smooth) over(ranges []interval.Interval) patch {
	box := make([]interval.Interval, len(ranges))
	for j, r := range ranges {
		box[j] = interval.Interval{Lo: max(-1, min(1, r.Lo)), Hi: max(-1, min(1, r.Hi))}
	}
	return f.patches.over(box, f.output)
}

func (f *smooth) Enclose(args []interval.Interval) interval.Interval {
	r := f.over(args).span
	return interval.Interval{Lo: f.limit(r.Lo), Hi: f.limit(r.Hi)}
}

func (f *smooth) Model(space taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []interval.Interval) interval.Interval {
	p, n := f.over(ranges), len(args)
	if p.jet == nil {
		return interval.Entire()
	}
	models := space.Models(n + 2)
	offsets, factor, product, second := models[:n], &models[n], &models[n+1], p.jet[1+n:]
	for j, arg := range args {
		offsets[j].Start(-f.patches.centre[j], 0)
		offsets[j].AddScaled(1, 0, arg)
		space.Measure(&offsets[j])
	}
	m.Start(p.jet[0], 0)
	for i := range offsets {
		factor.Start(p.jet[1+i], 0)
		for j := i; j < n; j++ {
			factor.AddScaled(second[0], 0, &offsets[j])
			second = second[1:]
		}
		space.Measure(factor)
		space.Multiply(product, &offsets[i], factor)
		space.Measure(product)
		m.AddScaled(1, 0, product)
		space.Widen(m, p.error*f.patches.shares[i], args[i])
	}
	return interval.Entire()
}

func (*smooth) Singular() bool { return false }

func (f *smooth) Cost() int { return f.patches.Cost() }

// patches estimates a fit over boxes. It keeps the last box, which is asked for by every output.
type patches struct {
	*scatter.Fit
	box    []interval.Interval
	centre []float64
	// shares holds each side's part of their total width.
	shares []float64
	all    []patch
}

// A patch is an output's Taylor polynomial at the centre of a box, how far that seems to stray within it,
// and the values that this leaves. A box that is all but a point has only the last.
type patch struct {
	jet   taylor.Quadratic
	error float64
	span  interval.Interval
}

func newPatches(fit *scatter.Fit) *patches {
	return &patches{Fit: fit, all: make([]patch, len(fit.Samples()[0].Y))}
}

func (p *patches) over(box []interval.Interval, output int) patch {
	if !slices.Equal(box, p.box) {
		p.box = box
		p.estimate()
	}
	return p.all[output]
}

func (p *patches) estimate() {
	n := len(p.box)
	radii, total := make([]float64, n), 0.0
	p.centre, p.shares = make([]float64, n), make([]float64, n)
	for j, side := range p.box {
		p.centre[j], radii[j] = side.Lo/2+side.Hi/2, side.Hi/2-side.Lo/2
		total += radii[j]
	}
	if total < 1e-14*float64(n) {
		for k := range p.all {
			p.all[k] = patch{span: interval.Point(p.Value(p.centre, k))}
		}
		return
	}
	for j, radius := range radii {
		p.shares[j] = radius / total
	}
	for k := range p.all {
		p.all[k] = patch{jet: p.Expand(p.centre, k)}
	}
	if total > 1e-5 { // within less, it would find only the fit's own rounding
		p.try(radii, total > 1e-2)
	}
	for k := range p.all {
		p.all[k].bound(radii)
	}
}

// try finds the errors at opposite corners, with each side turned in turn, and at any samples within a wide box.
func (p *patches) try(radii []float64, wide bool) {
	const safety = 2
	n := len(radii)
	space, offset := taylor.NewSpace(n), make([]float64, n)
	compare := func(u []float64, value func(output int) float64) {
		for j := range offset {
			offset[j] = u[j] - p.centre[j]
		}
		for k := range p.all {
			p.all[k].error = max(p.all[k].error, safety*math.Abs(value(k)-space.Value(p.all[k].jet, offset)))
		}
	}
	u := make([]float64, n)
	for probe := range 2 * min(1<<(n-1), n+1) {
		for j := range u {
			if u[j] = p.centre[j] + radii[j]; (probe%2 == 1) != (probe/2 == j+1) {
				u[j] = p.centre[j] - radii[j]
			}
		}
		compare(u, func(k int) float64 { return p.Value(u, k) })
	}
	if wide {
	samples:
		for _, s := range p.Samples() {
			for j, x := range s.X {
				if math.Abs(x-p.centre[j]) > radii[j] {
					continue samples
				}
			}
			compare(s.X, func(k int) float64 { return s.Y[k] })
		}
	}
}

func (p *patch) bound(radii []float64) {
	reach, second := p.error, p.jet[1+len(radii):]
	for i, a := range radii {
		reach += math.Abs(p.jet[1+i]) * a
		for _, b := range radii[i:] {
			reach, second = reach+math.Abs(second[0])*a*b, second[1:]
		}
	}
	p.span = interval.Interval{Lo: p.jet[0] - reach, Hi: p.jet[0] + reach}
}
