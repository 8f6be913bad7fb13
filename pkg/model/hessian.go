package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula/array"
)

// Hessian overwrites dst, which is Dim by Dim, with the second derivatives of a scalar. They
// are exact for a formula, and differences of gradients through a field or an external model.
func (v *Evaluator) Hessian(e *Expr, x []float64, dst *mat.SymDense) {
	dim := v.joint.Dim
	gradient := cached(e, request{purpose: forCurvature}, func() *Expr {
		if g := array.Pull(e.node, array.Const(1), array.Span{Len: dim}); g != nil {
			return e.compiler.wrap(g)
		}
		return nil
	})
	dst.Zero()
	add := func(i int, column []float64) {
		for k, h := range column {
			if k != i {
				h /= 2
			}
			dst.SetSym(i, k, dst.At(i, k)+h)
		}
	}
	if m := v.hessianMachine(gradient); m != nil {
		columns := make([]float64, dim*dim)
		v.run(v.state(gradient), m, x, columns, nil)
		for i := range dim {
			add(i, columns[i*dim:][:dim])
		}
	} else if work := make([]float64, dim); gradient != nil && v.machine(v.state(gradient), forPush) != nil {
		for i := range work {
			work[i] = 1
			add(i, v.Push(gradient, x, work))
			work[i] = 0
		}
	} else {
		f := func(x []float64) []float64 {
			if !numeric.AllFinite(v.Pull(e, x, []float64{1}, work)) {
				fill(work, math.NaN())
			}
			return work
		}
		v.differences(e, e.blocks, x, slices.Clone(f(x)), f, add)
	}
}

// hessianMachine returns one that finds all the derivatives of a gradient in one pass, so that
// they share their costly functions. It is nil unless they are few, formulas, and of so many rows as to
// repay a program that is several times as long.
func (v *Evaluator) hessianMachine(gradient *Expr) *array.Machine {
	const few, costly = 12, 20_000
	if gradient == nil || v.joint.Dim > few || gradient.node.Cost() < costly {
		return nil
	}
	return v.machine(v.state(gradient), forEachPush)
}
