package leastsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// The normal equations take half the work of reflections, all of it in fast products, but they
// square the condition number. So they serve only where their own factor shows that to be harmless.

// mostLoss is the factor by which they may magnify rounding, which leaves 11 digits.
const mostLoss = 1e5

// reduceNormal is [Reduce] by Cholesky's factor of AᵀA. It reports false if that would lose digits.
func (s *System) reduceNormal(a mat.Matrix, b []float64) bool {
	_, n := a.Dims()
	forward, back := blas.NoTrans, blas.Trans
	if t, ok := a.(mat.Transpose); ok {
		a, forward, back = t.Matrix, back, forward
	}
	dense, ok := a.(*mat.Dense)
	length, inRange := norm(b), func(x float64) bool { return 1e-100 < x && x < 1e100 }
	if !ok || length != 0 && !inRange(length) {
		return false
	}
	raw, normal := dense.RawMatrix(), mat.NewSymDense(n, nil)
	blas64.Syrk(back, 1, raw, 0, normal.RawSymmetric())
	r, norms := mat.NewDense(n, n, slices.Clone(normal.RawSymmetric().Data)), make([]float64, n)
	for j := range norms {
		if norms[j] = math.Sqrt(r.At(j, j)); !inRange(norms[j]) {
			return false
		}
	}
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: r.RawMatrix().Data}); !ok {
		return false
	}
	inverse := invert(r)
	if !(magnification(inverse, norms) < mostLoss) {
		return false
	}
	// project returns Qᵀy, where A = QR.
	project := func(y []float64) []float64 {
		c := make([]float64, n)
		blas64.Gemv(back, 1, raw, vector(y), 0, vector(c))
		blas64.Trsv(blas.Trans, upper(r, n), vector(c))
		return c
	}
	s.R, s.C, s.normal, s.inverse, s.norms = r, project(b), normal, inverse, norms
	// Where the fit is close, reflections would do better still. One correction matches them.
	if s.Rest = length*length - kernels.Dot(s.C, s.C); s.Rest < 1e-2*length*length {
		x, residual := slices.Clone(s.C), slices.Clone(b)
		blas64.Trsv(blas.NoTrans, upper(r, n), vector(x))
		blas64.Gemv(forward, -1, raw, vector(x), 1, vector(residual))
		change := project(residual)
		floats.Add(s.C, change)
		s.Rest = max(kernels.Dot(residual, residual)-kernels.Dot(change, change), 0)
	}
	return true
}

// exchange is [System.Bounded] on the normal equations. Each round holds every unknown that
// has passed a bound and frees every one that is pulled off its own. That mostly ends in a
// few rounds. It returns nil if it does not.
func (s *System) exchange(guess, low, high []float64) []float64 {
	const mostRounds = 12
	n, normal, whole := len(guess), s.normal.RawSymmetric(), s.Pull()
	x, pull, step := slices.Clone(guess), make([]float64, n), make([]float64, n)
	free, part := make([]int, 0, n), []float64(nil)
	findPull := func() {
		copy(pull, whole)
		blas64.Symv(-1, normal, vector(x), 1, vector(pull))
	}
	for range mostRounds {
		settled := true
		free = free[:0]
		for i, v := range x {
			switch {
			case v < low[i] || v > high[i]:
				x[i], settled = min(max(v, low[i]), high[i]), false
			case low[i] < v && v < high[i]:
				free = append(free, i)
			case pull[i] > 0 && v < high[i] || pull[i] < 0 && v > low[i]:
				free, settled = append(free, i), false
			}
		}
		if settled {
			return x
		}
		if k := len(free); k > 0 {
			findPull()
			part = slices.Grow(part[:0], k*k)[:k*k]
			for p, i := range free {
				step[p] = pull[i]
				for q := p; q < k; q++ {
					part[p*k+q] = normal.Data[i*n+free[q]]
				}
			}
			factor, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: k, Stride: k, Data: part})
			if !ok {
				return nil
			}
			solveFactored(factor, step[:k])
			for p, i := range free {
				x[i] += step[p]
			}
		}
		findPull()
	}
	return nil
}
