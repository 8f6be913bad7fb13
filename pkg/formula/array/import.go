package array

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// An Importer reads the formulas of a graph as formulas of vectors, element by
// element. They must hold no [formula.Function].
type Importer struct {
	Graph *formula.Graph
	// Nodes holds what has been read. The caller puts the variables and inputs there.
	Nodes map[formula.Node]*Node
}

var binaries = map[formula.Op]op{
	formula.OpAdd: opAdd, formula.OpSub: opSub, formula.OpMul: opMul, formula.OpDiv: opDiv,
	formula.OpMin: opMin, formula.OpMax: opMax, formula.OpAnd: opAnd, formula.OpOr: opOr,
}

// Node returns the formula that n is.
func (im Importer) Node(n formula.Node) *Node {
	a, ok := im.Nodes[n]
	if !ok {
		a = im.read(im.Graph.Definition(n))
		im.Nodes[n] = a
	}
	return a
}

func (im Importer) read(d formula.Definition) *Node {
	switch d.Op {
	case formula.OpConst:
		return number(d.K)
	case formula.OpSum:
		sum := number(d.K)
		for _, t := range d.Terms {
			term := im.Node(t.Node)
			if size := math.Abs(t.Coef); size != 1 {
				term = Mul(number(size), term)
			}
			if t.Coef < 0 {
				sum = Sub(sum, term)
			} else {
				sum = Add(sum, term)
			}
		}
		return sum
	case formula.OpNeg:
		return Mul(minusOne, im.Node(d.A))
	case formula.OpPow:
		return power(im.Node(d.A), im.Node(d.B))
	case formula.OpUnary:
		return unary(d.Func, im.Node(d.A), d.K)
	case formula.OpCap:
		return im.Node(d.A)
	case formula.OpAbs:
		return apply(opAbs, im.Node(d.A))
	case formula.OpWhere:
		return where(im.Node(d.C), im.Node(d.A), im.Node(d.B), im.zeroTested(d.C))
	case formula.OpCompare:
		return compare(d.Relation, im.Node(d.C), d.K)
	case formula.OpNot:
		return Sub(one, im.Node(d.A))
	}
	return apply(binaries[d.Op], im.Node(d.A), im.Node(d.B))
}

// zeroTested returns c if the test is c = 0.
func (im Importer) zeroTested(test formula.Node) *Node {
	if d := im.Graph.Definition(test); d.Op == formula.OpCompare && d.Relation == formula.Equal && d.K == 0 {
		return im.Node(d.C)
	}
	return nil
}

// where recognises where(c = 0, 0, c*b), the way that densities write a count times a log.
func where(test, yes, no, c *Node) *Node {
	if yes.is(0) && no.op == opMul && (no.args[0] == c || no.args[1] == c) {
		return apply(opTimes, no.args...)
	}
	return Where(test, yes, no)
}
