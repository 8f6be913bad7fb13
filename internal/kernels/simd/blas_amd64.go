package simd

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
)

func init() {
	if Enabled {
		blas64.Use(&tuned{})
	}
}

// tuned takes the calls that are large enough to gain. It leaves the others to gonum, and with
// them all wrong arguments, empty sizes, backward vectors and products with an alpha of 0.
type tuned struct{ gonum.Implementation }

// fewTerms is the size of a product below which gonum's plain loops are as fast.
const fewTerms = 128

// operand returns op(A), which is rows x cols, and whether the arguments describe it.
func operand(op blas.Transpose, rows, cols int, a []float64, stride int) (view, bool) {
	if op == blas.NoTrans {
		return view{a, stride, 1}, holds(a, rows, cols, stride)
	}
	return view{a, 1, stride}, (op == blas.Trans || op == blas.ConjTrans) && holds(a, cols, rows, stride)
}

func holds(a []float64, rows, cols, stride int) bool {
	return rows > 0 && cols > 0 && stride >= cols && len(a) >= (rows-1)*stride+cols
}

func isTriangle(part blas.Uplo) bool { return part == blas.Upper || part == blas.Lower }
func isSide(side blas.Side) bool     { return side == blas.Left || side == blas.Right }

func newTriangle(part blas.Uplo, op blas.Transpose, diag blas.Diag, n int, a []float64, stride int, inverse bool) (triangle, bool) {
	v, ok := operand(op, n, n, a, stride)
	t := triangle{view: v, lower: (part == blas.Lower) == (op == blas.NoTrans), unit: diag == blas.Unit, inverse: inverse}
	return t, ok && isTriangle(part) && (t.unit || diag == blas.NonUnit)
}

func (g *tuned) Ddot(n int, x []float64, incX int, y []float64, incY int) float64 {
	if incX != 1 || incY != 1 || n < 0 || n > min(len(x), len(y)) {
		return g.Implementation.Ddot(n, x, incX, y, incY)
	}
	return dot(x[:n], y)
}

func (g *tuned) Daxpy(n int, alpha float64, x []float64, incX int, y []float64, incY int) {
	if incX != 1 || incY != 1 || n < 0 || n > min(len(x), len(y)) || alpha == 0 {
		g.Implementation.Daxpy(n, alpha, x, incX, y, incY)
		return
	}
	axpy(alpha, x[:n], y)
}

func (g *tuned) Dscal(n int, alpha float64, x []float64, incX int) {
	if incX != 1 || n < 0 || n > len(x) || alpha == 0 {
		g.Implementation.Dscal(n, alpha, x, incX)
		return
	}
	scale(alpha, x[:n])
}

func (g *tuned) Dnrm2(n int, x []float64, incX int) float64 {
	if incX == 1 && n > 0 && n <= len(x) {
		// In this range no square has overflowed, and none that matters has underflowed.
		if squares := dot(x[:n], x); squares > 1e-280 && squares < 1e300 {
			return math.Sqrt(squares)
		}
	}
	return g.Implementation.Dnrm2(n, x, incX)
}

func (g *tuned) Dgemv(op blas.Transpose, m, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	rows, cols := m, n
	if op != blas.NoTrans {
		rows, cols = n, m
	}
	if m*n >= 8*fewTerms && alpha != 0 && holds(x, cols, 1, incX) && holds(y, rows, 1, incY) {
		if v, ok := operand(op, rows, cols, a, lda); ok {
			multiplyVector(rows, cols, alpha, v, x, incX, beta, y, incY)
			return
		}
	}
	g.Implementation.Dgemv(op, m, n, alpha, a, lda, x, incX, beta, y, incY)
}

func (g *tuned) Dsymv(part blas.Uplo, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if n < 16 || alpha == 0 || incX != 1 || incY != 1 || n > min(len(x), len(y)) || !isTriangle(part) || !holds(a, n, n, lda) {
		g.Implementation.Dsymv(part, n, alpha, a, lda, x, incX, beta, y, incY)
		return
	}
	rescale(blas.All, 1, n, beta, y, n)
	addSymmetricProduct(part, alpha, view{a, lda, 1}, x[:n], y[:n])
}

func (g *tuned) Dtrsv(part blas.Uplo, op blas.Transpose, diag blas.Diag, n int, a []float64, lda int, x []float64, incX int) {
	if n < 32 || !applyTriangle(true, blas.Left, part, op, diag, n, 1, 1, a, lda, x, incX) {
		g.Implementation.Dtrsv(part, op, diag, n, a, lda, x, incX)
	}
}

func (g *tuned) Dtrsm(side blas.Side, part blas.Uplo, op blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if m*n < fewTerms && max(m, n) < 32 || !applyTriangle(true, side, part, op, diag, m, n, alpha, a, lda, b, ldb) {
		g.Implementation.Dtrsm(side, part, op, diag, m, n, alpha, a, lda, b, ldb)
	}
}

func (g *tuned) Dtrmm(side blas.Side, part blas.Uplo, op blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if m*n < fewTerms || !applyTriangle(false, side, part, op, diag, m, n, alpha, a, lda, b, ldb) {
		g.Implementation.Dtrmm(side, part, op, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// applyTriangle is Dtrsm if inverse is set and Dtrmm otherwise, and reports whether it took the call.
func applyTriangle(inverse bool, side blas.Side, part blas.Uplo, op blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) bool {
	order, count, vectors := m, n, view{b, ldb, 1}
	if side == blas.Right {
		order, count, vectors = n, m, vectors.transposed()
	}
	t, ok := newTriangle(part, op, diag, order, a, lda, inverse)
	if !ok || alpha == 0 || !isSide(side) || !holds(b, m, n, ldb) {
		return false
	}
	if side == blas.Right { // B T is the transpose of Tᵀ Bᵀ
		t.view, t.lower = t.transposed(), !t.lower
	}
	rescale(blas.All, m, n, alpha, b, ldb)
	if count == 1 && vectors.row != 1 {
		s := gather(b, order, vectors.row)
		defer s.scatter(b, vectors.row)
		vectors = view{s.Data, 1, 1}
	}
	t.apply(order, count, vectors)
	return true
}

func (g *tuned) Dgemm(opA, opB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if m*n*k >= fewTerms && alpha != 0 && holds(c, m, n, ldc) {
		left, leftOK := operand(opA, m, k, a, lda)
		right, rightOK := operand(opB, k, n, b, ldb)
		if leftOK && rightOK {
			multiply(blas.All, m, n, k, alpha, left, right, beta, view{c, ldc, 1})
			return
		}
	}
	g.Implementation.Dgemm(opA, opB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

func (g *tuned) Dsyrk(part blas.Uplo, op blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	if n*n*k >= 4*fewTerms && alpha != 0 && isTriangle(part) && holds(c, n, n, ldc) {
		if v, ok := operand(op, n, k, a, lda); ok {
			multiply(part, n, n, k, alpha, v, v.transposed(), beta, view{c, ldc, 1})
			return
		}
	}
	g.Implementation.Dsyrk(part, op, n, k, alpha, a, lda, beta, c, ldc)
}

func (g *tuned) Dsyr2k(part blas.Uplo, op blas.Transpose, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if n*n*k >= 6*fewTerms && alpha != 0 && isTriangle(part) && holds(c, n, n, ldc) {
		left, leftOK := operand(op, n, k, a, lda)
		right, rightOK := operand(op, n, k, b, ldb)
		if leftOK && rightOK {
			multiply(part, n, n, k, alpha, left, right.transposed(), beta, view{c, ldc, 1})
			multiply(part, n, n, k, alpha, right, left.transposed(), 1, view{c, ldc, 1})
			return
		}
	}
	g.Implementation.Dsyr2k(part, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

// Dsymm multiplies by a copy of A with both triangles filled.
func (g *tuned) Dsymm(side blas.Side, part blas.Uplo, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	order := m
	if side == blas.Right {
		order = n
	}
	if min(m, n) < 10 || !isSide(side) || !isTriangle(part) || !holds(a, order, order, lda) {
		g.Implementation.Dsymm(side, part, m, n, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	full := make([]float64, order*order)
	Transpose(full, order, a, lda, order, order)
	for i := range order {
		first, end := span(part, i, order)
		copy(full[i*order+first:], a[i*lda+first:i*lda+end])
	}
	if side == blas.Left {
		g.Dgemm(blas.NoTrans, blas.NoTrans, m, n, m, alpha, full, m, b, ldb, beta, c, ldc)
	} else {
		g.Dgemm(blas.NoTrans, blas.NoTrans, m, n, n, alpha, b, ldb, full, n, beta, c, ldc)
	}
}
