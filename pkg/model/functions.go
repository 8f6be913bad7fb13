package model

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
)

// functions holds the built-in functions of one number.
var functions = map[string]formula.Func{
	"abs": formula.Abs, "sqrt": formula.Sqrt, "exp": formula.Exp,
	"log": formula.Log, "ln": formula.Log, "log1p": formula.Log1p, "log10": formula.Log10,
	"sin": formula.Sin, "cos": formula.Cos, "tan": formula.Tan, "atan": formula.Atan,
	"sinh": formula.Sinh, "cosh": formula.Cosh, "tanh": formula.Tanh,
	"erf": formula.Erf, "lgamma": formula.Lgamma, "logistic": formula.Logistic,
}

// otherFunctions holds the rest, each with the way that it is called.
var otherFunctions = map[string]string{
	"min": "min(a, b)", "max": "max(a, b)", "where": "where(test, a, b)",
	"sum": "sum(column)", "mean": "mean(column)", "len": "len(column)", "dot": "dot(column, column)",
	"cumsum": "cumsum(column)", "diff": "diff(column)", "quantile": "quantile(f, level)",
}

// IsFunction reports whether formulas can call name.
func IsFunction(name string) bool {
	_, ok := functions[name]
	return ok || otherFunctions[name] != ""
}

// Callable reports whether name is a built-in function or one of the study's models.
func (p *Parsed) Callable(name string) bool {
	_, isModel := p.models[name]
	return isModel || IsFunction(name)
}

func (c *compiler) call(e *syntax.Call) *value {
	if i, isModel := c.models[e.Name]; isModel {
		return c.callModel(e, i)
	}
	if fn, ok := functions[e.Name]; ok {
		c.needArguments(e, e.Name+"(x)")
		return c.apply(fn, c.plain(e.Args[0]))
	}
	usage, ok := otherFunctions[e.Name]
	if !ok {
		c.refuseCall(e)
	}
	if e.Name == "min" || e.Name == "max" {
		return c.extreme(e)
	}
	c.needArguments(e, usage)
	if e.Name == "quantile" {
		return c.quantile(e)
	}
	if e.Name == "where" {
		return c.where(c.event(e.Args[0]), c.plain(e.Args[1]), c.plain(e.Args[2]))
	}
	column := c.column(e.Args[0])
	switch e.Name {
	case "len":
		return number(float64(column.rows))
	case "dot":
		return c.dot(e, column, c.column(e.Args[1]))
	case "cumsum", "diff":
		return c.running(e, column)
	case "mean":
		return c.binary(syntax.Div, c.sum(column), number(float64(column.rows)))
	}
	return c.sum(column)
}

func (c *compiler) needArguments(e *syntax.Call, usage string) {
	if len(e.Args) != 1+strings.Count(usage, ",") {
		c.fail("write "+usage, "%s has the wrong number of arguments", c.show(e))
	}
}

func (c *compiler) refuseCall(e *syntax.Call) {
	_, isStatistic := statistics[e.Name]
	_, isDistribution := families[e.Name]
	switch {
	case isStatistic:
		c.fail("write "+e.Name+"[...]", "%s takes square brackets", e.Name)
	case c.lookUp(e.Name) != nil:
		c.fail("to multiply, write "+e.Name+"*(...)", "%s is not a function", e.Name)
	case isDistribution || slices.Contains(compounds, e.Name) || vectorFamilies[e.Name] != nil:
		c.fail("use it under prior, or after ~ in the likelihood", "%s is a distribution, not a function", e.Name)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(otherFunctions))
	names = slices.AppendSeq(names, maps.Keys(c.models))
	slices.Sort(names)
	c.fail(suggest.Remedy(e.Name, "functions", names), "unknown function %s", suggest.Excerpt(e.Name))
}

func (c *compiler) apply(fn formula.Func, x *value) *value {
	var compute func([]float64) float64
	if x.known() { // data go through the same kernels as the unknowns do
		g := formula.NewGraph([]formula.Variable{{Range: interval.Entire()}})
		evaluator := g.Tape(g.Apply(fn, g.Var(0))).Evaluator()
		compute = func(x []float64) float64 { return evaluator.At(x)[0] }
	}
	return c.rowwise(Number, []*value{x}, compute, func(x []formula.Node) formula.Node { return c.g.Apply(fn, x[0]) })
}

func (c *compiler) where(test, yes, no *value) *value {
	kind := Number
	if yes.kind == Event && no.kind == Event {
		kind = Event
	}
	v := c.rowwise(kind, []*value{test, yes, no},
		func(x []float64) float64 { return formula.OpWhere.Of(x[1], x[2], x[0]) },
		func(x []formula.Node) formula.Node { return c.g.Where(x[0], x[1], x[2]) })
	v.chooses = true
	return v
}

// extreme lowers min or max: of one column's rows, or else of its arguments row by row.
func (c *compiler) extreme(e *syntax.Call) *value {
	r := minimum
	if e.Name == "max" {
		r = maximum
	}
	if len(e.Args) == 0 {
		c.needArguments(e, otherFunctions[e.Name])
	}
	if len(e.Args) == 1 {
		return c.reduce(Number, c.column(e.Args[0]), r)
	}
	v := c.plain(e.Args[0])
	for _, arg := range e.Args[1:] {
		v = c.rowwise(Number, []*value{v, c.plain(arg)},
			func(x []float64) float64 { return r.compute(x[0], x[1]) },
			func(x []formula.Node) formula.Node { return r.build(c.g, x[0], x[1]) })
	}
	return v
}

func (c *compiler) sum(column *value) *value { return c.reduce(Number, column, addition) }

// A reduction combines the rows of a column: as numbers, as nodes, or in array form.
type reduction struct {
	compute func(x, y float64) float64
	build   func(g *formula.Graph, x, y formula.Node) formula.Node
	whole   func(*array.Node) *array.Node
}

var (
	addition    = &reduction{syntax.Add.Apply, (*formula.Graph).Add, array.Sum}
	minimum     = &reduction{math.Min, (*formula.Graph).Min, array.Least}
	maximum     = &reduction{math.Max, (*formula.Graph).Max, array.Greatest}
	conjunction = &reduction{syntax.And.Apply, (*formula.Graph).And, array.Least}
)

// reduce combines the rows of a column from first to last.
func (c *compiler) reduce(kind Kind, column *value, r *reduction) *value {
	if column.known() {
		result := column.numbers[0]
		for _, x := range column.numbers[1:] {
			result = r.compute(result, x)
		}
		return &value{kind: kind, numbers: []float64{result}}
	}
	if c.arrays != nil {
		within := c.g.Range(column.node)
		if r == addition {
			within = within.Scale(float64(column.rows))
		}
		return &value{kind: kind, node: c.input(r.whole(c.array(column)), within, column)}
	}
	c.checkUnrolled(column.rows)
	result := c.at(column, 0)
	for row := 1; row < column.rows; row++ {
		result = r.build(c.g, result, c.at(column, row))
	}
	return &value{kind: kind, node: result}
}
