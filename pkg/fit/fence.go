package fit

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/minimise"
)

// mostFenced limits the rows of a fence times the unknowns, and mostExtra those beyond the first row
// of each margin. A long margin, such as diff(u), has a program that is much quicker than its dense rows.
const mostFenced, mostExtra = 1e6, 1e4

// A fence is a list of affine constraints. One program gives all their values and one matrix
// all their slopes, since compiling each apart would take longer than the fit.
type fence struct {
	*view
	// formula is the margins, and then the events.
	formula    *model.Expr
	slopes     *mat.Dense
	at, values []float64
}

// fences reports whether some supports can make a fence.
func (f *fitter) fences(supports []model.Support) bool {
	rows, margins := 0, 0
	for _, s := range supports {
		if len(s.Margins) == 0 {
			return false
		}
		margins += len(s.Margins)
		for _, m := range s.Margins {
			if rows += m.G.Len(); !m.G.Affine(f.all) {
				return false
			}
		}
	}
	return len(supports) > 1 && rows*f.dim <= mostFenced && (rows-margins)*f.dim <= mostExtra
}

// fence gives terms the maps of their margins, and returns the test that some events hold.
func (f *fitter) fence(terms []minimise.Term, margins, events []*model.Expr) func([]float64) bool {
	all := f.joint.Join(margins...)
	whole := &fence{view: f.view, formula: f.joint.Join(slices.Concat(margins, events)...), slopes: operator.View(f.operatorOf(all, make([]float64, f.dim)))}
	first := 0
	for i, margin := range margins {
		terms[i].Map, terms[i].Affine, first = &rail{whole, first, margin.Len()}, true, first+margin.Len()
	}
	return func(x []float64) bool { return allOnes(whole.value(x)[first:]) }
}

func (f *fence) value(x []float64) []float64 {
	if !slices.Equal(x, f.at) {
		f.at, f.values = append(f.at[:0], x...), f.valueOf(f.formula, x)
	}
	return f.values
}

// A rail is the [minimise.Map] of some rows of a fence.
type rail struct {
	*fence
	first, rows int
}

func (r *rail) Len() int { return r.rows }

func (r *rail) Value(x []float64) []float64 { return r.value(x)[r.first:][:r.rows] }

func (r *rail) Pull(_, weights, grad []float64) {
	operator.Dense{Matrix: r.slopes.Slice(r.first, r.first+r.rows, 0, r.dim).(*mat.Dense)}.Adjoint(grad, weights)
}

func (r *rail) Jacobian(x []float64, dst *mat.Dense) []float64 {
	raw := dst.RawMatrix()
	for i := range r.rows {
		for j, slope := range r.slopes.RawRowView(r.first + i) {
			raw.Data[j*raw.Stride+i] = slope
		}
	}
	return r.Value(x)
}
