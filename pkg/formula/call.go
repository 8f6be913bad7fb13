package formula

import (
	"math"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// A Function is a step that is computed outside the graph, such as an integral.
// Its results must depend on its arguments alone. If it keeps state, all the
// evaluators that use it must stay in one goroutine.
type Function interface {
	// Value returns the function at a point, or NaN if it cannot be computed there.
	Value(args []float64) float64
	// Expand sets jet to the function's Taylor polynomial, given its arguments'.
	Expand(space taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic)
	// Enclose quickly bounds the function. Proofs rest on it.
	Enclose(args []interval.Interval) interval.Interval
	// Model sets m, which starts as unknown, to a model of the function. It returns
	// an enclosure that may be tighter than Enclose's. Proofs rest on both.
	Model(space taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []interval.Interval) interval.Interval
	// Singular reports whether its value may be infinite, rather than just unbounded.
	Singular() bool
	// Cost is the number of operations that it is worth.
	Cost() int
}

// A StandIn is a Function that stands for a formula of its arguments, and so has its orders of growth.
type StandIn interface {
	Function
	// Original returns an encloser of that formula, whose variables are the arguments.
	Original() *Encloser
}

// Call returns a new node that is f of the arguments. The comparisons and kinks
// within an argument count as the function's own.
func (g *Graph) Call(f Function, args ...Node) Node {
	s := step{operation: operation{op: OpCall, a: none, b: none, c: none}, function: f}
	var depends VariableSet
	for _, n := range args {
		s.terms = append(s.terms, term{node: n})
		depends |= g.depends[n]
	}
	r, flags := g.facts.enclose(&s)
	if depends == 0 {
		return g.Enclosed(f.Value(arguments(&s, func(n Node) float64 { return g.code[n].k })), r)
	}
	return g.push(s, r, flags, depends)
}

// Needs reports, for each of some nodes, whether any of the others is computed from it.
func (g *Graph) Needs(others, nodes []Node) []bool {
	marks, needs := needed(g.code, others), make([]bool, len(nodes))
	for i, n := range nodes {
		needs[i] = marks[n]
	}
	return needs
}

// HasCall reports whether n is computed from a call, other than a [StandIn].
func (g *Graph) HasCall(n Node) bool {
	for k, mark := range needed(g.code[:n+1], []Node{n}) {
		if _, standIn := g.code[k].function.(StandIn); mark && g.code[k].op == OpCall && !standIn {
			return true
		}
	}
	return false
}

// arguments returns what is known of each of a call's arguments.
func arguments[T any](s *step, of func(Node) T) []T {
	args := make([]T, len(s.terms))
	for i := range s.terms {
		args[i] = of(s.terms[i].node)
	}
	return args
}

func (e *enclosures) rangeOf(n Node) span { return e.ranges[n] }

func (m *Modeller) call(model *taylor.Model, s *step, r span) span {
	model.Unknown()
	args := arguments(s, func(n Node) *taylor.Model { return m.models[n] })
	if tighter := s.function.Model(m.space, model, args, arguments(s, m.rangeOf)); !tighter.IsEmpty() {
		r = r.Intersect(tighter)
	}
	if !(model.Rem < math.Inf(1)) {
		m.giveUp(model, s)
	}
	m.space.Settle(model, r)
	return r
}

// LogSum returns log(exp(a) + exp(b)), accurately however far apart a and b are.
// Either or both may be -Inf.
func (g *Graph) LogSum(a, b Node) Node {
	above := func(a, b Node) Node { return g.Add(a, g.Apply(Softplus, g.Sub(b, a))) }
	return g.Call(logSum{}, a, b, above(a, b), above(b, a))
}

// logSum takes two logarithms, and then the forms of the result that suit the
// first being the greater, and the second.
type logSum struct{}

func (logSum) Singular() bool { return true }

func (logSum) Cost() int { return 1 }

func (logSum) Value(args []float64) float64 {
	switch a, b := args[0], args[1]; {
	case a == b:
		return a + math.Ln2
	case a > b:
		return args[2]
	}
	return args[3]
}

func (logSum) Expand(_ taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	switch a, b := args[0][0], args[1][0]; {
	case math.IsInf(b, -1):
		copy(jet, args[0])
	case math.IsInf(a, -1):
		copy(jet, args[1])
	case a > b:
		copy(jet, args[2])
	default:
		copy(jet, args[3])
	}
}

func (logSum) Enclose(args []span) span {
	at := func(a, b float64) span {
		greater := interval.Point(max(a, b))
		if math.IsInf(greater.Lo, 0) {
			return greater
		}
		return interval.Point(min(a, b)).Sub(greater).Softplus().Add(greater)
	}
	return span{Lo: at(args[0].Lo, args[1].Lo).Lo, Hi: at(args[0].Hi, args[1].Hi).Hi}
}

func (logSum) Model(_ taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []span) span {
	for i, form := range args[2:] {
		if ranges[i].Lo > math.Inf(-1) && form.Rem < m.Rem {
			m.Start(0, 0)
			m.AddScaled(1, 0, form)
		}
	}
	return interval.Entire()
}
