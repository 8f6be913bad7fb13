package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// curvature is a Hessian with the point and the gradient that it belongs to.
type curvature struct {
	X, Grad, Hessian []float64
	// Carry asks for the next one by the BFGS update, which costs no evaluation, and Carried
	// reports that this one came so.
	Carry, Carried bool
}

// move brings the Hessian to x.
func (c *curvature) move(f Function, x, grad []float64) *mat.SymDense {
	n := len(x)
	h := mat.NewSymDense(n, c.Hessian)
	if c.Carried = false; c.Carry {
		step, change := mat.NewVecDense(n, floats.SubTo(c.X, x, c.X)), mat.NewVecDense(n, floats.SubTo(c.Grad, grad, c.Grad))
		var image mat.VecDense
		image.MulVec(h, step)
		if actual, assumed := mat.Dot(step, change), mat.Dot(step, &image); actual > 0 && assumed > 0 {
			h.SymRankOne(h, -1/assumed, &image)
			h.SymRankOne(h, 1/actual, change)
			c.Carried = true
		}
	}
	if !c.Carried {
		f.Hessian(x, h)
	}
	c.X, c.Grad, c.Hessian, c.Carry = append(c.X[:0], x...), append(c.Grad[:0], grad...), h.RawSymmetric().Data, false
	return mat.NewSymDense(n, slices.Clone(c.Hessian))
}

// gradient returns that at x. It is free if x was the last trial.
func (o *objective) gradient(x []float64) []float64 {
	if !slices.Equal(x, o.trial) {
		o.tryValue(x)
	}
	return slices.Clone(o.trialGrad)
}

// tryValue is value at a point that is likely to be the next, so that Newton's method will want its gradient.
func (o *objective) tryValue(x []float64) float64 {
	if o.Squares != nil {
		return o.value(x, nil)
	}
	o.trial, o.trialGrad = append(o.trial[:0], x...), slices.Grow(o.trialGrad[:0], len(x))[:len(x)]
	return o.value(x, o.trialGrad)
}

func (o *objective) newton(x []float64, c *curvature) *leastsq.System {
	n, grad := len(x), o.gradient(x)
	h := c.move(o.Smooth, x, grad)
	for k := range o.penalties {
		rows, _, slopes := o.linearised(k, x)
		blas64.Syrk(blas.NoTrans, 1, rows.RawMatrix(), 1, h.RawSymmetric())
		o.AddCurvature(h, o.Terms[k], x, slopes)
	}
	// An unknown that its bound holds is cut loose, lest it make the rest look indefinite.
	for i, g := range grad {
		if o.held(x, i, g) {
			diagonal := math.Abs(h.At(i, i))
			for j := range n {
				h.SetSym(i, j, 0)
			}
			if grad[i] = 0; numeric.Finite(diagonal) {
				h.SetSym(i, i, diagonal)
			}
		}
	}
	return convex(h, grad)
}

// held reports whether element i is on a bound that the gradient g presses it against.
func (p *Problem) held(x []float64, i int, g float64) bool {
	return x[i] == p.Low[i] && (g > 0 || x[i] == p.High[i]) || x[i] == p.High[i] && g < 0
}

// AddCurvature adds the Hessian of weights·term to h, by differences of its gradient
// that stay in the ranges.
func (p *Problem) AddCurvature(h *mat.SymDense, term Term, x, weights []float64) {
	if term.Affine || floats.Norm(weights, 1) == 0 {
		return
	}
	at, here, there := slices.Clone(x), make([]float64, len(x)), make([]float64, len(x))
	term.Pull(x, weights, here)
	for j := range x {
		step := math.Sqrt(max(p.Accuracy, eps)) * max(math.Abs(x[j]), 1e-3)
		if at[j] = min(x[j]+step, p.High[j]); at[j] == x[j] {
			at[j] = max(x[j]-step, p.Low[j])
		}
		if at[j] != x[j] {
			term.Pull(at, weights, there)
			for i := range j + 1 {
				h.SetSym(i, j, h.At(i, j)+(there[i]-here[i])/(at[j]-x[j]))
			}
		}
		at[j] = x[j]
	}
}

// convex returns the Newton model of a Hessian and a gradient, with every curvature made
// positive. It overwrites h.
func convex(h *mat.SymDense, grad []float64) *leastsq.System {
	n := len(grad)
	scale := Equilibrate(h)
	c := floats.DivTo(make([]float64, n), grad, scale)
	factor := mat.NewSymDense(n, nil)
	factor.CopySym(h)
	var root *mat.Dense
	if t, ok := lapack64.Potrf(factor.RawSymmetric()); ok && leastPivot(t) > 1e-6 {
		root = mat.NewDense(n, n, t.Data)
		blas64.Trsv(blas.Trans, t, blas64.Vector{N: n, Inc: 1, Data: c})
	} else {
		const flat, kick = 1e-13, 1e-2
		var values []float64
		if root, values = spectralRoot(h, func(value float64) float64 { return max(math.Abs(value), flat) }); root == nil {
			return nil
		}
		scaled := slices.Clone(c)
		for i, value := range values {
			c[i] = kernels.Dot(root.RawRowView(i), scaled) / max(math.Abs(value), flat)
		}
		if values[0] < -1e-5 { // Leave a saddle even where the gradient is zero.
			c[0] = math.Copysign(max(math.Abs(c[0]), kick), c[0])
		}
		s := leastsq.ReduceQuickly(root, c)
		root, c = s.R, s.C
	}
	for i := range n {
		floats.Mul(root.RawRowView(i), scale)
	}
	return &leastsq.System{R: root, C: c, Tolerance: eps}
}

// Equilibrate scales h to ones on its diagonal, and returns the square roots that it divided by.
func Equilibrate(h *mat.SymDense) []float64 {
	raw := h.RawSymmetric()
	scale := make([]float64, raw.N)
	for i := range scale {
		if scale[i] = math.Sqrt(math.Abs(h.At(i, i))); scale[i] == 0 {
			scale[i] = 1
		}
	}
	for i, s := range scale {
		row := raw.Data[i*raw.Stride:][i:raw.N]
		floats.Div(row, scale[i:])
		floats.Scale(1/s, row)
	}
	return scale
}

func leastPivot(t blas64.Triangular) float64 {
	least := math.Inf(1)
	for i := range t.N {
		least = min(least, t.Data[i*t.Stride+i])
	}
	return least
}

// spectralRoot returns R, where RᵀR is h with its eigenvalues mended, and those before
// mending, rising. R is nil if h is not finite.
func spectralRoot(h *mat.SymDense, mend func(float64) float64) (*mat.Dense, []float64) {
	values, vectors, err := kernels.Eigen(h)
	if err != nil {
		return nil, nil
	}
	root := mat.DenseCopyOf(vectors.T())
	for i, value := range values {
		floats.Scale(math.Sqrt(mend(value)), root.RawRowView(i))
	}
	return root, values
}
