package operator

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/bip/bip/internal/kernels/simd"
)

// BandGram is [Gram] as an upper band of so many diagonals above the main one, which are at least [Bandwidth].
func BandGram(a Linear, weights []float64, width int) blas64.SymmetricBand {
	rows, cols := a.Dims()
	band := blas64.SymmetricBand{Uplo: blas.Upper, N: cols, K: width, Stride: width + 1, Data: make([]float64, cols*(width+1))}
	if 4*Entries(a) > float64(rows)*float64(cols) {
		whole := Gram(a, weights).RawSymmetric()
		for i := range cols {
			copy(band.Data[i*band.Stride:], whole.Data[i*whole.Stride+i:][:min(width+1, cols-i)])
		}
		return band
	}
	sparse := ToSparse(a)
	for i := range rows {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		// Entry (j, k) is at j*width + k. Each run of neighbouring columns is added at once.
		index, value := sparse.Row(i)
		for start, end := 0, 1; end <= len(index); end++ {
			if end < len(index) && index[end] == index[end-1]+1 {
				continue
			}
			for e, j := range index[:end] {
				from := max(e, start)
				simd.Axpy(weight*value[e], value[from:end], band.Data[int(j)*width+int(index[from]):][:end-from])
			}
			start = end
		}
	}
	return band
}
