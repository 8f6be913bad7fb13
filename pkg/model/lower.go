package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A compiler lowers trees to values.
type compiler struct {
	*Parsed
	unrolling
	g     *formula.Graph
	swept []float64
	// arrays is set for the array form, in which columns are not unrolled.
	arrays *arrays
	// operators holds the linear maps that have been made.
	operators map[operatorKey]forward
	// outputs holds what use says of the length of each external model's result.
	outputs []outputUse
	// calls holds the calls of external models in an unrolled graph.
	calls *callSet
	// unknowns holds the node that formulas see for each scalar of an unrolled graph.
	unknowns []formula.Node
	// atoms holds the points of each scalar that has a spike.
	atoms [][]float64
	// formula is the entry that is being lowered.
	formula Formula
	// defined caches the definitions; open names those that are being lowered.
	defined []*value
	open    []string
}

// fail stops with a fault in the current formula.
func (c *compiler) fail(remedy, cause string, args ...any) {
	throw(c.formula.Place.Errorf(cause, args...).Fix("%s", remedy))
}

func (c *compiler) show(e syntax.Expr) string { return c.formula.Show(e) }

// lower returns the meaning of e, which may be a statistic such as E[x].
func (c *compiler) lower(e syntax.Expr) *value {
	switch e := e.(type) {
	case *syntax.Number:
		return number(e.Value)
	case *syntax.Name:
		return c.name(e)
	case *syntax.Unary:
		if e.Op == syntax.Not {
			return c.rowwise(Event, []*value{c.event(e.X)},
				func(x []float64) float64 { return 1 - x[0] },
				func(x []formula.Node) formula.Node { return c.g.Not(x[0]) })
		}
		return c.negate(e, c.lower(e.X))
	case *syntax.Binary:
		if e.Op == syntax.Given {
			c.fail("write E[f given event] or P[event given event]", "%s is a condition outside E[...] and P[...]", c.show(e))
		}
		if e.Op == syntax.And || e.Op == syntax.Or {
			return c.binary(e.Op, c.event(e.X), c.event(e.Y))
		}
		x, y := c.lower(e.X), c.lower(e.Y)
		if x.kind.isStatistic() || y.kind.isStatistic() {
			return c.combineMeans(e, x, y)
		}
		return c.binary(e.Op, x, y)
	case *syntax.Chain:
		return c.chain(e)
	case *syntax.Call:
		return c.call(e)
	case *syntax.Index:
		return c.index(e)
	case *syntax.Slice:
		return c.section(e, c.column(e.X), &syntax.Slice{Span: e.Span, From: e.From, To: e.To}, nil)
	case *syntax.Section:
		return c.cells(e)
	}
	return c.list(e.(*syntax.List))
}

// plain lowers e where a statistic makes no sense.
func (c *compiler) plain(e syntax.Expr) *value {
	v := c.lower(e)
	if v.kind.isStatistic() {
		c.fail("use E[...] and P[...] only in sums and multiples, at the top of a constraint or a quantity; for a variance write Var[x]",
			"%s cannot be used inside another formula", c.show(e))
	}
	return v
}

// event lowers e where something true or false is needed.
func (c *compiler) event(e syntax.Expr) *value { return c.asEvent(e, c.plain(e)) }

// asEvent checks that v, the value of e, is true or false. A data column of 0s
// and 1s will do.
func (c *compiler) asEvent(e syntax.Expr, v *value) *value {
	flags := v.rows > 0 && v.known() && !slices.ContainsFunc(v.numbers, func(x float64) bool { return x != 0 && x != 1 })
	if v.kind != Event && !flags {
		c.fail("compare it with something, as in "+c.show(e)+" > 0", "%s is a number, not an event", c.show(e))
	}
	return v
}

func (c *compiler) name(e *syntax.Name) *value {
	s, declared := c.symbols[e.Name]
	if !declared {
		headings := c.lookUp(e.Name)
		if len(headings) == 0 {
			constant, ok := syntax.Constants[e.Name]
			if !ok {
				c.fail(c.nameRemedy(e.Name), "unknown name %s", c.show(e))
			}
			return number(constant)
		}
		if s = headings[0]; len(headings) > 1 {
			c.fail("write it as in the header", "%s could be the column %s or %s", c.show(e), c.Study.Data[s.index].Name, c.Study.Data[headings[1].index].Name)
		}
	}
	switch i := s.index; s.kind {
	case unknownSymbol:
		return c.unknown(i)
	case sweptSymbol:
		return number(c.swept[i])
	case defineSymbol:
		return c.definition(i)
	}
	d := &c.Study.Data[s.index]
	if d.Fault != nil {
		throw(d.Fault)
	}
	if d.Scalar {
		return number(d.Values[0])
	}
	return &value{kind: Number, rows: len(d.Values), width: d.Columns, label: d.Name, numbers: d.Values, datum: d}
}

// unknown returns the value of one of the study's unknowns. A vector is a column.
func (c *compiler) unknown(i int) *value {
	u := c.Study.Unknowns[i]
	v := &value{kind: Number, rows: u.Size, width: u.Columns, label: u.Name}
	switch {
	case c.arrays != nil:
		v.node = c.g.Var(i)
	case u.Size == 0:
		v.node = c.unknowns[c.first[i]]
	default:
		v.element, v.choice = func(row int) formula.Node { return c.unknowns[c.first[i]+row] }, ordinals(u.Size)
	}
	return v
}

func (c *compiler) nameRemedy(name string) string {
	if _, ok := functions[name]; ok {
		return "write " + name + "(...) with its argument in brackets"
	}
	if _, isModel := c.models[name]; isModel {
		return "call the model, as in " + name + "(" + c.Study.Unknowns[0].Name + ")"
	}
	if name == "e" {
		return "write exp(x) for e^x"
	}
	names := slices.Sorted(maps.Keys(c.symbols))
	if nearest, ok := suggest.Nearest(name, names); ok {
		return "did you mean " + nearest + "?"
	}
	return "add it to unknowns, data or define, which now hold " + suggest.List(names)
}

func (c *compiler) definition(i int) *value {
	if c.defined[i] != nil {
		return c.defined[i]
	}
	f, outer := c.defines[i], c.formula
	c.formula = f
	if at := slices.Index(c.open, f.Name); at >= 0 {
		c.fail("define one of these without the others", "%s is defined in terms of itself (%s)", f.Name, circle(c.open[at:]))
	}
	c.open = append(c.open, f.Name)
	v := *c.lower(f.Expr)
	v.label = f.Name
	c.formula, c.open, c.defined[i] = outer, c.open[:len(c.open)-1], &v
	return &v
}

func (c *compiler) negate(e syntax.Expr, x *value) *value {
	if x.kind.isStatistic() {
		c.needMean(e, x)
		return c.built(Mean, []*value{x}, func(x []formula.Node) formula.Node { return c.g.Neg(x[0]) })
	}
	v := c.rowwise(Number, []*value{x},
		func(x []float64) float64 { return 0 - x[0] },
		func(x []formula.Node) formula.Node { return c.g.Neg(x[0]) })
	v.op = syntax.Sub
	return v
}

func (c *compiler) chain(e *syntax.Chain) *value {
	var all *value
	x := c.plain(e.Terms[0])
	for i, op := range e.Ops {
		y := c.plain(e.Terms[i+1])
		if link := c.binary(op, x, y); all == nil {
			all = link
		} else {
			all = c.binary(syntax.And, all, link)
		}
		x = y
	}
	return all
}

var relations = map[syntax.Op]formula.Relation{
	syntax.Less: formula.Less, syntax.LessEqual: formula.LessOrEqual,
	syntax.Greater: formula.Greater, syntax.GreaterEqual: formula.GreaterOrEqual,
	syntax.Equal: formula.Equal, syntax.NotEqual: formula.NotEqual,
}

func (c *compiler) binary(op syntax.Op, x, y *value) *value {
	kind := Event
	if strings.Contains("+-*/^", string(op)) {
		kind = Number
	}
	v := c.rowwise(kind, []*value{x, y},
		func(x []float64) float64 { return op.Apply(x[0], x[1]) },
		func(x []formula.Node) formula.Node { return c.operate(op, x[0], x[1]) })
	v.op = op
	return v
}

func (c *compiler) operate(op syntax.Op, x, y formula.Node) formula.Node {
	switch op {
	case syntax.Add:
		return c.g.Add(x, y)
	case syntax.Sub:
		return c.g.Sub(x, y)
	case syntax.Mul:
		return c.g.Mul(x, y)
	case syntax.Div:
		return c.g.Div(x, y)
	case syntax.Pow:
		return c.power(x, y)
	case syntax.And:
		return c.g.And(x, y)
	case syntax.Or:
		return c.g.Or(x, y)
	}
	return c.g.Compare(relations[op], x, y)
}
