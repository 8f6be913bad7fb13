package field

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/machine"
)

const (
	// A field of up to denseDraws cells is drawn by its Cholesky factor, which exists up to denseLimit.
	denseDraws = 2048
	denseLimit = 16384
)

// Matern returns the family matern(sd, length, nu) on the centres of the cells of [0, 1] or of its
// square. At distance r the correlation is 2^(1-nu)/Γ(nu) x^nu K_nu(x), with x = sqrt(2 nu) r/length.
func Matern(g Grid) Gaussian { return &matern{grid: g} }

type matern struct {
	grid Grid
	last atomic.Pointer[correlation] // so that a fixed length and nu are factored once
}

func (*matern) Normalised() bool { return true }

func (*matern) Scale(sd float64) float64 { return sd }

func (f *matern) Covariance(params []float64) (Covariance, error) {
	if err := checkPositive("matern", params, "sd", "length", "nu"); err != nil {
		return nil, err
	}
	return &Stationary{f.correlation(params[1], params[2]), params[0]}, nil
}

func (f *matern) correlation(length, nu float64) *correlation {
	c := f.last.Load()
	if c == nil || c.length != length || c.nu != nu {
		c = newCorrelation(f.grid, length, nu)
		f.last.Store(c)
	}
	return c
}

func (f *matern) Draw(u, params []float64, rng *rand.Rand) error {
	return drawGaussian(f, u, params, rng)
}

func (f *matern) LogDensity(u, params, du, dparams []float64) (float64, error) {
	if checkPositive("matern", params, "sd", "length", "nu") != nil {
		return math.Inf(-1), nil //nolint:nilerr // such parameters have no density
	}
	sd, c := params[0], f.correlation(params[1], params[2])
	factor, err := c.factor()
	if err != nil {
		return 0, err
	}
	if du == nil && len(dparams) > 0 {
		du = make([]float64, len(u))
	}
	logDensity := LogDensity(factor.Scaled(sd), u, du)
	if len(dparams) > 0 {
		dparams[0] = (-kernels.Dot(u, du) - float64(len(u))) / sd
	}
	if len(dparams) > 1 {
		// With a = C⁻¹u, a change dC adds (aᵀ dC a - trace(C⁻¹ dC))/2. Both are sums over lags.
		slopes, err := c.slopes()
		if err != nil {
			return 0, err
		}
		sums := slices.Clone(slopes.inverse)
		f.grid.eachLag(func(i, j, lag int) { sums[lag] -= sd * sd * du[i] * du[j] })
		copy(dparams[1:], []float64{-kernels.Dot(sums, slopes.byLength), -kernels.Dot(sums, slopes.byNu)})
	}
	return logDensity, nil
}

// correlation is the Matérn correlation matrix of a grid, in the forms that have been asked for.
type correlation struct {
	grid       Grid
	length, nu float64
	mixture    mixture
	// lags has the correlation at each lag. A row runs from the greatest lag on one side to that on the other.
	lags    func() []float64
	product func() *circulant
	root    func() (*circulant, error)
	factor  func() (*Dense, error)
	slopes  func() (slopes, error)
}

// slopes has, for each lag, the derivatives of the correlation and the sum of its inverse over one triangle.
type slopes struct{ byLength, byNu, inverse []float64 }

func newCorrelation(g Grid, length, nu float64) *correlation {
	rows, cols := g.Dims()
	// Beyond these limits the correlations no longer change, and the rates would overflow.
	mixture := newMixture(min(max(length, 1e-100), 1e100), min(max(nu, 1e-20), 1e16), 1/float64(max(rows, cols)))
	c := &correlation{grid: g, length: length, nu: nu, mixture: mixture}
	c.lags = sync.OnceValue(func() (lags []float64) {
		for row := range slices.Chunk(mixture.correlations(g, rows, cols), cols) {
			lags = append(lags, row...)
			slices.Reverse(lags[len(lags)-cols:])
			lags = append(lags, row[1:]...)
		}
		return lags
	})
	c.product = sync.OnceValue(func() *circulant { return c.embed(2) })
	c.root = sync.OnceValues(c.embedRoot)
	c.factor = sync.OnceValues(c.cholesky)
	c.slopes = sync.OnceValues(c.differentiate)
	return c
}

// cholesky factors the matrix. A smooth field's is singular to rounding, so the diagonal is raised by
// about the error that the factorisation commits anyway.
func (c *correlation) cholesky() (*Dense, error) {
	n := c.grid.Size
	if n > denseLimit {
		return nil, fmt.Errorf("the density of a matern field needs a dense factorisation, which stops at %d cells, and this one has %d; use a coarser grid, or gmrf", denseLimit, n)
	}
	if err := machine.Need(8*n*n, fmt.Sprintf("the %d x %d covariance of a matern field", n, n)); err != nil {
		return nil, err
	}
	upper := make([]float64, n*n)
	for nugget := 0x1p-50 * math.Sqrt(float64(n)); ; nugget *= 8 {
		for i := range n {
			row := upper[i*n:][:n]
			clear(row)
			c.addColumn(row, i, 1)
			clear(row[:i])
			row[i] += nugget
		}
		if d, ok := factorDense(n, upper); ok {
			return d, nil
		}
	}
}

// addColumn adds a multiple of a cell's correlation with every cell to dst.
func (c *correlation) addColumn(dst []float64, cell int, weight float64) {
	rows, cols := c.grid.Dims()
	lags, row, col := c.lags(), cell/cols, cell%cols
	for r := range rows {
		kernels.Axpy(weight, lags[max(r-row, row-r)*(2*cols-1)+cols-1-col:][:cols], dst[r*cols:][:cols])
	}
}

func (c *correlation) differentiate() (s slopes, err error) {
	n := c.grid.Size
	factor, err := c.factor()
	if err == nil {
		err = machine.Need(8*n*n, fmt.Sprintf("the %d x %d precision of a matern field", n, n))
	}
	if err != nil {
		return s, err
	}
	r := factor.r
	r.Data = slices.Clone(r.Data)
	lapack64.Potri(r)
	s.inverse = make([]float64, n)
	c.grid.eachLag(func(i, j, lag int) { s.inverse[lag] += r.Data[i*n+j] })
	s.byLength, s.byNu = c.mixture.derivatives(c.grid, c.length)
	return s, nil
}

// Stationary is the covariance of a Matérn field.
type Stationary struct {
	c  *correlation
	sd float64
}

// Grid returns the field's shape.
func (s *Stationary) Grid() Grid { return s.c.grid }

// Size implements Covariance.
func (s *Stationary) Size() int { return s.c.grid.Size }

// Variances implements Covariance.
func (s *Stationary) Variances() []float64 { return slices.Repeat([]float64{s.sd * s.sd}, s.Size()) }

// FewCells is the most cells that a vector may have, on average, for [Stationary.Times] to add up their columns.
const FewCells = 16

// Times implements Covariance, by Fourier transforms unless x is mostly zeros or small.
func (s *Stationary) Times(dst, x []float64) {
	const small = 256
	n := s.Size()
	if floats.Count(func(value float64) bool { return value != 0 }, x) > FewCells*len(x)/n+small {
		s.c.product().apply(dst, x, s.c.grid, s.c.grid)
		floats.Scale(s.sd*s.sd, dst)
		return
	}
	sum := make([]float64, n) // dst may be x
	for first := 0; first < len(x); first += n {
		for cell, value := range x[first:][:n] {
			if value != 0 {
				s.c.addColumn(sum, cell, s.sd*s.sd*value)
			}
		}
		clear(sum[:copy(dst[first:], sum)])
	}
}

// Root implements Covariance. A large field is drawn as part of a periodic one, if a period can be found.
func (s *Stationary) Root() (Root, error) {
	if s.Size() > denseDraws {
		root, err := s.c.root()
		if err == nil {
			return embedded{root, s.c.grid, s.sd}, nil
		}
		if s.Size() > denseLimit {
			return nil, err
		}
	}
	return s.Factor()
}

// Factor implements Covariance.
func (s *Stationary) Factor() (Factor, error) {
	d, err := s.c.factor()
	if err != nil {
		return nil, err
	}
	return d.Scaled(s.sd), nil
}
