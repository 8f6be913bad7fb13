package sample

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
)

// mostEigenvectors is the largest dense covariance that is worth its eigenvectors.
const mostEigenvectors = 1200

// modes is the link of a field. Its coefficients in a fixed basis are independent
// under the prior, or nearly so, and each is centred as far as the data inform it.
type modes struct {
	centring
	scale *model.Expr
	power float64
	// argument is the value of scale, and weight is an adjoint for a scalar.
	argument float64
	weight   [1]float64
	work     []float64
}

func newModes(s *Space, u *unknown) *modes {
	scale := fieldScales[u.law.Family]
	return &modes{centring: newCentring(s, u, 1), scale: u.law.Args[scale.arg], power: scale.power, work: make([]float64, u.Len)}
}

func (l *modes) place() {
	l.argument = l.s.eval.Value(l.scale, l.s.x)[0]
	l.spread[0] = math.Pow(l.argument, l.power)
}

func (l *modes) forward(z []float64) (logJacobian, logPrior float64) {
	l.place()
	logJacobian, logPrior = l.toY(z)
	l.u.basis.colour(l.u.Of(l.s.x), l.y, l.work)
	l.s.addMean(l.u.law, l.u.Of(l.s.x), 1)
	if logJacobian += l.u.basis.logVolume; !l.u.standard {
		return logJacobian, 0
	}
	return logJacobian, logPrior - l.u.basis.logVolume
}

func (l *modes) backward(grad []float64, own bool) {
	l.u.basis.Adjoint(l.dy, l.u.Of(l.s.adjoint))
	floats.Mul(l.dy, l.u.basis.sd)
	l.pullBack(grad, own)
	l.weight[0] = l.dSpread[0] * l.power * l.spread[0] / l.argument
	l.s.pull(l.scale, l.weight[:])
	l.s.pullMean(l.u, l.weight[:])
}

func (l *modes) inverse(z []float64) {
	l.place()
	copy(l.work, l.u.Of(l.s.x))
	l.s.addMean(l.u.law, l.work, -1)
	l.u.basis.inverse(l.y, l.work)
	floats.Div(l.y, l.u.basis.sd)
	l.toZ(z)
}

// addMean adds a multiple of a field's mean to values.
func (s *Space) addMean(law *model.Law, values []float64, sign float64) {
	if mean := s.eval.Value(law.Mean, s.x); len(mean) > 1 {
		kernels.Axpy(sign, mean, values)
	} else if mean[0] != 0 {
		floats.AddConst(sign*mean[0], values)
	}
}

// pullMean passes a field's adjoint on to its mean, with room for one number.
func (s *Space) pullMean(u *unknown, one []float64) {
	if adjoint := u.Of(s.adjoint); u.law.Mean.Len() > 1 {
		s.pull(u.law.Mean, adjoint)
	} else if len(u.law.Mean.Blocks()) > 0 {
		one[0] = floats.Sum(adjoint)
		s.pull(u.law.Mean, one)
	}
}

// A basis is an invertible matrix whose columns, times sd and independent
// coefficients of unit size, sum to a field whose scale is 1.
type basis struct {
	operator.Linear
	inverse func(dst, x []float64)
	sd      []float64
	// logVolume is the log of the determinant, with sd.
	logVolume float64
}

func (b *basis) colour(dst, y, work []float64) { b.Apply(dst, floats.MulTo(work, y, b.sd)) }

func orthonormal(columns operator.Linear, sd []float64) basis {
	b := basis{Linear: columns, inverse: columns.Adjoint, sd: sd}
	for _, sd := range sd {
		b.logVolume += math.Log(sd)
	}
	return b
}

func newBasis(u *unknown) (basis, error) {
	grid := field.Grid{Size: u.Len, Columns: u.Columns}
	params := []float64{1, 1, 1}[:len(u.law.Args)]
	for k, arg := range u.law.Args {
		if value, ok := arg.Constant(); ok && k != fieldScales[u.law.Family].arg {
			params[k] = value[0]
		}
	}
	var covariance field.Covariance
	var err error
	switch u.law.Family {
	case "gmrf", "lmrf":
		if u.sparseImage() {
			// Cells on an edge are far less certain than the rest, which a scale for each cell can follow.
			return orthonormal(operator.Identity(u.Len), slices.Repeat([]float64{1}, u.Len)), nil
		}
		covariance, _ = field.GMRF(grid).Covariance(params)
		sd := covariance.(*field.Markov).Spectrum()
		for i, precision := range sd {
			sd[i] = 1 / math.Sqrt(precision)
		}
		return orthonormal(sines{fft.NewSine(grid.Dims()), u.Len}, sd), nil
	case "besov":
		// The sparsifier's rows are wavelets, each over its coefficient's scale.
		rows, err := field.Besov(grid).Sparsifier(params)
		if err != nil {
			return basis{}, err
		}
		sd := inverseSquares(rows)
		for i, variance := range sd {
			sd[i] = math.Sqrt(variance)
		}
		return orthonormal(operator.Product{Left: operator.Transpose{Of: rows}, Right: operator.Diagonal(sd)}, sd), nil
	case "matern":
		covariance, err = u.law.Field.(field.Gaussian).Covariance(params)
	default:
		covariance = u.law.Covariance
	}
	if err != nil {
		return basis{}, err
	}
	if u.Len <= mostEigenvectors {
		return eigenbasis(covariance)
	}
	factor, err := covariance.Factor()
	if err != nil {
		return basis{}, err
	}
	return basis{Linear: root{factor}, inverse: factor.Whiten, sd: slices.Repeat([]float64{1}, u.Len), logVolume: factor.LogDet() / 2}, nil
}

// inverseSquares returns one over the squared length of each row of a square matrix whose rows are orthogonal.
func inverseSquares(rows operator.Linear) []float64 {
	n, _ := rows.Dims()
	ones, sum, squares := slices.Repeat([]float64{1}, n), make([]float64, n), make([]float64, n)
	rows.Adjoint(sum, ones)
	rows.Apply(squares, sum)
	return floats.DivTo(squares, ones, squares)
}

// eigenbasis returns the eigenvectors of a covariance, from the singular vectors of its
// factor, which keep the digits of the smallest variances.
func eigenbasis(c field.Covariance) (basis, error) {
	factor, err := c.Factor()
	if err != nil {
		return basis{}, err
	}
	vectors, sd, _, err := kernels.SVD(transposedRoot(factor).T())
	if err != nil {
		return basis{}, err
	}
	return orthonormal(operator.Dense{Matrix: vectors}, sd), nil
}

// transposedRoot writes out Lᵀ.
func transposedRoot(f field.Factor) *mat.Dense {
	n := f.Sources()
	rows := make([]float64, n*n)
	f.Colour(rows, operator.ToDense(operator.Identity(n)).RawMatrix().Data)
	return mat.NewDense(n, n, rows)
}

// root is a covariance's factor as an operator.
type root struct{ field.Factor }

func (r root) Dims() (rows, cols int)   { return r.Sources(), r.Sources() }
func (r root) Apply(dst, x []float64)   { r.Colour(dst, x) }
func (r root) Adjoint(dst, y []float64) { r.ColourAdjoint(dst, y) }

// sines is the sine transform, which is its own transpose, as an operator.
type sines struct {
	*fft.Basis
	size int
}

func (s sines) Dims() (rows, cols int)   { return s.size, s.size }
func (s sines) Adjoint(dst, y []float64) { s.Apply(dst, y) }

func (s sines) Apply(dst, x []float64) {
	copy(dst, x)
	s.Forward(dst)
}
