package simd

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/bip/bip/internal/machine"
)

// parallelEntries is the size of a matrix whose product with a vector is worth a second thread.
const parallelEntries = 1 << 19

// gather copies n numbers that lie inc apart.
func gather(x []float64, n, inc int) *Scratch {
	s := NewScratch(n)
	for i := range s.Data {
		s.Data[i] = x[i*inc]
	}
	return s
}

// scatter undoes gather, and releases s.
func (s *Scratch) scatter(x []float64, inc int) {
	for i, v := range s.Data {
		x[i*inc] = v
	}
	s.Release()
}

// multiplyVector sets y to alpha A x + beta y, where A is m x n. No size is 0.
func multiplyVector(m, n int, alpha float64, a view, x []float64, incX int, beta float64, y []float64, incY int) {
	if incX != 1 {
		s := gather(x, n, incX)
		defer s.Release()
		x = s.Data
	}
	if incY != 1 {
		s := gather(y, m, incY)
		defer s.scatter(y, incY)
		y = s.Data
	}
	rescale(blas.All, 1, m, beta, y, m)
	const shortRow, manyRows = 16, 16
	switch most := n &^ 3; {
	case a.row == 1 && m <= shortRow && n >= manyRows && a.col > 1:
		addShortRows(&a.data[0], a.col, most, m, alpha, &x[0], &y[0])
		if most < n {
			addProduct(alpha, a.from(0, most), x[most:n], y[:m])
		}
	case m*n >= parallelEntries && machine.Idle() > 0:
		shareProduct(alpha, a, x[:n], y[:m])
	default:
		addProduct(alpha, a, x[:n], y[:m])
	}
}

// shareProduct is addProduct on the idle slots. Cuts at multiples of 4 rows change no bit.
func shareProduct(alpha float64, a view, x, y []float64) {
	height := 64 * ceilDiv(len(y), 64*(machine.Idle()+1))
	machine.Parallel(ceilDiv(len(y), height), func(task int) {
		i := task * height
		addProduct(alpha, a.from(i, 0), x, y[i:min(i+height, len(y))])
	})
}

// addProduct adds alpha A x to y.
func addProduct(alpha float64, a view, x, y []float64) {
	m, n := len(y), len(x)
	if a.col == 1 && (a.row != 1 || n > 1) {
		if m >= 4 {
			dotRows(&a.data[0], a.row, m&^3, n, alpha, &x[0], &y[0])
		}
		for i := m &^ 3; i < m; i++ {
			y[i] += alpha * dot(a.data[i*a.row:][:n], x)
		}
		return
	}
	if n >= 4 {
		addRows(&a.data[0], a.col, n&^3, m, alpha, &x[0], &y[0])
	}
	for j := n &^ 3; j < n; j++ {
		axpy(alpha*x[j], a.data[j*a.col:][:m], y)
	}
}

// roundTrip is [RoundTrip] in one pass over the matrix, with the bits of two. It declines a
// matrix that is small or narrow, or that several threads would read sooner.
func roundTrip(a blas64.General, x, y, z []float64) bool {
	if a.Rows < 8 || a.Cols < 64 || a.Rows*a.Cols >= parallelEntries && machine.Idle() > 0 {
		return false
	}
	_ = a.Data[(a.Rows-1)*a.Stride+a.Cols-1]
	x, y, z = x[:a.Cols], y[:a.Rows], z[:a.Cols]
	rows, most := view{a.Data, a.Stride, 1}, a.Rows&^3
	clear(z)
	addProduct(1, rows, x, y[:4])
	dotRowsAddLast(&a.Data[4*a.Stride], a.Stride, most-4, a.Cols, &x[0], &y[0], &z[0])
	if most < a.Rows {
		addProduct(1, rows.from(most, 0), x, y[most:])
	}
	addProduct(1, rows.from(most-4, 0).transposed(), y[most-4:], z)
	return true
}

// addSymmetricProduct adds alpha A x to y, reading one triangle of A. A large triangle is cut into
// strips of equal area, by its size alone, whose sums are added in order.
func addSymmetricProduct(part blas.Uplo, alpha float64, a view, x, y []float64) {
	n := len(x)
	strips := min(8, n*n/parallelEntries) &^ 1
	if strips == 0 {
		addSymmetricRows(part, 0, n, alpha, a, x, y)
		return
	}
	edge := func(strip int) int {
		if part == blas.Upper {
			return n - int(float64(n)*math.Sqrt(float64(strips-strip)/float64(strips)))
		}
		return int(float64(n) * math.Sqrt(float64(strip)/float64(strips)))
	}
	sums := NewScratch(strips * n)
	defer sums.Release()
	clear(sums.Data)
	machine.Parallel(strips, func(strip int) {
		addSymmetricRows(part, edge(strip), edge(strip+1), alpha, a, x, sums.Data[strip*n:][:n])
	})
	for strip := range strips {
		axpy(1, sums.Data[strip*n:][:n], y)
	}
}

// addSymmetricRows adds the terms of the triangle's rows from top to before bottom.
func addSymmetricRows(part blas.Uplo, top, bottom int, alpha float64, a view, x, y []float64) {
	beside := func(i, rows int) (first, end int) {
		if part == blas.Lower {
			return 0, i
		}
		return i + rows, len(x)
	}
	i, r, c := top, a.row, 1 // with these strides, a corner on the diagonal reads as an upper triangle
	if part == blas.Lower {
		r, c = c, r
	}
	for ; i+4 <= bottom; i += 4 {
		u, v, d := (*[4]float64)(x[i:]), (*[4]float64)(y[i:]), a.data[i*(r+c):]
		if first, end := beside(i, 4); first < end {
			dotAndAddRows(&a.data[i*a.row+first], a.row, end-first, alpha, &x[first], &y[first], &u[0], &v[0])
		}
		d01, d02, d03, d12, d13, d23 := d[c], d[2*c], d[3*c], d[r+2*c], d[r+3*c], d[2*r+3*c]
		v[0] += alpha * (d[0]*u[0] + d01*u[1] + d02*u[2] + d03*u[3])
		v[1] += alpha * (d01*u[0] + d[r+c]*u[1] + d12*u[2] + d13*u[3])
		v[2] += alpha * (d02*u[0] + d12*u[1] + d[2*(r+c)]*u[2] + d23*u[3])
		v[3] += alpha * (d03*u[0] + d13*u[1] + d23*u[2] + d[3*(r+c)]*u[3])
	}
	for ; i < bottom; i++ {
		row := a.data[i*a.row:]
		first, end := beside(i, 1)
		y[i] += alpha * (row[i]*x[i] + dot(row[first:end], x[first:end]))
		axpy(alpha*x[i], row[first:end], y[first:end])
	}
}
