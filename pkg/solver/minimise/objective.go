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
	"github.com/bip/bip/pkg/solver/leastsq"
)

// An objective is a problem with each term replaced by a smooth penalty.
type objective struct {
	*Problem
	penalties []penalty
	// tolerance is the relative step at which L-BFGS has converged.
	tolerance float64

	// residuals and jacobian are those of Squares at the last value and the last model.
	residuals        []float64
	jacobian         *mat.Dense
	pull, slopes     []float64
	trial, trialGrad []float64
}

// A penalty stands in for a term.
type penalty struct {
	// Stiffness is that of the augmented Lagrangian.
	Stiffness   float64
	Multipliers []float64
	// Barrier, if positive, is the weight of a logarithmic barrier that serves in its place.
	Barrier float64
}

// at returns the penalty on value t of row i, and its first two derivatives.
func (p *penalty) at(kind Kind, i int, t float64) (value, slope, curvature float64) {
	if p.Barrier > 0 {
		return -p.Barrier * math.Log(-t), -p.Barrier / t, p.Barrier / (t * t)
	}
	old := p.Multipliers[i]
	slope, curvature = old+p.Stiffness*t, p.Stiffness
	switch {
	case kind == AtMostZero && slope < 0:
		slope, curvature = 0, 0
	case kind == Absolute && math.Abs(slope) > 1:
		// A trace of curvature keeps Newton's step finite where no row is at its kink.
		slope, curvature = math.Copysign(1, slope), 1e-7*p.Stiffness/math.Abs(slope)
	}
	return slope*t - (slope-old)*(slope-old)/(2*p.Stiffness), slope, curvature
}

// value is +Inf where the objective is undefined. It sets grad unless that is nil.
func (o *objective) value(x, grad []float64) (value float64) {
	if o.Wall != nil && !o.Wall(x) {
		return math.Inf(1)
	}
	if o.Squares != nil {
		o.residuals = o.Squares.Value(x)
		if value = kernels.Dot(o.residuals, o.residuals) / 2; grad != nil {
			o.Squares.Pull(x, o.residuals, grad)
		}
	} else {
		value = o.Smooth.Value(x, grad)
	}
	for k := range o.penalties {
		term, p := o.Terms[k], &o.penalties[k]
		o.slopes = append(o.slopes[:0], term.Value(x)...)
		for i, t := range o.slopes {
			v, slope, _ := p.at(term.Kind, i, t)
			value, o.slopes[i] = value+v, slope
		}
		if grad != nil {
			o.pull = slices.Grow(o.pull[:0], len(x))[:len(x)]
			term.Pull(x, o.slopes, o.pull)
			floats.Add(grad, o.pull)
		}
	}
	if math.IsNaN(value) {
		return math.Inf(1)
	}
	return value
}

// unit is the size of a change of the objective that would plainly matter, near a value.
func (o *objective) unit(value float64) float64 {
	if o.Squares != nil {
		return math.Abs(value)
	}
	return 1
}

// transposed returns a map's value and transposed Jacobian, without the rows of fixed unknowns.
func (p *Problem) transposed(m Map, x []float64, dst *mat.Dense) ([]float64, *mat.Dense) {
	if dst == nil {
		dst = mat.NewDense(len(x), m.Len(), nil)
	}
	value := m.Jacobian(x, dst)
	for j := range x {
		if p.Low[j] == p.High[j] {
			clear(dst.RawRowView(j))
		}
	}
	return value, dst
}

// model returns a convex quadratic model: a step p lowers the objective by about half the
// system's gain at −p. It is nil where the derivatives are not finite.
func (o *objective) model(x []float64, c *curvature) (s *leastsq.System) {
	if o.Squares != nil {
		s = o.gaussNewton(x)
	} else {
		s = o.newton(x, c)
	}
	if s == nil || !finite(floats.Sum(s.C)+mat.Sum(s.R)) {
		return nil
	}
	s.Tolerance = max(s.Tolerance, o.Accuracy)
	return s
}

// linearised returns the penalty of term k as rows of least squares, transposed, and its slopes.
func (o *objective) linearised(k int, x []float64) (rows *mat.Dense, residuals, slopes []float64) {
	term := o.Terms[k]
	values, rows := o.transposed(term, x, nil)
	residuals, slopes = make([]float64, len(values)), make([]float64, len(values))
	weights := make([]float64, len(values))
	for i, t := range values {
		var curvature float64
		if _, slopes[i], curvature = o.penalties[k].at(term.Kind, i, t); curvature > 0 {
			weights[i] = math.Sqrt(curvature)
			residuals[i] = slopes[i] / weights[i]
		}
	}
	for j := range x {
		floats.Mul(rows.RawRowView(j), weights)
	}
	return rows, residuals, slopes
}

func (o *objective) gaussNewton(x []float64) *leastsq.System {
	var r []float64
	r, o.jacobian = o.transposed(o.Squares, x, o.jacobian)
	s := leastsq.Reduce(o.jacobian.T(), r)
	for k := range o.penalties {
		rows, residuals, slopes := o.linearised(k, x)
		if s = s.With(rows.T(), residuals); !o.Terms[k].Affine {
			bend := mat.NewSymDense(len(x), nil)
			o.AddCurvature(bend, o.Terms[k], x, slopes)
			root, _ := spectralRoot(bend, func(value float64) float64 { return max(value, 0) })
			if root == nil {
				return nil
			}
			s = s.With(root, nil)
		}
	}
	return s
}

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
			if grad[i] = 0; finite(diagonal) {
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
		s := leastsq.Reduce(root, c)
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
