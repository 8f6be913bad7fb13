package gaussian

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/bip/bip/internal/kernels/simd"
)

// An inverse solves systems with a positive definite matrix H.
type inverse interface {
	// solve overwrites a batch with H⁻¹ times it. A factor needs no tolerance.
	solve(ctx context.Context, batch []float64, t tolerance) error
}

// A factor is a square R with RᵀR = H.
type factor interface {
	// divide overwrites a batch with R⁻¹ times it, and divideAdjoint with R⁻ᵀ times it.
	divide(batch []float64)
	divideAdjoint(batch []float64)
	logDet() float64
	// variances returns the diagonal of H⁻¹.
	variances(ctx context.Context) ([]float64, error)
}

// factored is the inverse that a factor gives.
type factored struct{ factor }

func (f factored) solve(_ context.Context, batch []float64, _ tolerance) error {
	f.divideAdjoint(batch)
	f.divide(batch)
	return nil
}

// condition estimates the norm of the inverse of H, once H is scaled to a unit diagonal, by inverse
// iteration. It also returns the direction that H holds least.
func condition(f factor, diagonal []float64) (float64, []float64) {
	scale, x, growth := make([]float64, len(diagonal)), probe(len(diagonal)), 0.0
	for i, d := range diagonal {
		scale[i] = math.Sqrt(d)
	}
	for range 2 {
		floats.Mul(x, scale)
		f.divideAdjoint(x)
		f.divide(x)
		floats.Mul(x, scale)
		growth = floats.Norm(x, 2)
		floats.Scale(1/growth, x)
	}
	if math.IsNaN(growth) {
		return math.Inf(1), x
	}
	return growth, x
}

// triangle is a dense upper triangular factor.
type triangle blas64.Triangular

// cholesky factors the upper triangle of h in place, and returns its condition, which is infinite if it fails.
func cholesky(h []float64, n int) (triangle, float64) {
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = h[i*n+i]
	}
	r := newTriangle(h, n, n)
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: h}); !ok {
		return r, math.Inf(1)
	}
	c, _ := condition(r, diagonal)
	return r, c
}

func newTriangle(data []float64, n, stride int) triangle {
	return triangle{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: stride, Data: data}
}

func (r triangle) divide(batch []float64)        { r.divideBy(batch, blas.NoTrans, blas.Trans) }
func (r triangle) divideAdjoint(batch []float64) { r.divideBy(batch, blas.Trans, blas.NoTrans) }

func (r triangle) divideBy(batch []float64, left, right blas.Transpose) {
	if len(batch) == r.N {
		blas64.Trsv(left, blas64.Triangular(r), blas64.Vector{N: r.N, Inc: 1, Data: batch})
	} else {
		blas64.Trsm(blas.Right, right, 1, blas64.Triangular(r), rowsOf(batch, r.N).RawMatrix())
	}
}

// multiply overwrites a batch with R times it.
func (r triangle) multiply(batch []float64) {
	blas64.Trmm(blas.Right, blas.Trans, 1, blas64.Triangular(r), rowsOf(batch, r.N).RawMatrix())
}

func (r triangle) logDet() (sum float64) {
	for i := range r.N {
		sum += 2 * math.Log(math.Abs(r.Data[i*r.Stride+i]))
	}
	return sum
}

// columns returns count columns of R⁻¹, from first on, each cut off at first+count, after which
// it is zero. They lie in room that is large enough for any panel, so that each reuses the last one's.
func (r triangle) columns(first, count int) *simd.Scratch {
	room := simd.NewScratch(count * r.N)
	n, b := first+count, blas64.Implementation()
	room.Data = room.Data[:count*n]
	// They end in the inverse of their own corner of R. The rest is minus that, times the rows above it, over their corner.
	corner := room.Data[first:]
	for k := range count {
		clear(corner[k*n:][:count])
		corner[k*n+k] = 1
	}
	b.Dtrsm(blas.Right, blas.Upper, blas.Trans, blas.NonUnit, count, count, 1, r.Data[first*(r.Stride+1):], r.Stride, corner, n)
	if first > 0 {
		simd.Transpose(room.Data, n, r.Data[first:], r.Stride, first, count)
		b.Dtrmm(blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, count, first, -1, corner, n, room.Data, n)
		b.Dtrsm(blas.Right, blas.Upper, blas.Trans, blas.NonUnit, count, first, 1, r.Data, r.Stride, room.Data, n)
	}
	return room
}

func (r triangle) variances(ctx context.Context) ([]float64, error) {
	v := make([]float64, r.N)
	return v, sumPanels(ctx, v, r.N, r.N, func(first, count int) ([]float64, error) {
		columns := r.columns(first, count)
		defer columns.Release()
		return squares(columns.Data, first+count), nil
	})
}
