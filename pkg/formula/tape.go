package formula

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
)

// Tape lists the steps that some outputs need, in order. It is read-only and
// may be shared; each evaluator made from it serves one goroutine.
//
// A tape numbers its steps afresh. The variables keep their numbers.
type Tape struct {
	variables []Variable
	code      []step
	outputs   []Node
	depends   []VariableSet
	// affine holds the steps that are affine in their operands, in the form that
	// derivatives use. Others have no parts.
	affine []combination
	// switches are the comparisons and kinks; steering are the steps that they
	// and the logical steps need.
	switches, steering []Node
	links              []link
	cost               int
}

// combination is an affine step, with each constant as a centre and a radius.
type combination struct {
	offset, radius float64
	parts          []part
}

type part struct {
	node         Node
	coef, radius float64
}

// needed marks the nodes that the given ones are computed from.
func needed(code []step, nodes []Node) []bool {
	marks := make([]bool, len(code))
	for _, n := range nodes {
		marks[n] = true
	}
	for n := len(code) - 1; n >= 0; n-- {
		if marks[n] {
			code[n].operands(func(operand Node) { marks[operand] = true })
		}
	}
	return marks
}

// Tape compiles the outputs. Evaluators report them by their position here.
func (g *Graph) Tape(outputs ...Node) *Tape {
	marks := needed(g.code, outputs)
	length := 0
	renumbered := make([]Node, len(g.code))
	for n, mark := range marks {
		if marks[n] = mark || n < len(g.variables); marks[n] {
			renumbered[n] = Node(length)
			length++
		}
	}
	t := &Tape{
		variables: slices.Clone(g.variables),
		code:      make([]step, 0, length),
		outputs:   make([]Node, len(outputs)),
		depends:   make([]VariableSet, 0, length),
		affine:    make([]combination, length),
	}
	for i := range t.variables {
		t.variables[i].Range = g.Range(g.Var(i))
	}
	for i, n := range outputs {
		t.outputs[i] = renumbered[n]
	}
	for _, l := range g.links(marks) {
		l.from, l.to = renumbered[l.from], renumbered[l.to]
		t.links = append(t.links, l)
	}
	var logic []Node
	var buffer []term
	parts := make([]part, 0, 2*length)
	for n, mark := range marks {
		if !mark {
			continue
		}
		here, s := renumbered[n], g.code[n]
		if offset, terms, ok := g.affine(&s, buffer[:0]); ok {
			c, first := &t.affine[here], len(parts)
			c.offset, c.radius = offset.bounds.MidRad()
			for _, term := range terms {
				coef, radius := term.bounds.MidRad()
				parts = append(parts, part{renumbered[term.node], coef, radius})
			}
			c.parts, buffer = parts[first:], terms
		}
		s.renumber(renumbered)
		t.code, t.depends = append(t.code, s), append(t.depends, g.depends[n])
		if t.cost += 1 + len(s.terms); s.op == OpCall {
			t.cost += s.function.Cost()
		}
		if s.op == OpCompare || s.op.kink() {
			t.switches = append(t.switches, here)
		}
		if s.op.logical() || s.op.kink() {
			logic = append(logic, here)
		}
	}
	for n, mark := range needed(t.code, logic) {
		if mark && n >= len(t.variables) {
			t.steering = append(t.steering, Node(n))
		}
	}
	return t
}

func (s *step) renumber(to []Node) {
	for _, operand := range [3]*Node{&s.a, &s.b, &s.c} {
		if *operand != none {
			*operand = to[*operand]
		}
	}
	s.terms = slices.Clone(s.terms)
	for i := range s.terms {
		s.terms[i].node = to[s.terms[i].node]
	}
}

// Domain returns the variables, with the ranges of integers rounded inward. The
// caller must not change them.
func (t *Tape) Domain() []Variable { return t.variables }

// Cost returns the number of operations in one evaluation.
func (t *Tape) Cost() int { return t.cost }

// Magnitudes spans 1 and the magnitudes of the tape's finite constants, multiples and thresholds, other than 0.
func (t *Tape) Magnitudes() interval.Interval {
	all := interval.Point(1)
	add := func(x float64) {
		if x != 0 && math.Abs(x) < math.Inf(1) {
			all = all.Hull(interval.Point(math.Abs(x)))
		}
	}
	for i := range t.code {
		add(t.code[i].k)
		for _, term := range t.code[i].terms {
			add(term.value)
		}
	}
	return all
}

// Switch is a place where a formula changes form: where Pivot crosses Threshold.
type Switch struct {
	Pivot     Node
	Threshold float64
	// Jump tells a comparison from the kink of abs, min or max, and Fold that of abs from the rest.
	Jump, Fold bool
}

// Switches returns the comparisons and kinks within the nodes, inner ones first.
func (g *Graph) Switches(nodes ...Node) []Switch {
	var found []Switch
	for n, mark := range needed(g.code, nodes) {
		if s := &g.code[n]; mark && (s.op == OpCompare || s.op.kink()) {
			found = append(found, Switch{s.c, s.k, s.op == OpCompare, s.op == OpAbs})
		}
	}
	return found
}
