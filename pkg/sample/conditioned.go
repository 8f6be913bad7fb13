package sample

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
)

// conditioned is the link of a Gaussian field whose correlations are unknown, so
// that no basis is fixed. It does for the whole field what a [centring] does for
// each value, at the cost of a factorisation whenever the parameters change.
//
// With the prior's factor L, the field is its mean plus L y, and y is U⁻¹(z + shift)
// for UᵀU = I + Lᵀ Precision L.
type conditioned struct {
	// The data act as a normal observation of the field. Precision is a matrix, or nil before the first is learned.
	Precision, Pull []float64
	// The sums are over the Seen draws of a round. Each costs a gradient for every element, so most Calls are passed over.
	Calls, Seen                   int
	SumCurvature, SumSlope, SumOf []float64

	s *Space
	u *unknown
	// The rest is as of params.
	params    [3]float64
	factor    field.Factor
	upper     blas64.Triangular
	logVolume float64 // of U
	shift, y  []float64
	one       [1]float64
}

func newConditioned(s *Space, u *unknown) *conditioned {
	return &conditioned{s: s, u: u, shift: make([]float64, u.Len), y: make([]float64, u.Len)}
}

// place factors the covariance at the parents' values, and reports whether it could.
func (l *conditioned) place() bool {
	var params [3]float64
	for k, arg := range l.u.law.Args {
		params[k] = l.s.eval.Value(arg, l.s.x)[0]
	}
	if params == l.params && l.factor != nil {
		return true
	}
	l.params, l.factor = params, nil
	covariance, err := l.u.law.Field.(field.Gaussian).Covariance(l.params[:])
	if err != nil {
		return false
	}
	factor, err := covariance.Factor()
	if err != nil {
		l.s.fail(model.Placed(l.u.Prior.Entry.Place, err))
		return false
	}
	if n := l.u.Len; l.Precision != nil {
		var half, whole mat.Dense
		transposed := transposedRoot(factor)
		half.Mul(transposed, mat.NewDense(n, n, l.Precision))
		whole.Mul(&half, transposed.T())
		for i := range n {
			whole.Set(i, i, 1+whole.At(i, i))
		}
		var ok bool
		if l.upper, ok = lapack64.Potrf(mat.NewSymDense(n, whole.RawMatrix().Data).RawSymmetric()); !ok {
			return false
		}
		l.logVolume = 0
		for i := range n {
			l.logVolume += math.Log(whole.At(i, i))
		}
		factor.ColourAdjoint(l.shift, l.Pull)
		l.solve(blas.Trans, l.shift)
	}
	l.factor = factor
	return true
}

// solve divides v by U or its transpose.
func (l *conditioned) solve(transpose blas.Transpose, v []float64) {
	if l.Precision != nil {
		blas64.Trsv(transpose, l.upper, blas64.Vector{N: len(v), Inc: 1, Data: v})
	}
}

func (l *conditioned) forward(z []float64) (logJacobian, logPrior float64) {
	if !l.place() {
		return math.NaN(), 0
	}
	l.solve(blas.NoTrans, floats.AddTo(l.y, l.u.of(z), l.shift))
	l.factor.Colour(l.u.Of(l.s.x), l.y)
	l.s.addMean(l.u.law, l.u.Of(l.s.x), 1)
	if l.u.standard {
		logPrior = -kernels.Dot(l.y, l.y)/2 - float64(l.u.Len)*halfLog2Pi - l.factor.LogDet()/2
	}
	return l.factor.LogDet()/2 - l.logVolume, logPrior
}

func (l *conditioned) backward(grad []float64, own bool) {
	grad = l.u.of(grad)
	if l.factor.ColourAdjoint(grad, l.u.Of(l.s.adjoint)); own && l.u.standard {
		floats.Sub(grad, l.y)
	}
	l.solve(blas.Trans, grad)
	l.s.pullMean(l.u, l.one[:])
}

func (l *conditioned) inverse(z []float64) {
	if !l.place() {
		return
	}
	z = l.u.of(z)
	copy(l.y, l.u.Of(l.s.x))
	l.s.addMean(l.u.law, l.y, -1)
	if l.factor.Whiten(z, l.y); l.Precision != nil {
		blas64.Trmv(blas.NoTrans, l.upper, blas64.Vector{N: len(z), Inc: 1, Data: z})
		floats.Sub(z, l.shift)
	}
}

// observe measures the slope and the curvature of the log-likelihood, by differences.
func (l *conditioned) observe(z []float64, _ *rand.Rand) {
	s, n := l.s, l.u.Len
	if l.Calls++; l.Calls%10 != 0 || !s.joint.ExactGradients() {
		return
	}
	s.forward(z)
	x, here, there := l.u.Of(s.x), l.u.Of(s.adjoint), l.u.Of(s.spare)
	s.eval.Log(s.joint.LogLikelihood, s.x, s.adjoint)
	curvature, step := make([]float64, n*n), 1e-5*l.params[0]
	for i, value := range x {
		x[i] += step
		if !numeric.Finite(s.eval.Log(s.joint.LogLikelihood, s.x, s.spare)) {
			return
		}
		floats.SubTo(curvature[i*n:][:n], here, there)
		x[i] = value
	}
	if s.evaluations += int64(n + 1); l.Seen == 0 {
		l.SumCurvature, l.SumSlope, l.SumOf = make([]float64, n*n), make([]float64, n), make([]float64, n)
	}
	l.Seen++
	kernels.Axpy(1/step, curvature, l.SumCurvature)
	floats.Add(l.SumSlope, here)
	floats.Add(l.SumOf, x)
	s.addMean(l.u.law, l.SumOf, -1)
}

// learn keeps the directions in which the mean curvature is that of an observation.
func (l *conditioned) learn() {
	n, seen := l.u.Len, float64(l.Seen)
	if l.Seen == 0 {
		return
	}
	values, vectors, err := kernels.Eigen(mat.NewSymDense(n, l.SumCurvature))
	if err == nil {
		l.Precision, l.Pull, l.factor = make([]float64, n*n), make([]float64, n), nil
		precision := mat.NewDense(n, n, l.Precision)
		for i, value := range values {
			if value /= seen; value > 0 {
				v, most := mat.NewVecDense(n, mat.Col(nil, i, vectors)), 3*math.Sqrt(value)
				along := func(sum []float64) float64 { return kernels.Dot(v.RawVector().Data, sum) / seen }
				precision.RankOne(precision, value, v, v)
				kernels.Axpy(value*along(l.SumOf)+min(max(along(l.SumSlope), -most), most), v.RawVector().Data, l.Pull)
			}
		}
	}
	l.Seen, l.SumCurvature, l.SumSlope, l.SumOf = 0, nil, nil, nil
}
