package kernels

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/lapack/lapack64"
)

var portable gonum.Implementation

func init() { lapack64.Use(tuned{}) }

// tuned replaces the routines of gonum's LAPACK that gain from halving, or from taking many vectors
// at once. It leaves empty sizes and wrong arguments to gonum.
type tuned struct{ gonum.Implementation }

// plainOrder is the largest order that is not halved.
const plainOrder = 16

// halve returns the order of the first half, a whole number of the BLAS's tiles where it can be.
func halve(n int) int {
	if n >= 192 {
		return (n/2 + 48) / 96 * 96
	}
	return (n/2 + 7) &^ 7
}

func holdsTriangle(part blas.Uplo, rows, cols int, a []float64, stride int) bool {
	return (part == blas.Upper || part == blas.Lower) && holds(rows, cols, a, stride)
}

func holds(rows, cols int, a []float64, stride int) bool {
	return rows > 0 && cols > 0 && stride >= cols && len(a) >= (rows-1)*stride+cols
}

func (t tuned) Dpotrf(part blas.Uplo, n int, a []float64, lda int) bool {
	switch {
	case !holdsTriangle(part, n, n, a, lda):
		return portable.Dpotrf(part, n, a, lda)
	case n <= plainOrder && part == blas.Upper:
		return plainCholesky(n, a, lda)
	case n <= plainOrder:
		return portable.Dpotf2(part, n, a, lda)
	}
	h, b := halve(n), blas64.Implementation()
	if !t.Dpotrf(part, h, a, lda) {
		return false
	}
	rest := a[h*lda+h:]
	if part == blas.Upper {
		b.Dtrsm(blas.Left, part, blas.Trans, blas.NonUnit, h, n-h, 1, a, lda, a[h:], lda)
		b.Dsyrk(part, blas.Trans, n-h, h, -1, a[h:], lda, 1, rest, lda)
	} else {
		b.Dtrsm(blas.Right, part, blas.Trans, blas.NonUnit, n-h, h, 1, a, lda, a[h*lda:], lda)
		b.Dsyrk(part, blas.NoTrans, n-h, h, -1, a[h*lda:], lda, 1, rest, lda)
	}
	return t.Dpotrf(part, n-h, rest, lda)
}

// plainCholesky factors an upper triangle.
func plainCholesky(n int, a []float64, stride int) bool {
	for j := range n {
		row := a[j*stride:][j:n]
		if !(row[0] > 0) {
			return false
		}
		row[0] = math.Sqrt(row[0])
		inverse := 1 / row[0]
		for k := len(row) - 1; k > 0; k-- {
			row[k] *= inverse
			weight, rest := row[k], row[k:]
			below := a[(j+k)*(stride+1):][:len(rest)]
			for i, entry := range rest {
				below[i] -= weight * entry
			}
		}
	}
	return true
}

func (t tuned) Dtrtri(part blas.Uplo, diag blas.Diag, n int, a []float64, lda int) bool {
	if n <= plainOrder && (part == blas.Lower || diag == blas.Unit) || !holdsTriangle(part, n, n, a, lda) {
		return portable.Dtrtri(part, diag, n, a, lda)
	}
	if diag == blas.NonUnit && hasZero(n, a, lda+1) {
		return false
	}
	if n <= plainOrder {
		plainInverse(n, a, lda)
		return true
	}
	h, b := halve(n), blas64.Implementation()
	rest := a[h*lda+h:]
	if part == blas.Upper {
		b.Dtrsm(blas.Left, part, blas.NoTrans, diag, h, n-h, -1, a, lda, a[h:], lda)
		b.Dtrsm(blas.Right, part, blas.NoTrans, diag, h, n-h, 1, rest, lda, a[h:], lda)
	} else {
		b.Dtrsm(blas.Right, part, blas.NoTrans, diag, n-h, h, -1, a, lda, a[h*lda:], lda)
		b.Dtrsm(blas.Left, part, blas.NoTrans, diag, n-h, h, 1, rest, lda, a[h*lda:], lda)
	}
	return t.Dtrtri(part, diag, h, a, lda) && t.Dtrtri(part, diag, n-h, rest, lda)
}

// plainInverse inverts an upper triangle from its last row up, each from the rows of the inverse below it.
func plainInverse(n int, a []float64, lda int) {
	for i := n - 1; i >= 0; i-- {
		row := a[i*lda:][:n]
		row[i] = 1 / row[i]
		for k := n - 1; k > i; k-- {
			weight, below := -row[i]*row[k], a[k*lda:][k:n]
			rest := row[k:][:len(below)]
			rest[0] = 0
			for j, v := range below {
				rest[j] += weight * v
			}
		}
	}
}

func hasZero(n int, x []float64, inc int) bool {
	for i := range n {
		if x[i*inc] == 0 {
			return true
		}
	}
	return false
}

func (t tuned) Dpotri(part blas.Uplo, n int, a []float64, lda int) bool {
	if !t.Dtrtri(part, blas.NonUnit, n, a, lda) {
		return false
	}
	portable.Dlauum(part, n, a, lda)
	return true
}
