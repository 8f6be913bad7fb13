package regularise

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/resume"
)

// ErrTooManyValues is the error of [Leading] once its basis would cost too much.
var ErrTooManyValues = errors.New("more singular vectors are needed than can be found for a model of this size")

const (
	// blockSize is the greatest multiplicity of a singular value that [Leading] is sure to see.
	blockSize = 8
	// leadingWork limits the length of the basis vectors times the square of their number.
	leadingWork = 1e11
)

// Leading finds the largest singular values of A by block Lanczos steps. It doubles its
// basis, from one fit for least values, until enough accepts the part that has converged.
func Leading(trail *resume.Trail, a operator.Linear, b []float64, least int, enough func(*Spectrum) bool) (*Spectrum, error) {
	m, n := a.Dims()
	var basis, images []float64 // orthonormal rows, and A times each
	for size := (least/4 + 8) * blockSize; ; size *= 2 {
		if size = min(size, n); float64(max(m, n))*float64(size)*float64(size) > leadingWork {
			return nil, ErrTooManyValues
		}
		if err := machine.Need(8*4*float64(m+n)*float64(size), fmt.Sprintf("a basis of %d singular vectors", size)); err != nil {
			return nil, err
		}
		basis, images = slices.Grow(basis, size*n-len(basis)), slices.Grow(images, size*m-len(images))
		for len(basis) < size*n {
			basis, images = extend(a, basis, images, min(blockSize, size-len(basis)/n))
			// The basis is too large to save.
			if err := trail.Yield(); err != nil {
				return nil, err
			}
		}
		spectrum, err := converged(a, b, mat.NewDense(size, n, basis), mat.NewDense(size, m, images))
		if err != nil || spectrum != nil && (!spectrum.Partial || enough(spectrum)) {
			return spectrum, err
		}
	}
}

// extend adds count rows to the basis: AᵀA times its last ones, made orthogonal to it. It adds their images too.
func extend(a operator.Linear, basis, images []float64, count int) (_, _ []float64) {
	m, n := a.Dims()
	known := len(basis) / n
	block := mat.NewDense(count, n, nil)
	if known == 0 {
		rng := rand.New(rand.NewPCG(1, 1))
		block.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, block)
	} else {
		operator.AdjointRows(block, a, mat.NewDense(count, m, images[(known-blockSize)*m:][:count*m]))
	}
	for range 2 {
		if known > 0 {
			var overlap mat.Dense
			old := mat.NewDense(known, n, basis)
			overlap.Mul(block, old.T())
			blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, overlap.RawMatrix(), old.RawMatrix(), 1, block.RawMatrix())
		}
		q, _ := kernels.QR(block.T())
		block.Copy(q.Columns(count).T())
	}
	images = append(images, make([]float64, count*m)...)
	operator.ApplyRows(mat.NewDense(count, m, images[known*m:]), a, block)
	return append(basis, block.RawMatrix().Data...), images
}

// converged returns the leading singular triplets that lie in the span of the basis, or nil.
func converged(a operator.Linear, b []float64, basis, images *mat.Dense) (*Spectrum, error) {
	m, n := a.Dims()
	size, _ := basis.Dims()
	u, values, w, err := kernels.SVD(images.T())
	if err != nil {
		return nil, err
	}
	var v mat.Dense
	v.Mul(basis.T(), w)
	count := len(values)
	if size < n {
		count = countConverged(a, u, values, &v)
	}
	if count == 0 {
		return nil, nil
	}
	coefficients := along(u, b)[:count]
	spectrum, err := newSpectrum(values[:count], coefficients, outside(u, b, coefficients), m, columns{&v})
	if err == nil {
		spectrum.Partial = len(spectrum.Values) == count && count < min(m, n)
	}
	return spectrum, err
}

// countConverged returns how many leading triplets have Aᵀu = value·v, to ten digits.
func countConverged(a operator.Linear, u *mat.Dense, values []float64, v *mat.Dense) int {
	const together = 24
	m, n := a.Dims()
	for first := 0; first < len(values); first += together {
		count := min(together, len(values)-first)
		backs := mat.NewDense(count, n, nil)
		operator.AdjointRows(backs, a, mat.DenseCopyOf(u.Slice(0, m, first, first+count).T()))
		for k := range count {
			back := backs.RawRowView(k)
			if floats.AddScaled(back, -values[first+k], mat.Col(nil, first+k, v)); floats.Norm(back, 2) > 1e-10*values[0] {
				return first + k
			}
		}
	}
	return len(values)
}
