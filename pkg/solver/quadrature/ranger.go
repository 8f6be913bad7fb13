package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// A ranger is interval arithmetic for long formulas. It ignores rounding, which an audit
// can afford to, and so is many times as quick as a [formula.Encloser]. A NaN stands for any value.
type ranger struct {
	steps []rangeStep
	// sides holds those of the boxes, and slots the results of the steps that are still needed.
	sides [2]reach
	slots []reach
	root  formula.Node
}

// A rangeStep is a definition whose nodes are slots.
type rangeStep struct {
	formula.Definition
	to formula.Node
	// bends has the shapes of the bends whose argument this is.
	bends []formula.Shape
	// plane is the value of an affine step, whose Op is then OpConst.
	plane plane
	// rounded is set for a kink that another cancels.
	rounded bool
}

// inputs returns the fields of a definition that name what its value is computed from.
func inputs(d *formula.Definition) (nodes []*formula.Node) {
	switch d.Op {
	case formula.OpSum:
		for i := range d.Terms {
			nodes = append(nodes, &d.Terms[i].Node)
		}
	case formula.OpNeg, formula.OpUnary, formula.OpNot:
		nodes = append(nodes, &d.A)
	case formula.OpAdd, formula.OpSub, formula.OpMul, formula.OpDiv, formula.OpPow, formula.OpCap, formula.OpAnd, formula.OpOr:
		nodes = append(nodes, &d.A, &d.B)
	case formula.OpCompare:
		nodes = append(nodes, &d.C)
	case formula.OpAbs, formula.OpMax, formula.OpMin, formula.OpWhere:
		nodes = append(nodes, &d.A, &d.B, &d.C)
	}
	return nodes
}

// newRanger takes a formula of one or two variables, and returns nil if it has a call. The second side
// of its boxes is the second variable less slant times the first.
func newRanger(g *formula.Graph, root formula.Node, slant float64) *ranger {
	bends := g.Bends(root)
	planes, shapes, uses := planesOf(g, slant), make([][]formula.Shape, g.Len()), make([]int, g.Len())
	uses[root] = math.MaxInt / 2
	rounded := map[formula.Node]bool{}
	for _, b := range bends {
		shapes[b.Argument] = append(shapes[b.Argument], b.Shape)
		// A mixture is max + softplus(min - max), whose kinks cancel and whose bend watches the gap.
		if gap := g.Definition(b.Argument); gap.Op == formula.OpSub && g.Definition(gap.A).Op == formula.OpMin && g.Definition(gap.B).Op == formula.OpMax {
			rounded[gap.A], rounded[gap.B] = true, true
		}
	}
	r := new(ranger)
	for n := formula.Node(g.Len() - 1); n >= 0; n-- {
		if uses[n] == 0 && shapes[n] == nil {
			continue
		}
		s := rangeStep{Definition: g.Definition(n), to: n, bends: shapes[n], rounded: rounded[n]}
		if p := planes[n]; !math.IsNaN(p[0] + p[1] + p[2]) {
			s.Definition, s.plane = formula.Definition{Op: formula.OpConst}, p
		} else if s.Op == formula.OpCall {
			return nil
		}
		r.steps = append(r.steps, s)
		for _, input := range inputs(&s.Definition) {
			uses[*input]++
		}
	}
	slices.Reverse(r.steps)
	r.allot(root, uses)
	return r
}

// allot turns the steps' nodes into slots. A slot is used again once its last reader is done, which keeps them in the cache.
func (r *ranger) allot(root formula.Node, uses []int) {
	slot, count := make([]formula.Node, len(uses)), formula.Node(0)
	var free []formula.Node
	for i := range r.steps {
		s := &r.steps[i]
		if len(free) == 0 {
			free, count = append(free, count), count+1
		}
		node := s.to
		s.to, free = free[len(free)-1], free[:len(free)-1]
		if slot[node] = s.to; uses[node] == 0 {
			free = append(free, s.to)
		}
		for _, input := range inputs(&s.Definition) {
			if uses[*input]--; uses[*input] == 0 {
				free = append(free, slot[*input])
			}
			*input = slot[*input]
		}
	}
	r.slots, r.root = make([]reach, count), slot[root]
}

// over returns the formula's range over each of some boxes, and whether it may have an edge, a kink
// or a bend or wave that spans more than so many features there.
func (r *ranger) over(boxes []box, features float64) (ranges *reach, sharp [lanes]bool) {
	for lane := range lanes {
		for v, side := range boxes[min(lane, len(boxes)-1)] {
			r.sides[v].set(lane, side)
		}
	}
	for i := range r.steps {
		s := &r.steps[i]
		to := &r.slots[s.to]
		if s.Op >= formula.OpAbs {
			r.choose(s, to, &sharp)
		} else {
			r.apply(s, to)
		}
		if s.Op == formula.OpUnary && (s.Func == formula.Sin || s.Func == formula.Cos || s.Func == formula.Tan) {
			for lane, phase := 0, &r.slots[s.A]; lane < len(boxes); lane++ {
				sharp[lane] = sharp[lane] || !(phase.hi[lane]-phase.lo[lane] <= features)
			}
		}
		for _, shape := range s.bends {
			for lane := range boxes {
				sharp[lane] = sharp[lane] || !spansAtMost(shape, to.known(lane), features)
			}
		}
	}
	return &r.slots[r.root], sharp
}

func (r *ranger) apply(s *rangeStep, to *reach) {
	a, b := &r.slots[max(s.A, 0)], &r.slots[max(s.B, 0)]
	switch s.Op {
	case formula.OpConst:
		to.fill(s.plane[0])
		for v, factor := range s.plane[1:] {
			if factor != 0 {
				to.add(factor, &r.sides[v])
			}
		}
	case formula.OpSum:
		to.fill(s.K)
		for _, t := range s.Terms {
			to.add(t.Coef, &r.slots[t.Node])
		}
	case formula.OpAdd:
		*to = *a
		to.add(1, b)
	case formula.OpSub:
		*to = *a
		to.add(-1, b)
	case formula.OpNeg:
		to.fill(0)
		to.add(-1, a)
	case formula.OpMul:
		to.multiply(a, b)
	case formula.OpDiv:
		for i := range lanes {
			if to.lo[i], to.hi[i] = 1/b.hi[i], 1/b.lo[i]; !(b.lo[i] > 0 || b.hi[i] < 0) {
				to.lo[i], to.hi[i] = math.Inf(-1), math.Inf(1)
			}
		}
		to.multiply(a, to)
	case formula.OpPow:
		to.function(formula.Log, 0, a)
		to.multiply(b, to)
		to.function(formula.Exp, 0, to)
	case formula.OpUnary:
		to.function(s.Func, s.K, a)
	case formula.OpCap:
		for i := range lanes {
			if to.lo[i], to.hi[i] = a.lo[i], a.hi[i]; !(a.hi[i] < b.hi[i]) {
				to.hi[i] = b.hi[i]
			}
		}
	}
}

// choose is apply for kinks and logic. It marks the lanes in which a switch may go either way.
func (r *ranger) choose(s *rangeStep, to *reach, sharp *[lanes]bool) {
	for i := range lanes {
		var of [3]interval.Interval
		for k, input := range [3]formula.Node{s.A, s.B, s.C} {
			if input >= 0 {
				of[k] = r.slots[input].known(i)
			}
		}
		a, b, c := of[0], of[1], of[2]
		if s.Op != formula.OpWhere && !s.rounded && s.C >= 0 && c.Contains(s.K) {
			sharp[i] = true
		}
		switch s.Op {
		case formula.OpAbs:
			to.set(i, a.Abs())
		case formula.OpMax, formula.OpOr:
			to.set(i, a.Max(b))
		case formula.OpMin, formula.OpAnd:
			to.set(i, a.Min(b))
		case formula.OpNot:
			to.lo[i], to.hi[i] = 1-a.Hi, 1-a.Lo
		case formula.OpCompare:
			if to.set(i, interval.Point(s.Relation.Holds(c.Lo, s.K))); c.Contains(s.K) {
				to.lo[i], to.hi[i] = 0, 1
			}
		case formula.OpWhere:
			yes, no := &r.slots[s.A], &r.slots[s.B]
			if c.Lo == 1 {
				no = yes
			} else if c.Hi == 0 {
				yes = no
			}
			to.lo[i], to.hi[i] = min(yes.lo[i], no.lo[i]), max(yes.hi[i], no.hi[i])
		}
	}
}
