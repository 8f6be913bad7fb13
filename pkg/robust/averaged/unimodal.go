package averaged

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// A ray makes each value of a variable stand for the uniform distribution between
// it and a mode. By Khinchine's theorem their mixtures are the unimodal priors.
type ray struct {
	variable int
	mode     float64
	// reach holds the values whose whole stretch meets the support of this variable alone.
	reach span
}

func (y *ray) alone(g *formula.Graph, f formula.Node) bool {
	return g.Variables(f) == g.Variables(g.Var(y.variable))
}

// confinable reports whether it can be told from its ends that a stretch meets an event.
func (y *ray) confinable(g *formula.Graph, event formula.Node) bool {
	return y.alone(g, event) || g.Concave(g.Where(event, g.Const(0), g.Const(nothing)), g.Variables(g.Var(y.variable)))
}

// confine makes the support hold on the whole of each stretch. Events of the kept
// variables must have been taken out.
func (r *reduction) confine(y *ray) error {
	g, x := r.g, y.variable
	var own []formula.Node
	for _, event := range r.support {
		switch {
		case !g.Variables(event).Has(x):
		case y.alone(g, event):
			own = append(own, event)
		default: // it holds on an interval, which the mode may be an open end of
			edges := g.Switches(event)
			pivot, threshold := edges[len(edges)-1].Pivot, g.Const(edges[len(edges)-1].Threshold)
			for _, strict := range [2]formula.Relation{formula.Less, formula.Greater} {
				if event == g.Compare(strict, pivot, threshold) {
					event = g.Compare(strict|formula.Equal, pivot, threshold)
				}
			}
			r.support = append(r.support, substitute(g, event, x, g.Const(y.mode)))
		}
	}
	whole := g.Range(g.Var(x))
	if !whole.Contains(y.mode) {
		y.reach, r.support = interval.Point(y.mode), append(r.support, g.Const(0))
		return nil
	}
	line, event := alone(g, x, g.All(own))
	w := walk{boxes: line.Tape(event...).Encloser()}
	y.reach = span{Lo: w.firstGap(y.mode, whole.Lo), Hi: w.firstGap(y.mode, whole.Hi)}
	if w.steps > mostSteps {
		return errors.New("cannot tell how far the support of " + g.Domain()[x].Name + " reaches from its mode; write it as a range")
	}
	r.support = append(r.support, g.Compare(formula.GreaterOrEqual, g.Var(x), g.Const(y.reach.Lo)), g.Compare(formula.LessOrEqual, g.Var(x), g.Const(y.reach.Hi)))
	return nil
}

// A walk looks for where an event of one variable first fails.
type walk struct {
	boxes *formula.Encloser
	steps int
}

const mostSteps = 50_000

// firstGap returns the start of the first stretch, on the way from one point to
// another, on which the event is proven not to hold. If there is none it returns to.
func (w *walk) firstGap(from, to float64) float64 {
	over := interval.Point(from).Hull(interval.Point(to))
	open := []formula.Assumption{{Within: over, OpenLo: true, OpenHi: true}}
	if w.steps++; w.steps > mostSteps || !w.boxes.Enclose(formula.Box{Sides: []span{over}, Assumed: open}) {
		return to
	}
	switch holds, cut := w.boxes.Range(0), formula.Middle(over); {
	case !(holds.Hi > 0):
		return from
	case holds.Lo == 1 && w.boxes.Total(0), !(over.Lo < cut && cut < over.Hi), over.Mag() < 1e-150 && !w.boxes.Smooth():
		return to
	default:
		if gap := w.firstGap(from, cut); gap != cut {
			return gap
		}
		return w.firstGap(cut, to)
	}
}

// separate writes f as a sum of products, each of a formula of the ray's variable
// alone and one of the other variables. It reports false if it cannot.
func (y *ray) separate(g *formula.Graph, f formula.Node) (products [][2]formula.Node, ok bool) {
	one := g.Const(1)
	switch {
	case !g.Variables(f).Has(y.variable):
		return [][2]formula.Node{{one, f}}, true
	case y.alone(g, f):
		return [][2]formula.Node{{f, one}}, true
	}
	if c := g.Polynomial(f, y.variable, 0); len(c) == 2 {
		return [][2]formula.Node{{one, c[0]}, {g.Var(y.variable), c[1]}}, true
	}
	constant, multiples, nodes := terms(g, f)
	products = [][2]formula.Node{{one, constant}}
	for i, n := range nodes {
		product, factors := [2]formula.Node{one, multiples[i]}, []formula.Node{n}
		for len(factors) > 0 {
			n, factors = factors[0], factors[1:]
			parts := g.Factors(n)
			if len(parts) == 1 {
				parts = g.Conjuncts(n)
			}
			switch {
			case !g.Variables(n).Has(y.variable):
				product[1] = g.Mul(product[1], n)
			case y.alone(g, n):
				product[0] = g.Mul(product[0], n)
			case len(parts) == 1:
				return nil, false
			default:
				factors = append(factors, parts...)
			}
		}
		products = append(products, product)
	}
	return products, true
}

// average returns the log of the mean of exp(w) along the ray, and the mean of f
// under that weight. It reports false unless the ray's variable can be separated from
// the others in both, which is what a proof needs.
func (r *reduction) average(y *ray, w, f formula.Node) (s share, ok bool) {
	g, x := r.g, y.variable
	zero, one := g.Const(0), g.Const(1)
	own, others := zero, zero
	logs, ok := y.separate(g, w)
	for _, p := range logs {
		switch term := g.Mul(p[0], p[1]); {
		case !g.Variables(term).Has(x):
			others = g.Add(others, term)
		case y.alone(g, term):
			own = g.Add(own, term)
		default:
			ok = false
		}
	}
	s = share{others, zero}
	if own == zero && g.Variables(f).Has(x) {
		s.mean, f = mapPowers(g, f, x, y.mode, func(degree int) int { return degree + 1 })
	}
	products, separable := y.separate(g, f)
	if !ok || !separable {
		return s, false
	}
	var l *line
	for _, p := range products {
		if p[0] != one {
			l = newLine(g, x, own, p[0], y.mode, y.reach, r.tolerance, r.gaps)
			p[0] = y.call(g, lineOutput{l, weighted}, p[0])
		}
		s.mean = g.Add(s.mean, g.Mul(p[0], p[1]))
	}
	if own != zero {
		if l == nil {
			l = newLine(g, x, own, one, y.mode, y.reach, r.tolerance, r.gaps)
		}
		s.log = g.Add(others, y.call(g, lineOutput{l, weight}, own))
		if math.IsInf(y.reach.Mag(), 1) {
			r.total = []formula.Node{g.Call(lineTotal{l}, g.Var(x))}
		}
	}
	return s, true
}

// call returns a line's average of f, which at the mode is f itself.
func (y *ray) call(g *formula.Graph, o lineOutput, f formula.Node) formula.Node {
	z, mode := g.Var(y.variable), g.Const(y.mode)
	args := []formula.Node{z}
	if len(g.Switches(f)) > 0 { // the average has a kink wherever f has an edge
		args = append(args, f)
	}
	mean, atMode := g.Call(o, args...), substitute(g, f, y.variable, mode)
	if v, _ := g.Constant(atMode); math.IsNaN(v) { // the support leaves the mode out
		atMode = mean
	}
	return g.Where(g.Compare(formula.Greater, z, mode), mean, g.Where(g.Compare(formula.Less, z, mode), mean, atMode))
}

// edgesToSupport turns each limit at the end of its formula's own range into the
// support constraint that it is, where that is easier to keep along a ray.
func (r *reduction) edgesToSupport(y *ray, kept []int) {
	g := r.g
	for i := len(r.moments) - 1; i >= 0; i-- {
		m, own := r.moments[i], g.Range(r.moments[i].F)
		var event formula.Node
		switch {
		case m.Low == own.Hi && m.Low == 1 && g.IsEvent(m.F):
			event = m.F
		case m.Low == own.Hi:
			event = g.Compare(formula.GreaterOrEqual, m.F, g.Const(m.Low))
		case m.High == own.Lo:
			event = g.Compare(formula.LessOrEqual, m.F, g.Const(m.High))
		default:
			continue
		}
		events := g.Conjuncts(event)
		if !slices.ContainsFunc(kept, g.Variables(event).Has) && !slices.ContainsFunc(events, func(e formula.Node) bool { return !y.confinable(g, e) }) {
			r.support, r.moments = append(r.support, events...), slices.Delete(r.moments, i, i+1)
		}
	}
}
