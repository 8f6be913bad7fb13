package blackbox

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
)

// nodesOf returns where a class holds its formulas.
func nodesOf(class *constraints.Class) (nodes []*formula.Node) {
	for i := range class.Moments {
		nodes = append(nodes, &class.Moments[i].F)
	}
	for i := range class.Spreads {
		nodes = append(nodes, &class.Spreads[i].F)
	}
	for i := range class.Support {
		nodes = append(nodes, &class.Support[i])
	}
	return nodes
}

func classFormulas(list []constraints.Constraint) (formulas []formula.Node) {
	for _, n := range nodesOf(new(constraints.Of(list))) {
		formulas = append(formulas, *n)
	}
	return formulas
}

// formulasOf returns all that a question's answer depends on.
func formulasOf(q bounds.Question) []formula.Node {
	return append(classFormulas(q.Constraints), q.Quantity.Node, q.LogLikelihood, q.LogPrior, q.KeptLogPrior)
}

// rewritten is a constraint with other formulas.
type rewritten struct {
	constraints.Constraint
	copies map[formula.Node]formula.Node
	// loose holds the formulas whose means need only be within [play] of a fixed limit.
	loose []formula.Node
}

// play is the relative width that an equality is given under independence. That solver wants
// to meet it to 12 digits, which a spline's sum may not have.
const play = 1e-8

func (r rewritten) Restrict(class *constraints.Class) {
	moments, spreads, support := len(class.Moments), len(class.Spreads), len(class.Support)
	r.Constraint.Restrict(class)
	own := constraints.Class{Moments: class.Moments[moments:], Spreads: class.Spreads[spreads:], Support: class.Support[support:]}
	for i, m := range own.Moments {
		if m.Low == m.High && slices.Contains(r.loose, m.F) {
			width := play * math.Abs(m.Low)
			own.Moments[i].Low, own.Moments[i].High = m.Low-width, m.High+width
		}
	}
	for _, n := range nodesOf(&own) {
		*n = r.copies[*n]
	}
}

// A proxy is a question as it is put to an emulator.
type proxy struct {
	bounds.Question
	guesses [][]emulation
	// real and copied hold the formulas of the question, and what they have become.
	real, copied []formula.Node
}

func (e *emulator) proxy(q bounds.Question) *proxy {
	g := q.Graph.Clone()
	replaced, guesses := e.standIns(g, !q.Discrete())
	p := newProxy(q, g, replaced, constraints.Of(q.Constraints).Independence != nil && e.error() > smoothError)
	p.guesses = guesses
	return p
}

// newProxy puts a question in another graph, with its variables and outputs replaced. If loosen is
// set, the equalities on outputs are given some [play].
func newProxy(q bounds.Question, g *formula.Graph, replaced map[formula.Node]formula.Node, loosen bool) *proxy {
	p := &proxy{Question: q, real: formulasOf(q)}
	p.Graph, p.copied = g, g.Substitute(q.Graph, replaced, p.real...)
	copies := map[formula.Node]formula.Node{}
	for i, n := range p.real {
		copies[n] = p.copied[i]
	}
	p.Quantity.Node, p.LogLikelihood, p.LogPrior, p.KeptLogPrior = copies[q.Quantity.Node], copies[q.LogLikelihood], copies[q.LogPrior], copies[q.KeptLogPrior]
	var loose []formula.Node
	if class := constraints.Of(q.Constraints); loosen {
		loose = slices.DeleteFunc(slices.Clone(p.real), func(n formula.Node) bool {
			return !q.Graph.HasCall(n) || slices.ContainsFunc(class.Spreads, func(s constraints.Spread) bool { return s.F == n })
		})
	}
	p.Constraints = nil
	for _, c := range q.Constraints {
		p.Constraints = append(p.Constraints, rewritten{c, copies, loose})
	}
	return p
}

// clearanceName is that of the constraint which [proxy.keepClear] adds. No study can use it.
const clearanceName = " clearance"

// keepClear forbids the points at which the emulator is within a share of its size of the edge of an
// event, or within a distance of a border. An atom that a solver left on the very edge would be on the wrong side of the real one half the time.
// A value that is exactly on an edge is that of a plateau, and may stay.
func (p *proxy) keepClear(first formula.Node, share, fromBorder float64) {
	g := p.Graph
	var apart []formula.Node
	for _, edge := range g.Switches(p.copied...) {
		if !edge.Jump || edge.Pivot < first || !g.HasCall(edge.Pivot) {
			continue
		}
		margin, border := share*cmp.Or(math.Abs(edge.Threshold), 1e-3*min(g.Range(edge.Pivot).Mag(), 1e100)), p.isBorder(edge.Pivot)
		if border {
			margin = fromBorder
		}
		is := func(r formula.Relation, offset float64) formula.Node {
			return g.Compare(r, edge.Pivot, g.Const(edge.Threshold+offset))
		}
		event := g.Or(is(formula.LessOrEqual, -margin), is(formula.GreaterOrEqual, margin))
		if !border && len(g.Switches(edge.Pivot)) > 0 {
			event = g.Or(event, is(formula.Equal, 0))
		}
		if !slices.Contains(apart, event) {
			apart = append(apart, event)
		}
	}
	if apart != nil {
		p.Constraints = append(p.Constraints, constraints.NewSupport(clearanceName, g.All(apart)))
	}
}

func (p *proxy) isBorder(n formula.Node) bool {
	return slices.ContainsFunc(slices.Concat(p.guesses...), func(e emulation) bool {
		return slices.ContainsFunc(e.borders, func(border *smooth) bool { return border.built == n })
	})
}
