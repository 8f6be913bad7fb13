package condense

import (
	"cmp"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// form is what the rows of one [regression] share.
type form struct {
	profile profile
	// scale multiplies each row's line. It is the constant 1 if nothing does.
	scale    formula.Node
	negative bool
}

// row is a term whose node is its form's profile of scale × factor × (offset + line).
type row struct {
	formula.Term
	factor, offset span
	line           []formula.Term
}

// regressions is the method for terms that are the rows of a [regression].
func regressions(g *formula.Graph, terms []formula.Term) (parts []formula.Node, rest []formula.Term) {
	var forms []form
	groups, one := map[form][]row{}, g.Const(1)
	for _, t := range terms {
		f, r, ok := readRow(g, t, one)
		if !ok {
			rest = append(rest, t)
			continue
		}
		if groups[f] == nil {
			forms = append(forms, f)
		}
		groups[f] = append(groups[f], r)
	}
	for _, f := range forms {
		if part, ok := f.standIn(g, groups[f]); ok {
			parts = append(parts, part)
			continue
		}
		for _, r := range groups[f] {
			rest = append(rest, r.Term)
		}
	}
	return parts, rest
}

// readRow recognises a multiple of a profile. one is the constant 1.
func readRow(g *formula.Graph, t formula.Term, one formula.Node) (f form, r row, ok bool) {
	d := g.Definition(t.Node)
	if d.Op != formula.OpUnary || !(t.Bounds.Mig() > 1/largest && t.Bounds.Mag() < largest) {
		return f, r, false
	}
	f, r = form{scale: one, negative: t.Coef < 0}, row{Term: t, factor: interval.Point(1)}
	u := d.A
	switch d.Func {
	case formula.Softplus:
		f.profile = softplus{}
	case formula.Exp:
		f.profile = exponential{}
	case formula.Log1p:
		square, scale, factor := factors(g, u, one)
		if u, ok = g.Argument(formula.Square, square); !ok || !(factor.Lo > 0 && g.Range(scale).Lo > 0) {
			return f, r, false
		}
		if f.profile, r.factor = (heavyTail{}), factor.Sqrt(); scale != one {
			f.scale = g.Apply(formula.Sqrt, scale)
		}
	default:
		return f, r, false
	}
	if f.scale == one {
		var factor span
		u, f.scale, factor = factors(g, u, one)
		r.factor = r.factor.Mul(factor)
	}
	offset, line := g.Linear(u)
	r.offset, r.line = offset.Bounds, line
	return f, r, true
}

// factors writes n as own × shared × a constant, where shared is the part likelier to be
// common to many rows, or one.
func factors(g *formula.Graph, n, one formula.Node) (own, shared formula.Node, constant span) {
	own, shared, constant = n, one, interval.Point(1)
	for {
		d := g.Definition(own)
		switch d.Op {
		case formula.OpNeg:
			own, constant = d.A, constant.Neg()
			continue
		case formula.OpDiv:
			d.A, d.B = d.C, d.A
		case formula.OpMul: // whose earlier operand comes first
			if g.Variables(d.B) == 0 {
				d.A, d.B = d.B, d.A
			}
		default:
			return own, shared, constant
		}
		switch {
		case g.Variables(d.A) == 0:
			own, constant = d.B, constant.Mul(g.Range(d.A))
		case shared == one:
			own, shared = d.B, d.A
		default:
			return own, shared, constant
		}
	}
}

// standIn returns the sum of rows, if they are many, and lines in a few smooth formulas.
func (f form) standIn(g *formula.Graph, rows []row) (formula.Node, bool) {
	if len(rows) < fewestRows {
		return 0, false
	}
	var args []formula.Node
	for _, r := range rows {
		size := r.offset.Mag()
		for _, t := range r.line {
			if size += t.Bounds.Mag(); !slices.Contains(args, t.Node) {
				args = append(args, t.Node)
			}
		}
		if len(args) > mostColumns || !(size*r.factor.Mag() < largest) {
			return 0, false
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Coef, b.Coef) })
	sum, smooth := newRegression(f.profile, rows, args), smoothness{g, map[formula.Node]bool{}}
	if sum.scaled = g.Variables(f.scale) != 0; sum.scaled {
		args = append(args, f.scale)
	}
	for _, n := range args {
		if !g.Total(n) || g.Singular(n) || !smooth.has(n) {
			return 0, false
		}
		sum.domain = append(sum.domain, formula.Variable{Range: g.Range(n)})
	}
	part := g.Call(sum, args...)
	if f.negative {
		part = g.Neg(part)
	}
	return part, true
}
