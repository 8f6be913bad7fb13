package kernels

import (
	"flag"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/internal/kernels/fft"
)

var order = flag.Int("order", 500, "the order of the benchmarks' matrices")

// BenchmarkKernels is what scripts/bench sets beside SciPy. A routine that overwrites its
// argument pays for a copy, as SciPy's does.
func BenchmarkKernels(b *testing.B) {
	n := *order
	a, other, c := random(n, n), random(n, n), mat.NewDense(n, n, nil)
	spd := mat.NewDense(n, n, dominant(n, n, func(i int) int { return i }))
	x, out := a.RawMatrix().Data, c.RawMatrix().Data
	triangle := func(a *mat.Dense) blas64.Triangular {
		return blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: n, Data: a.RawMatrix().Data}
	}
	plan, sines, cosines := fft.NewReal(n, n), fft.NewSine(n, n), fft.NewCosine(n, n)
	line, spectrum := fft.NewReal(1, n*n), plan.NewSpectrum(1)
	band := dominant(16*n, n/8+1, func(int) int { return 0 })
	for _, k := range []struct {
		name string
		run  func()
	}{
		{"gemm", func() { c.Mul(a, other) }},
		{"syrk", func() { blas64.Syrk(blas.Trans, 1, a.RawMatrix(), 0, upper(c).RawSymmetric()) }},
		{"trsm", func() { c.Copy(a); blas64.Trsm(blas.Left, blas.Trans, 1, triangle(spd), c.RawMatrix()) }},
		{"cholesky", func() { c.Copy(spd); lapack64.Potrf(upper(c).RawSymmetric()) }},
		{"trtri", func() { c.Copy(spd); lapack64.Trtri(triangle(c)) }},
		{"band-cholesky", func() {
			lapack64.Pbtrf(blas64.SymmetricBand{Uplo: blas.Upper, N: 16 * n, K: n / 8, Stride: n/8 + 1, Data: slices.Clone(band)})
		}},
		{"qr", func() { QR(a) }},
		{"pivoted-qr", func() { PivotedQR(a) }},
		{"tridiagonal", func() { Tridiagonalise(upper(a)) }},
		{"eigen", func() { _, _, _ = Eigen(upper(a)) }},
		{"svd", func() { _, _, _, _ = SVD(a) }},
		{"fft", func() { line.Forward(spectrum, x) }},
		{"fft2", func() { plan.Forward(spectrum, x) }},
		{"dst2", func() { c.Copy(a); sines.Forward(out) }},
		{"dct2", func() { c.Copy(a); cosines.Forward(out) }},
	} {
		b.Run(k.name, func(b *testing.B) {
			k.run()
			for range cputime.Loop(b) {
				k.run()
			}
		})
	}
}
