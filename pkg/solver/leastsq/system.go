// Package leastsq solves linear least squares, min ‖Ax − b‖: by orthogonal
// factorisation, within bounds, and matrix-free.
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
	"github.com/bip/bip/pkg/operator"
)

const eps = 0x1p-52

// A System is a problem reduced by orthogonal transformations, so that
// ‖Ax − b‖² = ‖Rx − C‖² + Rest for every x.
type System struct {
	// R is zero below its diagonal, and has no more rows than columns.
	R    *mat.Dense
	C    []float64
	Rest float64
	// Tolerance is the relative accuracy of the columns of A. Columns that are dependent
	// to within it count as dependent.
	Tolerance float64

	// If R came from the normal equations, these are AᵀA, R⁻¹ and the lengths of A's columns.
	normal  *mat.SymDense
	inverse *mat.Dense
	norms   []float64
}

// Problems of up to narrow columns are reduced in blocks of rows that stay in the cache.
const narrow, blockRows = 24, 248

// leastNormal is the least rows times columns squared at which the normal equations are quicker.
const leastNormal = 2000

// Reduce factors a by Householder reflections. A nil b is zero.
func Reduce(a mat.Matrix, b []float64) *System { return reduce(a, b, false) }

// ReduceQuickly is [Reduce] for the steps of a search. It takes the normal equations
// where a is so well-conditioned that they keep 11 digits.
func ReduceQuickly(a mat.Matrix, b []float64) *System { return reduce(a, b, true) }

// Normal reports whether R came from the normal equations.
func (s *System) Normal() bool { return s.normal != nil }

func newSystem(m, n int) *System { return &System{Tolerance: eps * float64(max(8, n, min(m, 1000)))} }

func reduce(a mat.Matrix, b []float64, quickly bool) *System {
	m, n := a.Dims()
	if b == nil {
		b = make([]float64, m)
	}
	s := newSystem(m, n)
	if quickly && m >= n && m*n*n >= leastNormal && s.reduceDenseNormal(a, b) {
		return s
	}
	if n <= narrow && m >= n {
		s.reduceNarrow(a, b)
		return s
	}
	q, r := kernels.QR(a)
	c := append([]float64(nil), b...)
	q.ApplyTransposed(mat.NewDense(m, 1, c))
	k := min(m, n)
	s.R, s.C, s.Rest = r, c[:k:k], kernels.Dot(c[k:], c[k:])
	return s
}

// reduceNarrow folds each block of rows of [a b] into the triangle.
func (s *System) reduceNarrow(a mat.Matrix, b []float64) {
	m, n := a.Dims()
	height := min(m, blockRows)
	work := make([]float64, (n+1)*(height+n))
	r, block := work[:n*n:n*n], work[n*n+n:]
	s.R, s.C = mat.NewDense(n, n, r), work[n*n:n*n+n:n*n+n]
	for first := 0; first < m; first += height {
		rows := min(height, m-first)
		column := func(j int) []float64 { return block[j*height:][:rows] }
		for j := range n {
			copyColumn(column(j), a, first, j)
		}
		copy(column(n), b[first:])
		for j := range n {
			v, head := column(j), r[j*n+j]
			length := norm(v)
			if length == 0 {
				continue
			}
			diagonal := -math.Copysign(math.Hypot(head, length), head)
			tau := (diagonal - head) / diagonal
			floats.Scale(1/(head-diagonal), v)
			r[j*n+j] = diagonal
			for k := j + 1; k <= n; k++ {
				top := &s.C[j]
				if k < n {
					top = &r[j*n+k]
				}
				w := tau * (*top + kernels.Dot(v, column(k)))
				*top -= w
				kernels.Axpy(-w, v, column(k))
			}
		}
		s.Rest += kernels.Dot(column(n), column(n))
	}
}

func copyColumn(dst []float64, a mat.Matrix, first, j int) {
	if t, ok := a.(mat.Transpose); ok {
		if d, ok := t.Matrix.(*mat.Dense); ok {
			copy(dst, d.RawRowView(j)[first:])
			return
		}
	}
	if d, ok := a.(*mat.Dense); ok {
		raw := d.RawMatrix()
		for i := range dst {
			dst[i] = raw.Data[(first+i)*raw.Stride+j]
		}
		return
	}
	for i := range dst {
		dst[i] = a.At(first+i, j)
	}
}

// norm is the Euclidean norm, by the slow safe way only where the squares leave the floats.
func norm(x []float64) float64 {
	if sum := kernels.Dot(x, x); sum > 1e-280 && sum < 1e280 {
		return math.Sqrt(sum)
	}
	return floats.Norm(x, 2)
}

// Norms returns the lengths of the columns of A.
func (s *System) Norms() []float64 {
	if s.norms != nil {
		return slices.Clone(s.norms)
	}
	k, n := s.R.Dims()
	norms, column := make([]float64, n), make([]float64, k)
	for j := range norms {
		above := column[:min(k, j+1)]
		copyColumn(above, s.R, 0, j)
		norms[j] = norm(above)
	}
	return norms
}

// Scale multiplies A by a positive factor.
func (s *System) Scale(factor float64) {
	if floats.Scale(factor, s.R.RawMatrix().Data); s.normal != nil {
		floats.Scale(factor*factor, s.normal.RawSymmetric().Data)
		floats.Scale(1/factor, s.inverse.RawMatrix().Data)
		floats.Scale(factor, s.norms)
	}
}

// Picking returns the system in some of the unknowns.
func (s *System) Picking(columns []int) *System {
	if s.normal != nil {
		var normal mat.SymDense
		normal.SubsetSym(s.normal, columns)
		d, a := &System{Tolerance: s.Tolerance}, operator.Multiply(operator.Dense{Matrix: s.R}, operator.Transpose{Of: operator.Select{Index: columns, Cols: len(s.norms)}})
		if d.reduceNormal(a, &normal, s.C, mostCorrectedLoss) {
			d.Rest += s.Rest
			return d
		}
	}
	return s.derived(picked(s.R, columns), s.C)
}

// With returns the system that has more rows, with the right-hand side b or zero.
func (s *System) With(rows mat.Matrix, b []float64) *System {
	var stack mat.Dense
	stack.Stack(s.R, rows)
	c := make([]float64, stack.RawMatrix().Rows)
	copy(c[copy(c, s.C):], b)
	return s.derived(&stack, c)
}

// Damped returns the system with the further rows weight·scale[j]·x[j] = 0.
func (s *System) Damped(weight float64, scale []float64) *System {
	k, n := s.R.Dims()
	if n > narrow {
		if d := s.heavilyDamped(weight, scale); d != nil {
			return d
		}
	}
	stack, c := mat.NewDense(k+n, n, nil), make([]float64, k+n)
	stack.Copy(s.R)
	copy(c, s.C)
	for j, d := range scale {
		stack.Set(k+j, j, weight*d)
	}
	return s.derived(stack, c)
}

// heavilyDamped takes the quicker way of the normal equations, or returns nil if the damping
// is too light for them to keep six digits.
func (s *System) heavilyDamped(weight float64, scale []float64) *System {
	for j, length := range s.Norms() {
		if weight*scale[j] < 1e-5*length {
			return nil
		}
	}
	n := len(scale)
	normal := mat.NewSymDense(n, nil)
	blas64.Syrk(blas.Trans, 1, s.R.RawMatrix(), 0, normal.RawSymmetric())
	for j, d := range scale {
		normal.SetSym(j, j, normal.At(j, j)+weight*weight*d*d)
	}
	factor, ok := lapack64.Potrf(normal.RawSymmetric())
	if !ok {
		return nil
	}
	c := s.Pull()
	blas64.Trsv(blas.Trans, factor, vector(c))
	return &System{R: mat.NewDense(n, n, factor.Data), C: c, Rest: s.Rest + kernels.Dot(s.C, s.C) - kernels.Dot(c, c), Tolerance: s.Tolerance}
}

// Along returns the system in z, where x is basis times z.
func (s *System) Along(basis mat.Matrix) *System {
	var product mat.Dense
	product.Mul(s.R, basis)
	return s.derived(&product, s.C)
}

func (s *System) derived(a mat.Matrix, b []float64) *System {
	d := Reduce(a, b)
	d.Rest, d.Tolerance = d.Rest+s.Rest, max(d.Tolerance, s.Tolerance)
	return d
}

// Gain returns how much less ‖Ax − b‖² is than ‖b‖², without the cancellation of their difference.
func (s *System) Gain(x []float64) (gain float64) {
	for i, c := range s.C {
		fitted := kernels.Dot(s.R.RawRowView(i)[i:], x[i:])
		gain += fitted * (2*c - fitted)
	}
	return gain
}

// Pull returns Aᵀb.
func (s *System) Pull() []float64 {
	_, n := s.R.Dims()
	pull := make([]float64, n)
	blas64.Gemv(blas.Trans, 1, s.R.RawMatrix(), vector(s.C), 0, vector(pull))
	return pull
}

// SolveNormal overwrites g with (AᵀA)⁻¹g, for a system of full rank.
func (s *System) SolveNormal(g []float64) { solveFactored(upper(s.R, len(g)), g) }

func solveFactored(r blas64.Triangular, g []float64) {
	blas64.Trsv(blas.Trans, r, vector(g))
	blas64.Trsv(blas.NoTrans, r, vector(g))
}

func vector(x []float64) blas64.Vector { return blas64.Vector{N: len(x), Inc: 1, Data: x} }

// upper views the leading n x n triangle of r.
func upper(r *mat.Dense, n int) blas64.Triangular {
	raw := r.RawMatrix()
	return blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: raw.Stride, Data: raw.Data}
}
