package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/mat"
)

// dominant returns random rows whose entry at diagonal(i) outweighs the others.
func dominant(n, stride int, diagonal func(i int) int) []float64 {
	a := random(n, stride)
	for i := range n {
		a.Set(i, diagonal(i), 2*float64(stride))
	}
	return a.RawMatrix().Data
}

// agree compares what a call does to a copy of out with what gonum does.
func agree(t *testing.T, what string, out []float64, call func(l lapack.Float64, out []float64) bool) []float64 {
	t.Helper()
	same := func(a, b float64) bool {
		return math.Abs(a-b) <= 1e-13*(1+math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
	}
	got, want := slices.Clone(out), slices.Clone(out)
	if ok, wantOK := call(tuned{}, got), call(portable, want); ok != wantOK {
		t.Errorf("%s reports %v", what, ok)
	} else if ok && !floats.EqualFunc(got, want, same) {
		t.Errorf("%s is off by %g", what, floats.Distance(got, want, math.Inf(1)))
	}
	return want
}

func TestCholeskyAndInversesAgreeWithGonum(t *testing.T) {
	for _, n := range []int{1, 2, 16, 17, 50, 191, 333} {
		for _, part := range []blas.Uplo{blas.Upper, blas.Lower} {
			for _, last := range []float64{4 * float64(n), 0, math.NaN()} {
				what, lda := fmt.Sprintf("%c of order %d ending in %g", part, n, last), n+3
				a := dominant(n, lda, func(i int) int { return i })
				a[(n-1)*(lda+1)] = last
				factor := agree(t, "the factor "+what, a, func(l lapack.Float64, a []float64) bool { return l.Dpotrf(part, n, a, lda) })
				if math.IsNaN(last) {
					continue
				}
				agree(t, "the inverse "+what, factor, func(l lapack.Float64, a []float64) bool { return l.Dpotri(part, n, a, lda) })
				floats.Scale(1/float64(lda), a)
				for _, diag := range []blas.Diag{blas.Unit, blas.NonUnit} {
					agree(t, "the triangular inverse "+what, a, func(l lapack.Float64, a []float64) bool { return l.Dtrtri(part, diag, n, a, lda) })
				}
			}
		}
	}
}

func TestBandsAgreeWithGonum(t *testing.T) {
	for _, n := range []int{1, 5, 24, 25, 150} {
		for _, kd := range []int{0, 1, 7, 24, 32, 70} {
			for _, nrhs := range []int{1, 2, 35} {
				what, ldab, ldb := fmt.Sprint(n, kd, nrhs), kd+2, nrhs+n%2
				band, b := dominant(n, ldab, func(int) int { return 0 }), random(n, ldb).RawMatrix().Data
				for i := max(0, n-kd); i < n; i++ {
					band[i*ldab+n-i] = math.NaN() // outside the matrix
				}
				agree(t, "Dpbtrs "+what, b, func(l lapack.Float64, b []float64) bool {
					l.Dpbtrs(blas.Upper, n, kd, nrhs, band, ldab, b, ldb)
					return true
				})
				for _, first := range []float64{band[0], 0} {
					band[0] = first
					agree(t, "Dpbtrf "+what, band, func(l lapack.Float64, band []float64) bool { return l.Dpbtrf(blas.Upper, n, kd, band, ldab) })
					for _, op := range []blas.Transpose{blas.NoTrans, blas.Trans} {
						agree(t, "Dtbtrs "+what, b, func(l lapack.Float64, b []float64) bool {
							return l.Dtbtrs(blas.Upper, op, blas.NonUnit, n, kd, nrhs, band, ldab, b, ldb)
						})
					}
				}
			}
		}
	}
}

// The matrix min(i, j) + 1 has a factor of ones.
func TestGonumUsesTheCholesky(t *testing.T) {
	const n = 70
	var c mat.Cholesky
	if !c.Factorize(upper(filled(n, n, func(i, j int) float64 { return float64(min(i, j) + 1) }))) {
		t.Fatal("not positive definite")
	}
	near(t, "the factor", c.RawU(), filled(n, n, func(i, j int) float64 { return indicator(i <= j) }))
}
