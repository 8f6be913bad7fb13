package fit

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
)

// A view shows a model in the unknowns that are fitted. The others, such as those that
// only the prior mentions, are set aside and take no part in a penalty, a rank or a range.
type view struct {
	evaluator *model.Evaluator
	// blocks holds the fitted unknowns, with offsets among themselves, and all their indices in the model.
	blocks []model.Block
	all    []int
	dim    int
	// aside names the other unknowns. If there are any, place gives each fitted element's
	// index in whole, which is a point of the model.
	aside       []string
	place       []int
	whole, grad []float64
}

func newView(j *model.Joint, evaluator *model.Evaluator, fitted func(block int) bool) *view {
	v := &view{evaluator: evaluator, blocks: j.Blocks, all: make([]int, 0, len(j.Blocks)), dim: j.Dim}
	for k := range j.Blocks {
		if fitted(k) {
			v.all = append(v.all, k)
		} else {
			v.aside = append(v.aside, j.Blocks[k].Name)
		}
	}
	if v.aside == nil {
		return v
	}
	v.blocks, v.dim = nil, 0
	for _, k := range v.all {
		b := j.Blocks[k]
		b.Offset, v.dim = v.dim, v.dim+b.Len
		v.blocks = append(v.blocks, b)
	}
	v.grad = make([]float64, j.Dim)
	for k, b := range j.Blocks {
		for i := range b.Len {
			if v.whole = append(v.whole, min(max(1, b.Low), b.High)); slices.Contains(v.all, k) {
				v.place = append(v.place, b.Offset+i)
			}
		}
	}
	return v
}

// name returns that of element i.
func (v *view) name(i int) string {
	b := v.blocks[slices.IndexFunc(v.blocks, func(b model.Block) bool { return i < b.Offset+b.Len })]
	return b.ElementName(i - b.Offset)
}

// knows reports whether a formula is free of the unknowns that are set aside.
func (v *view) knows(e *model.Expr) bool {
	return !slices.ContainsFunc(e.Blocks(), func(k int) bool { return !slices.Contains(v.all, k) })
}

// widen returns the model's point for x.
func (v *view) widen(x []float64) []float64 {
	if v.aside == nil {
		return x
	}
	for i, k := range v.place {
		v.whole[k] = x[i]
	}
	return v.whole
}

// narrow sets dst to the fitted elements of a vector of the model, and returns it.
func (v *view) narrow(dst, whole []float64) []float64 {
	if v.aside == nil {
		copy(dst, whole)
	}
	for i, k := range v.place {
		dst[i] = whole[k]
	}
	return dst
}

// expand gives a result a NaN for each element that is set aside.
func (v *view) expand(r *Result) {
	n := len(v.whole)
	spaced := func(x []float64) []float64 {
		whole := slices.Repeat([]float64{math.NaN()}, n)
		for i, k := range v.place {
			whole[k] = x[i]
		}
		return whole
	}
	if r.Estimate = spaced(r.Estimate); r.StdError != nil {
		r.StdError = spaced(r.StdError)
	}
	if fitted := r.Covariance; fitted != nil && n <= mostCovariance {
		r.Covariance = slices.Repeat([]float64{math.NaN()}, n*n)
		for i, k := range v.place {
			copy(r.Covariance[k*n:], spaced(fitted[i*v.dim:]))
		}
	} else {
		r.Covariance = nil
	}
}

// The remaining methods stand for those of [model.Evaluator].

func (v *view) valueOf(e *model.Expr, x []float64) []float64 { return v.evaluator.Value(e, v.widen(x)) }
func (v *view) supported(x []float64) bool                   { return v.evaluator.Supported(v.widen(x)) }

func (v *view) affineOf(e *model.Expr, x []float64) (operator.Linear, []float64) {
	return v.evaluator.Affine(e, v.all, v.widen(x))
}

func (v *view) operatorOf(e *model.Expr, x []float64) operator.Linear {
	return v.evaluator.Operator(e, v.all, slices.Clone(v.widen(x)))
}

func (v *view) logOf(e *model.Expr, x, grad []float64) float64 {
	if v.aside == nil || grad == nil {
		return v.evaluator.Log(e, v.widen(x), grad)
	}
	defer v.narrow(grad, v.grad)
	return v.evaluator.Log(e, v.widen(x), v.grad)
}

func (v *view) pullOf(e *model.Expr, x, weights, grad []float64) {
	if v.aside == nil {
		v.evaluator.Pull(e, x, weights, grad)
		return
	}
	v.evaluator.Pull(e, v.widen(x), weights, v.grad)
	v.narrow(grad, v.grad)
}

func (v *view) jacobianOf(e *model.Expr, x []float64, dst *mat.Dense) []float64 {
	if v.aside == nil {
		return v.evaluator.JacobianT(e, x, dst)
	}
	dst.Copy(operator.View(v.operatorOf(e, x)).T())
	return v.valueOf(e, x)
}

func (v *view) hessianOf(e *model.Expr, x []float64, dst *mat.SymDense) {
	if v.aside == nil {
		v.evaluator.Hessian(e, x, dst)
		return
	}
	whole := mat.NewSymDense(len(v.whole), nil)
	v.evaluator.Hessian(e, v.widen(x), whole)
	dst.SubsetSym(whole, v.place)
}

// drawBlock reports whether it could draw block k of the view from its prior.
func (v *view) drawBlock(rng *rand.Rand, k int, x []float64) bool {
	whole := v.widen(x)
	defer v.narrow(x, whole)
	return v.evaluator.DrawBlock(rng, v.all[k], whole) == nil
}
