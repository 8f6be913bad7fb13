package gaussian

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// band is a banded upper triangular factor.
type band blas64.TriangularBand

// bandwidth returns the number of diagonals of the posterior precision above the main one.
func bandwidth(a operator.Linear, prior []Block) int {
	width := operator.Bandwidth(a)
	for _, b := range prior {
		if m, ok := b.Covariance.(*field.Markov); ok {
			width = max(width, m.Bandwidth())
		}
	}
	return width
}

// factorBand factors the posterior precision, and returns its condition, which is infinite if it fails.
func (p *precisionSide) factorBand() (factor, float64, error) {
	n, width := p.n, bandwidth(p.a, p.Prior)
	if err := need(n, width+1+int(2*operator.Entries(p.a))/n, "the banded posterior precision"); err != nil {
		return nil, 0, err
	}
	h := operator.BandGram(p.a, squares(p.weight, p.m), width).Data
	p.eachPrecision(func(j, k int, value float64) { h[j*width+k] += value })
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = h[i*(width+1)]
	}
	if _, ok := lapack64.Pbtrf(blas64.SymmetricBand{Uplo: blas.Upper, N: n, K: width, Stride: width + 1, Data: h}); !ok {
		return nil, math.Inf(1), nil
	}
	r := band{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, K: width, Stride: width + 1, Data: h}
	c, _ := condition(r, diagonal)
	return r, c, nil
}

func (r band) divide(batch []float64)        { r.divideBy(batch, blas.NoTrans) }
func (r band) divideAdjoint(batch []float64) { r.divideBy(batch, blas.Trans) }

func (r band) divideBy(batch []float64, t blas.Transpose) {
	rows := rowsOf(batch, r.N)
	columns := mat.DenseCopyOf(rows.T())
	lapack64.Tbtrs(t, blas64.TriangularBand(r), columns.RawMatrix())
	rows.Copy(columns.T())
}

func (r band) logDet() (sum float64) {
	for i := range r.N {
		sum += 2 * math.Log(r.Data[i*r.Stride])
	}
	return sum
}

// variances runs Takahashi's recurrence by blocks, from the last row up. With I a block of rows, J
// the band after it and X = R[I,I]⁻¹ R[I,J], it has Σ[I,J] = -X Σ[J,J] and
// Σ[I,I] = (R[I,I]ᵀ R[I,I])⁻¹ - Σ[I,J] Xᵀ.
func (r band) variances(ctx context.Context) ([]float64, error) {
	step := min(max(r.K, 16), 128)
	stride := step + r.K
	if err := need(2*stride+step, stride, "a window on the posterior covariance"); err != nil {
		return nil, err
	}
	view := func(data []float64, col, rows, cols int) blas64.General {
		return blas64.General{Rows: rows, Cols: cols, Stride: stride, Data: data[col:]}
	}
	v, strip := make([]float64, r.N), make([]float64, step*stride)
	window, next := make([]float64, stride*stride), make([]float64, stride*stride)
	for end := r.N; end > 0 && ctx.Err() == nil; end -= step {
		size, width := min(step, end), min(r.K, r.N-end)
		first := end - size
		clear(strip)
		for i := range size {
			copy(strip[i*stride+i:i*stride+size+width], r.Data[(first+i)*r.Stride:][:r.K+1])
		}
		corner := blas64.Triangular(newTriangle(strip, size, stride))
		x, own := view(strip, size, size, width), view(next, 0, size, size)
		if width > 0 {
			blas64.Trsm(blas.Left, blas.NoTrans, 1, corner, x)
		}
		lapack64.Potri(corner)
		for i := range size {
			for j := i; j < size; j++ {
				next[i*stride+j], next[j*stride+i] = strip[i*stride+j], strip[i*stride+j]
			}
		}
		if width > 0 {
			cross := view(next, size, size, width)
			blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, x, view(window, 0, width, width), 0, cross)
			blas64.Gemm(blas.NoTrans, blas.Trans, -1, cross, x, 1, own)
		}
		for j := range min(width, r.K-size) {
			row := next[(size+j)*stride:]
			copy(row[size:size+width], window[j*stride:])
			for i := range size {
				row[i] = next[i*stride+size+j]
			}
		}
		for i := range size {
			v[first+i] = next[i*stride+i]
		}
		window, next = next, window
	}
	return v, ctx.Err()
}
