package regularise

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// Singular values below this share of the largest are rounding.
const negligible = 16 * 0x1p-52

// ErrNoSignal is the error of a matrix that is zero.
var ErrNoSignal = errors.New("the model does not change with the unknowns")

// A Spectrum is a problem in the coordinates that make it diagonal.
type Spectrum struct {
	// Values holds the singular values of A that are not rounding, falling. With a matrix L
	// they are those of A over L, and infinite for what L does not penalise.
	Values []float64
	// Coefficients holds b along each left singular vector, and Rest the square of what is left.
	Coefficients []float64
	Rest         float64
	Rows         int
	// Partial reports that only the leading values were found.
	Partial bool

	// A maps vector i of basis to gains[i] times left singular vector i.
	basis basis
	gains []float64
}

type basis interface {
	// combine adds up the leading vectors, or their squares element by element, with weights.
	combine(weights []float64, squared bool) []float64
	// project returns the inner product of x with each vector.
	project(x []float64) []float64
}

// columns is a basis in the leading columns of a matrix.
type columns struct{ *mat.Dense }

func (c columns) combine(weights []float64, squared bool) []float64 {
	sum, row := make([]float64, c.RawMatrix().Rows), make([]float64, len(weights))
	for i := range sum {
		if copy(row, c.RawRowView(i)); squared {
			floats.Mul(row, row)
		}
		sum[i] = kernels.Dot(row, weights)
	}
	return sum
}

func (c columns) project(x []float64) []float64 { return along(c.Dense, x) }

// Decompose finds the spectrum of a reduced problem with so many rows.
func Decompose(s *leastsq.System, rows int) (*Spectrum, error) {
	coefficients, values, v, err := kernels.SVDAlong(s.R, s.C)
	if err != nil {
		return nil, err
	}
	return newSpectrum(values, coefficients, s.Rest, rows, columns{v})
}

// along returns Uᵀb.
func along(u *mat.Dense, b []float64) []float64 {
	coefficients := make([]float64, u.RawMatrix().Cols)
	operator.Dense{Matrix: u}.Adjoint(coefficients, b)
	return coefficients
}

// outside returns ‖b − U·coefficients‖², over the leading columns of U.
func outside(u *mat.Dense, b, coefficients []float64) float64 {
	distance := floats.Distance(b, columns{u}.combine(coefficients, false), 2)
	return distance * distance
}

func newSpectrum(values, coefficients []float64, rest float64, rows int, b basis) (*Spectrum, error) {
	k := 0
	for k < len(values) && values[k] > negligible*values[0] {
		k++
	}
	if k == 0 {
		return nil, ErrNoSignal
	}
	rest += kernels.Dot(coefficients[k:], coefficients[k:])
	return &Spectrum{Values: values[:k], Coefficients: coefficients[:k], Rest: rest, Rows: rows, basis: b, gains: values[:k]}, nil
}

// DecomposeWith finds the generalised spectrum for the penalty ‖Lx‖². Solutions have no
// part that neither A nor L sees.
func DecomposeWith(s *leastsq.System, rows int, l operator.Linear) (*Spectrum, error) {
	dense := operator.ToDense(l)
	balance := mat.Norm(s.R, 2) / mat.Norm(dense, 2)
	if balance == 0 {
		return nil, ErrNoSignal
	}
	if math.IsInf(balance, 0) {
		balance = 1
	}
	dense.Scale(balance, dense)
	both, err := s.With(dense, nil).Solve()
	if err != nil {
		return nil, err
	}
	// [R; L]·Root has orthonormal columns, so its two blocks share their right singular vectors.
	var top, x mat.Dense
	top.Mul(s.R, both.Root)
	u, cosines, w, err := kernels.SVD(&top)
	if err != nil {
		return nil, err
	}
	x.Mul(both.Root, w)
	coefficients := along(u, s.C)
	spectrum, err := newSpectrum(cosines, coefficients, s.Rest+outside(u, s.C, coefficients), rows, columns{&x})
	if err != nil {
		return nil, err
	}
	penalised := mat.NewDense(dense.RawMatrix().Rows, len(cosines), nil)
	operator.Times(penalised, l, &x)
	spectrum.Values = make([]float64, len(spectrum.gains))
	for i, c := range spectrum.gains {
		spectrum.Values[i] = math.Inf(1)
		if sine := mat.Norm(penalised.ColView(i), 2); sine*balance > 1e-9 {
			spectrum.Values[i] = c / sine
		}
	}
	return spectrum, nil
}

// Solve returns a filter's solution.
func (s *Spectrum) Solve(f Filter) []float64 {
	weights := s.amplification(f)
	floats.Mul(weights, s.Coefficients)
	return s.basis.combine(weights, false)
}

// Variance returns that of each element of a filter's solution, under noise of variance 1.
func (s *Spectrum) Variance(f Filter) []float64 {
	weights := s.amplification(f)
	floats.Mul(weights, weights)
	return s.basis.combine(weights, true)
}

// VarianceOf returns what gives the variance of a weighted sum of the elements of a filter's solution.
func (s *Spectrum) VarianceOf(f Filter) func(weights []float64) float64 {
	gains := s.amplification(f)
	return func(weights []float64) float64 {
		parts := s.basis.project(weights)[:len(gains)]
		floats.Mul(parts, gains)
		return kernels.Dot(parts, parts)
	}
}

// Root returns a matrix whose product with its transpose is the covariance of a filter's
// solution under noise of variance 1, or nil if the singular vectors are not kept as a matrix.
func (s *Spectrum) Root(f Filter) *mat.Dense {
	c, ok := s.basis.(columns)
	if !ok {
		return nil
	}
	weights := s.amplification(f)
	root := mat.NewDense(c.RawMatrix().Rows, len(weights), nil)
	for i := range c.RawMatrix().Rows {
		floats.MulTo(root.RawRowView(i), c.RawRowView(i)[:len(weights)], weights)
	}
	return root
}

func (s *Spectrum) amplification(f Filter) []float64 {
	weights := make([]float64, len(s.Values))
	for i, value := range s.Values {
		kept, _ := f.shares(i, value)
		weights[i] = kept / s.gains[i]
	}
	return weights
}
