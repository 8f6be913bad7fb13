package field

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/machine"
)

// ErrNotPositiveDefinite is the error of a matrix that is no covariance.
var ErrNotPositiveDefinite = errors.New("the covariance is not positive definite")

// Dense is a covariance given in full, kept as its Cholesky factor. It is its own Factor.
type Dense struct {
	// The covariance is scale² rᵀr.
	r     blas64.Triangular
	scale float64
}

// NewDense checks and factors a covariance. Mirrored entries may differ by the rounding of six digits.
func NewDense(c *mat.Dense) (*Dense, error) {
	n, cols := c.Dims()
	if n != cols {
		return nil, fmt.Errorf("the covariance is %d x %d; it must be square", n, cols)
	}
	if err := machine.Need(8*n*n, fmt.Sprintf("the factor of a %d x %d covariance", n, n)); err != nil {
		return nil, err
	}
	sd, upper := make([]float64, n), make([]float64, n*n)
	for i := range sd {
		if sd[i] = math.Sqrt(c.At(i, i)); !(sd[i] > 0 && sd[i] <= math.MaxFloat64) {
			return nil, fmt.Errorf("%w: entry [%d][%d] is %g; a variance must be positive and finite", ErrNotPositiveDefinite, i, i, c.At(i, i))
		}
	}
	for i := range n {
		for j := i; j < n; j++ {
			a, b := c.At(i, j), c.At(j, i)
			if !(math.Abs(a-b) <= 2e-6*sd[i]*sd[j]) {
				return nil, fmt.Errorf("the covariance is not symmetric: entry [%d][%d] is %g and [%d][%d] is %g; make them equal", i, j, a, j, i, b)
			}
			upper[i*n+j] = (a + b) / 2
		}
	}
	d, ok := factorDense(n, upper)
	// A pivot at the level of rounding is a singular matrix that happened to pass.
	for i := 0; ok && i < n; i++ {
		ok = upper[i*n+i] > sd[i]*math.Sqrt(float64(n)*0x1p-52)
	}
	if !ok {
		return nil, fmt.Errorf("%w: some combination of its elements has no variance, or a negative one; check the correlations, or add a little to the diagonal", ErrNotPositiveDefinite)
	}
	return d, nil
}

// factorDense overwrites an upper triangle with its Cholesky factor.
func factorDense(n int, upper []float64) (*Dense, bool) {
	r, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: upper})
	r.Diag = blas.NonUnit
	return &Dense{r, 1}, ok
}

// Scaled returns the covariance of s times the vector, for a positive s. It shares the factor.
func (d *Dense) Scaled(s float64) *Dense { return &Dense{d.r, d.scale * s} }

// Size implements Covariance.
func (d *Dense) Size() int { return d.r.N }

// Variances implements Covariance.
func (d *Dense) Variances() []float64 {
	n := d.r.N
	v := make([]float64, n)
	for i := range n {
		for j, r := range d.r.Data[i*n+i : (i+1)*n] {
			v[i+j] += r * r
		}
	}
	floats.Scale(d.scale*d.scale, v)
	return v
}

// Times implements Covariance.
func (d *Dense) Times(dst, x []float64) {
	d.ColourAdjoint(dst, x)
	d.Colour(dst, dst)
}

// Root implements Covariance.
func (d *Dense) Root() (Root, error) { return d, nil }

// Factor implements Covariance.
func (d *Dense) Factor() (Factor, error) { return d, nil }

// Sources implements Root.
func (d *Dense) Sources() int { return d.r.N }

// Colour implements Root.
func (d *Dense) Colour(dst, z []float64) { d.apply(dst, z, d.scale, true, blas64.Trmv, blas64.Trmm) }

// ColourAdjoint implements Root.
func (d *Dense) ColourAdjoint(dst, x []float64) {
	d.apply(dst, x, d.scale, false, blas64.Trmv, blas64.Trmm)
}

// Whiten implements Factor.
func (d *Dense) Whiten(dst, x []float64) { d.apply(dst, x, 1/d.scale, true, blas64.Trsv, blas64.Trsm) }

// WhitenAdjoint implements Factor.
func (d *Dense) WhitenAdjoint(dst, z []float64) {
	d.apply(dst, z, 1/d.scale, false, blas64.Trsv, blas64.Trsm)
}

// apply multiplies or divides by r, or by its transpose. A batch is a matrix with a vector in each row.
func (d *Dense) apply(dst, x []float64, scale float64, transposed bool,
	one func(blas.Transpose, blas64.Triangular, blas64.Vector),
	batch func(blas.Side, blas.Transpose, float64, blas64.Triangular, blas64.General),
) {
	n, left, right := d.r.N, blas.NoTrans, blas.Trans
	if transposed {
		left, right = right, left
	}
	if floats.ScaleTo(dst, scale, x); len(x) == n {
		one(left, d.r, blas64.Vector{N: n, Inc: 1, Data: dst})
	} else {
		batch(blas.Right, right, 1, d.r, blas64.General{Rows: len(x) / n, Cols: n, Stride: n, Data: dst})
	}
}

// LogDet implements Factor.
func (d *Dense) LogDet() float64 {
	sum := float64(d.r.N) * math.Log(d.scale)
	for i := range d.r.N {
		sum += math.Log(d.r.Data[i*d.r.N+i])
	}
	return 2 * sum
}
