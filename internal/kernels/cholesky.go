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
		return plainCholesky(n, a, 1, lda)
	case n <= plainOrder:
		return plainCholesky(n, a, lda, 1)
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

// plainCholesky factors the lower triangle whose entry (i, j) is a[i*row + j*col].
func plainCholesky(n int, a []float64, row, col int) bool {
	for j := range n {
		var inverse float64
		for i := j; i < n; i++ {
			sum := a[i*row+j*col]
			for k := 0; k < j*col; k += col {
				sum -= a[i*row+k] * a[j*row+k]
			}
			switch {
			case i > j:
				sum *= inverse
			case sum > 0:
				sum = math.Sqrt(sum)
				inverse = 1 / sum
			default:
				return false
			}
			a[i*row+j*col] = sum
		}
	}
	return true
}

func (t tuned) Dtrtri(part blas.Uplo, diag blas.Diag, n int, a []float64, lda int) bool {
	if n <= plainOrder || !holdsTriangle(part, n, n, a, lda) {
		return portable.Dtrtri(part, diag, n, a, lda)
	}
	if diag == blas.NonUnit && hasZero(n, a, lda+1) {
		return false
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

func (t tuned) Dpbtrs(part blas.Uplo, n, kd, nrhs int, ab []float64, ldab int, b []float64, ldb int) {
	if part != blas.Upper || !holds(n, kd+1, ab, ldab) || !holds(n, nrhs, b, ldb) {
		portable.Dpbtrs(part, n, kd, nrhs, ab, ldab, b, ldb)
		return
	}
	solveBand(blas.Trans, grid{n, kd + 1, ldab, ab}, grid{n, nrhs, ldb, b})
	solveBand(blas.NoTrans, grid{n, kd + 1, ldab, ab}, grid{n, nrhs, ldb, b})
}

func (t tuned) Dtbtrs(part blas.Uplo, op blas.Transpose, diag blas.Diag, n, kd, nrhs int, ab []float64, ldab int, b []float64, ldb int) bool {
	if part != blas.Upper || diag != blas.NonUnit || op != blas.NoTrans && op != blas.Trans || !holds(n, kd+1, ab, ldab) || !holds(n, nrhs, b, ldb) {
		return portable.Dtbtrs(part, op, diag, n, kd, nrhs, ab, ldab, b, ldb)
	}
	if hasZero(n, ab, ldab) {
		return false
	}
	solveBand(op, grid{n, kd + 1, ldab, ab}, grid{n, nrhs, ldb, b})
	return true
}

// solveBand overwrites b with op(U)⁻¹ b, where row i of band is row i of U from its diagonal on.
// It copies a few rows of U at a time into a dense strip.
func solveBand(op blas.Transpose, band, b grid) {
	n, reach := band.rows, band.cols-1
	if b.cols == 1 {
		solveBandVector(op, band, b.column(0))
		return
	}
	const height = 24
	strip, strips := newGrid(min(height, n), height+reach), (n+height-1)/height
	for turn := range strips {
		top := turn * height
		if op == blas.NoTrans {
			top = (strips - 1 - turn) * height
		}
		bottom, end := min(top+height, n), min(top+height+reach, n)
		rows := bottom - top
		for i := range rows {
			copy(strip.row(i)[i:], band.row(top+i))
		}
		corner := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: rows, Stride: strip.stride, Data: strip.data}
		link, here, later := strip.slice(0, rows, rows, end-top).general(), b.slice(top, bottom, 0, b.cols).general(), b.slice(bottom, end, 0, b.cols).general()
		if op == blas.NoTrans && end > bottom {
			blas64.Gemm(op, blas.NoTrans, -1, link, later, 1, here)
		}
		blas64.Trsm(blas.Left, op, 1, corner, here)
		if op == blas.Trans && end > bottom {
			blas64.Gemm(op, blas.NoTrans, -1, link, here, 1, later)
		}
	}
}

func solveBandVector(op blas.Transpose, band grid, b blas64.Vector) {
	n, x := band.rows, b.Data
	if band.cols <= plainOrder || b.Inc != 1 {
		blas64.Implementation().Dtbsv(blas.Upper, op, blas.NonUnit, n, band.cols-1, band.data, band.stride, x, b.Inc)
		return
	}
	for turn := range n {
		if op == blas.Trans {
			row := band.row(turn)[:min(band.cols, n-turn)]
			x[turn] /= row[0]
			Axpy(-x[turn], row[1:], x[turn+1:turn+len(row)])
		} else {
			i := n - 1 - turn
			row := band.row(i)[:min(band.cols, n-i)]
			x[i] = (x[i] - Dot(row[1:], x[i+1:i+len(row)])) / row[0]
		}
	}
}
