package operator

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/machine"
)

// Gram returns AᵀWA, where W has the weights on its diagonal. They must not be negative, and nil
// weights are ones.
func Gram(a Linear, weights []float64) *mat.SymDense {
	_, cols := a.Dims()
	gram := mat.NewSymDense(cols, machine.Make[float64](cols*cols))
	addGram(gram.RawSymmetric(), 1, a, weights)
	return gram
}

// addGram adds factor·AᵀWA to sum. It takes the parts of a stack one by one, since some may be
// dense and others sparse.
func addGram(sum blas64.Symmetric, factor float64, a Linear, weights []float64) {
	// A term of a sparse product takes about as long as this many of a dense one.
	const sparsePenalty = 40
	switch a := a.(type) {
	case Scaled:
		addGram(sum, factor*a.Factor*a.Factor, a.Of, weights)
		return
	case Stack:
		for _, part := range a {
			addGram(sum, factor, part, weights)
			if n, _ := part.Dims(); weights != nil {
				weights = weights[n:]
			}
		}
		return
	case *Convolution:
		if column, row, misfit := a.kernel.separate(); misfit <= roundingMisfit && weights == nil {
			addKronecker(sum, factor, column.gram(a.shape.Rows, a.boundary), row.gram(a.shape.Cols, a.boundary))
			return
		}
	}
	rows, cols := a.Dims()
	switch share := Entries(a) / float64(rows) / float64(cols); {
	case rows == 0:
	case sparsePenalty*share*share < 1:
		sparse := ToSparse(a)
		for i := range rows {
			index, value := sparse.Row(i)
			weight := factor
			if weights != nil {
				weight *= weights[i]
			}
			for k, col := range index {
				line, first, rest := sum.Data[int(col)*sum.Stride:], weight*value[k], value[k:]
				for l, other := range index[k:] {
					line[other] += first * rest[l]
				}
			}
		}
	case weights == nil:
		addDenseGram(sum, factor, View(a).RawMatrix())
	default:
		dense := ToDense(a)
		for i := range rows {
			floats.Scale(math.Sqrt(weights[i]), dense.RawRowView(i))
		}
		addDenseGram(sum, factor, dense.RawMatrix())
	}
}

// gram returns AᵀA, where A convolves n values with a kernel that is one row or one column.
func (s stencil) gram(n int, boundary Boundary) *mat.Dense {
	a := ToDense(&Convolution{shape: Vector(n), boundary: boundary, kernel: stencil{Vector(len(s.weights)), s.weights}})
	var gram mat.Dense
	gram.Mul(a.T(), a)
	return &gram
}

// addKronecker adds to sum the matrix whose blocks are inner times each entry of outer, and times a factor.
func addKronecker(sum blas64.Symmetric, factor float64, outer, inner *mat.Dense) {
	n := inner.RawMatrix().Rows
	for i := range sum.N {
		line, own := sum.Data[i*sum.Stride:][:sum.N], inner.RawRowView(i%n)
		for block := i / n; block*n < sum.N; block++ {
			if weight, from := outer.At(i/n, block), max(i-block*n, 0); weight != 0 {
				simd.Axpy(factor*weight, own[from:], line[block*n:][from:n])
			}
		}
	}
}

// addDenseGram adds factor·AᵀA to sum. It leaves out the zeros on either side of each panel of rows, which
// are most of a band or half of a triangle.
func addDenseGram(sum blas64.Symmetric, factor float64, a blas64.General) {
	const panel = 128
	for top, bottom := 0, 0; top < a.Rows; top = bottom {
		left, right := a.Cols, 0
		for ; bottom < min(top+panel, a.Rows); bottom++ {
			row := a.Data[bottom*a.Stride:][:a.Cols]
			if first := slices.IndexFunc(row[:left], func(v float64) bool { return v != 0 }); first >= 0 {
				left = first
			}
			end := a.Cols
			for end > right && row[end-1] == 0 {
				end--
			}
			right = end
		}
		if right-left == a.Cols { // There is no such shape.
			bottom = a.Rows
		}
		if left < right {
			blas64.Implementation().Dsyrk(blas.Upper, blas.Trans, right-left, bottom-top, factor, a.Data[top*a.Stride+left:], a.Stride, 1, sum.Data[left*sum.Stride+left:], sum.Stride)
		}
	}
}
