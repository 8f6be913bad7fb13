package model

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
)

// A vector encloses a column of real numbers. One of length 1 stands for that
// number in every row.
type vector []interval.Interval

var ones = vector{interval.Point(1)}

func points(values []float64) vector {
	v := make(vector, len(values))
	for i, x := range values {
		v[i] = interval.Point(x)
	}
	return v
}

func logsOf(values []float64) vector {
	v := points(values)
	for i := range v {
		v[i] = v[i].Log()
	}
	return v
}

func (v vector) at(row int) interval.Interval { return v[min(row, len(v)-1)] }

func (v vector) log(row int) interval.Interval { return v.at(row).Log() }

func (v vector) with(w vector, op func(x, y interval.Interval) interval.Interval) vector {
	result := make(vector, max(len(v), len(w)))
	for i := range result {
		result[i] = op(v.at(i), w.at(i))
	}
	return result
}

func (v vector) over(w vector) vector { return v.with(w, interval.Interval.Div) }

func (v vector) finite() bool {
	return !slices.ContainsFunc(v, func(x interval.Interval) bool { return !(x.Mag() < math.Inf(1)) })
}

// A linearForm is a column written as a sum of data columns, each times a
// scalar node. It is nil for a column that has no short form of that kind.
type linearForm []linearTerm

type linearTerm struct {
	node  formula.Node
	coefs vector
}

// mostLinearTerms limits a linear form, whose reduction costs its square for each row.
const mostLinearTerms = 32

func (f linearForm) each(change func(vector) vector) linearForm {
	changed := slices.Clone(f)
	for i := range changed {
		changed[i].coefs = change(changed[i].coefs)
	}
	return changed
}

// plus adds a term to f, which it may overwrite.
func (f linearForm) plus(t linearTerm) linearForm {
	i := slices.IndexFunc(f, func(u linearTerm) bool { return u.node == t.node })
	if i < 0 {
		return append(f, t)
	}
	f[i].coefs = f[i].coefs.with(t.coefs, interval.Interval.Add)
	return f
}

// linearForms finds the linear forms of values, each once.
type linearForms struct {
	*compiler
	done map[*value]linearForm
}

func (l linearForms) of(v *value) linearForm {
	f, ok := l.done[v]
	if !ok {
		f = l.find(v)
		if len(f) > mostLinearTerms || slices.ContainsFunc(f, func(t linearTerm) bool { return !t.coefs.finite() }) {
			f = nil
		}
		l.done[v] = f
	}
	return f
}

func (l linearForms) find(v *value) linearForm {
	switch {
	case v.known():
		return linearForm{{l.g.Const(1), points(v.numbers)}}
	case v.rows == 0:
		return linearForm{{v.node, ones}}
	case v.mapped != nil:
		return l.ofMatrix(v.mapped)
	case v.op != syntax.Add && v.op != syntax.Sub && v.op != syntax.Mul && v.op != syntax.Div:
		return nil
	}
	x, y := l.of(v.operands[0]), l.of(v.operands[len(v.operands)-1])
	if x == nil || y == nil {
		return nil
	}
	var f linearForm
	switch v.op {
	case syntax.Sub:
		y = y.each(func(coefs vector) vector { return vector{{}}.with(coefs, interval.Interval.Sub) })
		if len(v.operands) == 1 {
			return y
		}
		fallthrough
	case syntax.Add:
		for _, t := range slices.Concat(x, y) {
			f = f.plus(t)
		}
	case syntax.Div:
		if len(y) > 1 {
			return nil
		}
		for _, t := range x {
			f = f.plus(linearTerm{l.g.Div(t.node, y[0].node), t.coefs.over(y[0].coefs)})
		}
	default:
		if len(x)*len(y) > mostLinearTerms {
			return nil
		}
		for _, t := range x {
			for _, u := range y {
				f = f.plus(linearTerm{l.g.Mul(t.node, u.node), t.coefs.with(u.coefs, interval.Interval.Mul)})
			}
		}
	}
	return f
}

// ofMatrix returns the form of a narrow matrix times a vector.
func (l linearForms) ofMatrix(m *mapping) (f linearForm) {
	dense, ok := m.Linear.(operator.Dense)
	if _, columns := m.Dims(); ok && m.of.rows > 0 && columns <= mostLinearTerms {
		for k := range columns {
			f = f.plus(linearTerm{l.at(l.gather("", m.of, []int{k}), 0), points(mat.Col(nil, k, dense.Matrix))})
		}
	}
	return f
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
