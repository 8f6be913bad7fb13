package model

import (
	"cmp"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// vectorFamilies holds the distributions of a whole vector or image.
var vectorFamilies = map[string]*family{
	"mvnormal": {parameters: []parameter{{"mean", reals}, {"covariance", reals}}},
	"gmrf":     {parameters: []parameter{{"precision", positives}}},
	"matern":   {parameters: []parameter{{"sd", positives}, {"length", positives}, {"nu", positives}}},
	"lmrf":     {parameters: []parameter{{"scale", positives}}},
	"besov":    {parameters: []parameter{{"smoothness", reals}, {"scale", positives}}},
}

// A vectorLaw is a distribution of one of those families, as written.
type vectorLaw struct {
	*law
	mean *value
	// Either field is set or, for mvnormal, the covariance is args[1] times matrix.
	field      field.Prior
	matrix     *value
	covariance *field.Dense
}

// vectorCall returns e if it calls one of the vector families.
func (c *compiler) vectorCall(e syntax.Expr) (*syntax.Call, bool) {
	call, ok := e.(*syntax.Call)
	return call, ok && vectorFamilies[strings.ToLower(call.Name)] != nil && !c.Callable(call.Name)
}

// vectorLaw lowers the distribution e of a variable, or returns nil if it is not of a
// vector family. A variable that is nil takes its length from the covariance.
func (c *compiler) vectorLaw(e syntax.Expr, of *value) *vectorLaw {
	if sum, ok := e.(*syntax.Binary); ok && (sum.Op == syntax.Add || sum.Op == syntax.Sub) {
		// The families are symmetric about their means, so m - gmrf(d) is m + gmrf(d).
		if l := c.vectorLaw(sum.Y, of); l != nil {
			return c.shifted(l, of, c.binary(sum.Op, c.plain(sum.X), l.mean))
		}
		if l := c.vectorLaw(sum.X, of); l != nil {
			return c.shifted(l, of, c.binary(sum.Op, l.mean, c.plain(sum.Y)))
		}
	}
	call, ok := c.vectorCall(e)
	if !ok {
		return nil
	}
	name := strings.ToLower(call.Name)
	d := &density{compiler: c, family: vectorFamilies[name], name: name}
	l := &vectorLaw{law: &law{density: d, call: call, args: d.arguments(call)}, mean: number(0)}
	if name == "mvnormal" {
		l.readCovariance(of)
		return c.shifted(l, of, l.args[0])
	}
	if of == nil || of.known() {
		c.fail("use mvnormal(mean, covariance) for correlated noise", "%s can only be a prior", name)
	}
	if of.rows == 0 {
		c.fail("give it a size, or a distribution such as normal(0, 1)", "%s is the prior of a vector or an image, but %s is one number", name, of.label)
	}
	for i, arg := range l.args {
		c.scalar(call.Args[i], arg)
	}
	switch grid := (field.Grid{Size: of.rows, Columns: of.width}); name {
	case "gmrf":
		l.field = field.GMRF(grid)
	case "matern":
		l.field = field.Matern(grid)
	case "lmrf":
		l.field = field.LMRF(grid)
	default:
		l.field = field.Besov(grid)
	}
	return l
}

// shifted gives a law its mean.
func (c *compiler) shifted(l *vectorLaw, of, mean *value) *vectorLaw {
	if of == nil {
		of = &value{rows: l.matrix.width, label: "a row of " + l.matrix.label}
	}
	if c.commonShape([]*value{of, mean}); of.rows == 0 && mean.rows > 1 {
		c.scalar(l.call, mean)
	}
	if l.mean = mean; l.matrix != nil {
		l.args[0] = mean
	}
	return l
}

// readCovariance splits the covariance of mvnormal into a scalar and a matrix, which it factors.
func (l *vectorLaw) readCovariance(of *value) {
	e := l.call.Args[1]
	scale, matrix := l.scaled(l.args[1])
	switch {
	case matrix == nil:
		l.fail("write a matrix of data, or a formula times one, as in s^2*Q", "the covariance %s is not a multiple of a fixed matrix", l.show(e))
	case matrix.width == 0:
		l.fail("give a list of rows, or write normal(mean, sd) for independent values", "the covariance %s has %s, and is not a matrix", l.show(e), matrix.shapeText())
	case matrix.rows != matrix.width*matrix.width:
		l.fail("give it as many rows as columns", "the covariance %s has %s", l.show(e), matrix.shapeText())
	case of != nil && matrix.width != max(of.rows, 1):
		l.fail("give the covariance a row and a column for each value", "the covariance %s has %s but %s has %s", l.show(e), matrix.shapeText(), cmp.Or(of.label, "the variable"), of.shapeText())
	}
	key := operatorKey{covariance: e}
	if l.operators[key].Linear == nil {
		covariance, err := field.NewDense(mat.NewDense(matrix.width, matrix.width, matrix.numbers))
		if err != nil {
			cause, remedy, _ := strings.Cut(err.Error(), "; ")
			l.fail(remedy, "in %s, %s", l.show(l.call), cause)
		}
		l.operators[key] = forward{Linear: whitener{covariance}}
	}
	l.args[1], l.matrix, l.covariance = scale, matrix, l.operators[key].Linear.(whitener).Dense
}

// scaled writes v as a scalar times known numbers, which are nil if it is not.
func (c *compiler) scaled(v *value) (scale, numbers *value) {
	switch {
	case v.known():
		return number(1), v
	case v.op != syntax.Mul && v.op != syntax.Div || v.rows == 0:
		return nil, nil
	}
	rest, by := v.operands[0], v.operands[1]
	if v.op == syntax.Mul && rest.rows == 0 {
		rest, by = by, rest
	}
	if scale, numbers = c.scaled(rest); numbers == nil || by.rows > 0 {
		return nil, nil
	}
	return c.binary(v.op, scale, by), numbers
}

// A whitener is the inverse of a covariance's Cholesky factor.
type whitener struct{ *field.Dense }

func (w whitener) Dims() (rows, cols int) { return w.Size(), w.Size() }

func (w whitener) Apply(dst, x []float64) { w.Whiten(dst, x) }

func (w whitener) Adjoint(dst, y []float64) { w.WhitenAdjoint(dst, y) }

// logDensity returns the log-density at x, in array form.
func (l *vectorLaw) logDensity(x *value) *array.Node {
	c, offsets := l.compiler, l.binary(syntax.Sub, x, l.mean)
	if l.field != nil {
		f, args := &fieldDensity{prior: l.field, entry: c.formula.Entry}, []*array.Node{c.array(offsets)}
		for i, arg := range l.args {
			if args = append(args, c.array(arg)); !arg.known() {
				f.varying = i + 1
			}
		}
		return array.Call(f, 1, args...)
	}
	white := c.transform("", forward{Linear: whitener{l.covariance}}, offsets)
	d := &density{compiler: c, family: families["normal"], name: "mvnormal"}
	d.observe(sample{c: c, unknown: c.at(white, 0)}, []formula.Node{c.g.Const(0), c.at(c.apply(formula.Sqrt, l.args[1]), 0)})
	return array.Sub(c.sumRows(d.close(), white.rows), array.Const(l.covariance.LogDet()/2))
}

// A fieldDensity is the log-density of a field, given its offsets from the mean and
// then its parameters, or with gradient set the derivatives in all of those.
type fieldDensity struct {
	prior field.Prior
	entry study.Entry
	// varying counts the parameters up to the last that depends on an unknown.
	varying  int
	gradient bool
}

func (f *fieldDensity) Pull(args []*array.Node, weight *array.Node) *array.Node {
	if f.gradient {
		return nil
	}
	gradient := *f
	gradient.gradient = true
	return array.Mul(weight, array.Call(&gradient, args[0].Len()+len(args)-1, args...))
}

func (f *fieldDensity) Start(environment any) func(dst []float64, args [][]float64) {
	v := environment.(*Evaluator)
	var parameters []float64
	return func(dst []float64, args [][]float64) {
		parameters = parameters[:0]
		for _, arg := range args[1:] {
			parameters = append(parameters, arg[0])
		}
		var du, dparameters []float64
		if n := len(args[0]); f.gradient {
			du, dparameters = dst[:n], dst[n:n+f.varying]
			clear(dst[n:])
		}
		logDensity, err := f.prior.LogDensity(args[0], parameters, du, dparameters)
		if err != nil && v.err == nil {
			v.err = Placed(f.entry.Place, err)
		}
		switch {
		case err != nil || f.gradient && math.IsInf(logDensity, -1):
			fill(dst, math.NaN())
		case !f.gradient:
			dst[0] = logDensity
		}
	}
}
