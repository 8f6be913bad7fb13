package simd

import (
	"math"

	"gonum.org/v1/gonum/blas"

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
	if m*n >= parallelEntries && machine.Idle() > 0 {
		shareProduct(alpha, a, x[:n], y[:m])
	} else {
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
	for i := top; i < bottom; {
		rows := 4
		if i+rows > bottom {
			rows = 1
		}
		// The rows are a triangle on the diagonal, and a rectangle from first to before end.
		first, end, corner := i+rows, len(x), a.from(i, i)
		if part == blas.Lower {
			first, end, corner = 0, i, corner.transposed()
		}
		xs, ys := x[i:i+rows], y[i:i+rows]
		if rest := a.data[i*a.row:]; first < end && rows == 4 {
			dotAndAddRows(&rest[first], a.row, end-first, alpha, &x[first], &y[first], &xs[0], &ys[0])
		} else if first < end {
			ys[0] += alpha * dot(rest[first:end], x[first:end])
			axpy(alpha*xs[0], rest[first:end], y[first:end])
		}
		for r := range xs {
			sum := 0.0
			for c, v := range xs {
				sum += v * corner.data[min(r, c)*corner.row+max(r, c)*corner.col]
			}
			ys[r] += alpha * sum
		}
		i += rows
	}
}
