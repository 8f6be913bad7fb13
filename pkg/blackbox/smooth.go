package blackbox

import (
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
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
	// jets and models are scratch.
	jets   []taylor.Quadratic
	models []taylor.Model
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
	n, p := len(args), f.patches
	if len(f.jets) == 0 || len(f.jets[0]) != len(jet) {
		f.jets = slices.Collect(slices.Chunk(make(taylor.Quadratic, (n+2)*len(jet)), len(jet)))
	}
	offsets, factor, product := f.jets[:n], f.jets[n], f.jets[n+1]
	for j, arg := range args {
		copy(offsets[j], arg)
		p.point[j], offsets[j][0] = arg[0], 0
	}
	clear(jet)
	p.Expand(p.jet, p.point, f.output)
	own, second := p.jet, p.jet[1+n:]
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

func (f *smooth) Enclose(args []interval.Interval) interval.Interval {
	r := f.patches.over(args, f.output).span
	return interval.Interval{Lo: f.limit(r.Lo), Hi: f.limit(r.Hi)}
}

func (f *smooth) Model(space taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []interval.Interval) interval.Interval {
	p, n := f.patches.over(ranges, f.output), len(args)
	if f.patches.tiny {
		return interval.Entire()
	}
	if len(f.models) == 0 || len(f.models[0].Poly) != space.Size() {
		f.models = space.Models(n + 2)
	}
	models := f.models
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
