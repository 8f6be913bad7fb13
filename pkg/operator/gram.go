package operator

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Gram returns AᵀWA, where W has the weights on its diagonal. They must not be negative, and nil
// weights are ones.
func Gram(a Linear, weights []float64) *mat.SymDense {
	// A term of a sparse product takes about as long as this many of a dense one.
	const sparsePenalty = 40
	rows, cols := a.Dims()
	gram := mat.NewSymDense(cols, nil)
	raw := gram.RawSymmetric()
	weight := func(i int) float64 {
		if weights == nil {
			return 1
		}
		return weights[i]
	}
	if share := Entries(a) / float64(rows) / float64(cols); sparsePenalty*share*share < 1 {
		sparse := ToSparse(a)
		for i := range rows {
			index, value := sparse.Row(i)
			for k, col := range index {
				line, factor, rest := raw.Data[int(col)*raw.Stride:], weight(i)*value[k], value[k:]
				for l, other := range index[k:] {
					line[other] += factor * rest[l]
				}
			}
		}
		return gram
	}
	if weights == nil {
		blas64.Syrk(blas.Trans, 1, View(a).RawMatrix(), 0, raw)
		return gram
	}
	dense := ToDense(a)
	for i := range rows {
		floats.Scale(math.Sqrt(weights[i]), dense.RawRowView(i))
	}
	blas64.Syrk(blas.Trans, 1, dense.RawMatrix(), 0, raw)
	return gram
}
