package averaged

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// A reflection finds the mirror image of a point.
type reflection struct {
	constraints.Shape
	image *formula.Evaluator
}

// image returns the node of g that is variable x's mirror image. Edges such as 0.1 and
// 0.5 about 0.3, which mirror each other but for rounding, are made to do so exactly.
func (r *reduction) image(g *formula.Graph, x int, centre float64) formula.Node {
	nodes := append([]formula.Node{r.logLikelihood, r.quantity}, r.support...)
	for _, m := range r.moments {
		nodes = append(nodes, m.F)
	}
	var edges []float64
	for _, s := range r.g.Switches(nodes...) {
		if s.Jump && s.Pivot == r.g.Var(x) {
			edges = append(edges, s.Threshold)
		}
	}
	z, own := g.Var(x), r.g.Range(r.g.Var(x))
	if edges != nil {
		edges = append(edges, own.Lo, own.Hi)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	image := g.Sub(g.Const(2*centre), z)
	for _, near := range edges {
		for _, far := range edges {
			miss := interval.Point(2 * centre).Shift(-near).Shift(-far).Mag()
			if g.Range(z).Contains(near) && (near-centre)*(far-centre) < 0 && miss > 0 && miss < 0x1p-50*max(math.Abs(near), math.Abs(far)) {
				above, below := g.Max(image, g.Const(interval.Up(far))), g.Min(image, g.Const(interval.Down(far)))
				image = g.Where(g.Compare(formula.Less, z, g.Const(near)), above, g.Where(g.Compare(formula.Greater, z, g.Const(near)), below, g.Const(far)))
			}
		}
	}
	return image
}

// mirror makes each point stand for itself and its mirror image, with equal weights.
func (r *reduction) mirror(s *reflection) *reduction {
	x, twice := s.Variable, 2*s.Centre
	variables := slices.Clone(r.g.Domain())
	own := r.g.Range(r.g.Var(x))
	if !own.Contains(s.Centre) || variables[x].Integer && twice != math.Round(twice) {
		r.support = append(r.support, r.g.Const(0))
		return r
	}
	// The points are taken from the shorter side, whose images are all within range.
	variables[x].Range = span{Lo: s.Centre, Hi: own.Hi}
	if interval.Point(twice).Shift(-own.Lo).Hi < own.Hi || interval.Point(twice).Shift(-own.Hi).Lo < own.Lo {
		variables[x].Range = span{Lo: own.Lo, Hi: s.Centre}
	}

	// Odd powers are dropped, or else rounding would leave a constraint on their noise.
	for i := range r.moments {
		r.moments[i].F = evenPart(r.g, r.moments[i].F, s.Shape)
	}
	informative := r.g.Variables(r.logLikelihood).Has(x)
	if !informative {
		r.quantity = evenPart(r.g, r.quantity, s.Shape)
	}

	g := formula.NewGraph(variables)
	image := r.image(g, x, s.Centre)
	s.image = g.Tape(image).Evaluator()
	a, b := r.into(g, x, g.Var(x)), r.into(g, x, image)
	mean := func(f, a, b formula.Node) formula.Node {
		if _, rest := mapPowers(r.g, f, x, s.Centre, func(int) int { return 0 }); !r.g.Variables(rest).Has(x) {
			return a
		}
		return g.Mul(g.Const(0.5), g.Add(a, b))
	}
	for i, m := range r.moments {
		f := mean(m.F, a.moments[i].F, b.moments[i].F)
		if size := oddSize(g, a.moments[i].F, f); size > 0 { // this rounds its noise to 0
			f = g.Sub(g.Add(f, g.Const(1024*size)), g.Const(1024*size))
		}
		a.moments[i].F = f
	}
	if informative {
		odds := g.Sub(a.logLikelihood, b.logLikelihood)
		if len(r.total) > 0 && r.g.Variables(r.total[0]).Has(x) { // the two stretches are equally long
			same := g.Sub(a.total[0], b.total[0])
			odds = g.Neg(g.Cap(g.Neg(g.Cap(odds, same)), g.Neg(same)))
		}
		both := mix(g, share{a.logLikelihood, a.quantity}, share{b.logLikelihood, b.quantity}, odds)
		a.logLikelihood, a.quantity = g.Sub(both.log, g.Apply(formula.Log, g.Const(2))), both.mean
		if !g.HasCall(both.mean) { // far out, rounding would decide how the pair share the posterior
			a.Means = append(a.Means, both.mean)
		}
	} else {
		a.quantity = mean(r.quantity, a.quantity, b.quantity)
	}
	a.total = nil
	a.support, a.Values, a.Logs = append(a.support, b.support...), append(a.Values, b.Values...), append(a.Logs, b.Logs...)
	return a
}

// evenPart returns f without its odd powers about a centre of symmetry.
func evenPart(g *formula.Graph, f formula.Node, s constraints.Shape) formula.Node {
	return g.Add(mapPowers(g, f, s.Variable, s.Centre, func(degree int) int { return 1 - degree%2 }))
}

// oddSize returns the size of f if its mean over a pair is 0, but for rounding that is
// seen at some ordinary points. Otherwise it returns 0.
func oddSize(g *formula.Graph, f, mean formula.Node) (size float64) {
	e, x := g.Tape(f, mean).Evaluator(), make([]float64, len(g.Domain()))
	var noise, share float64
	for range 16 {
		for i := range x {
			side := g.Range(g.Var(i))
			if math.IsInf(side.Width(), 1) {
				side = side.Intersect(within(4).Shift(side.Clamp(0)))
			}
			_, share = math.Modf(share + math.Phi)
			x[i] = side.Lo + share*side.Width()
		}
		if out := e.At(x); !math.IsNaN(out[1]) {
			size, noise = max(size, math.Abs(out[0])), max(noise, math.Abs(out[1]))
			if !(math.Abs(out[1]) <= 1e-13*size) {
				return 0
			}
		}
	}
	if noise == 0 || math.IsInf(size, 1) {
		return 0
	}
	return size
}

// pairs writes out the pairs that the atoms stand for.
func (s *reflection) pairs(atoms []robust.Atom) (pairs []robust.Atom) {
	for _, a := range atoms {
		if a.At[s.Variable] != s.Centre {
			a.Weight /= 2
			image := slices.Clone(a.At)
			image[s.Variable] = s.image.At(a.At)[0]
			pairs = append(pairs, robust.Atom{Weight: a.Weight, At: image})
		}
		pairs = append(pairs, a)
	}
	return pairs
}
