package scatter

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

// An orthogonaliser makes columns orthonormal in their order, by Gram-Schmidt.
type orthogonaliser struct {
	// columns are the rows of table. The rows of shares, and of upper, hold how much
	// of each earlier column was taken out of one, and then what was left.
	columns, shares [][]float64
	table, upper    blas64.General
	// lengths are those that the columns had at first.
	lengths []float64
}

func newOrthogonaliser(table blas64.General) *orthogonaliser {
	n := table.Rows
	o := &orthogonaliser{table: table, upper: blas64.General{Rows: n, Cols: n, Stride: n, Data: make([]float64, n*n)}}
	o.columns, o.shares = slices.Collect(slices.Chunk(table.Data, table.Cols)), slices.Collect(slices.Chunk(o.upper.Data, n))
	for _, column := range o.columns {
		o.lengths = append(o.lengths, length(column))
	}
	return o
}

func length(column []float64) float64 { return math.Sqrt(kernels.Dot(column, column)) }

// take makes column j, which is the next, orthonormal to the earlier ones. It clears a column that they
// all but span, as powers of a flag are, and reports false.
func (o *orthogonaliser) take(j int) bool {
	const block = 16
	if j > 0 && j%block == 0 {
		o.project(j, min(block, len(o.columns)-j))
	}
	column, shares, left := o.columns[j], o.shares[j], 0.0
	for _, from := range [2]int{j - j%block, 0} { // one pass is enough if little cancels
		for i := from; i < j; i++ {
			share := kernels.Dot(o.columns[i], column)
			kernels.Axpy(-share, o.columns[i], column)
			shares[i] += share
		}
		if left = length(column); left > o.lengths[j]/2 {
			break
		}
	}
	if left <= 1e-4*o.lengths[j] {
		clear(column)
		return false
	}
	shares[j] = left
	floats.Scale(1/left, column)
	return true
}

// project takes all the columns before j out of the next few at once.
func (o *orthogonaliser) project(j, count int) {
	done, next, shares := o.table, o.table, o.upper
	done.Rows, next.Rows, next.Data = j, count, next.Data[j*next.Stride:]
	shares.Rows, shares.Cols, shares.Data = count, j, shares.Data[j*shares.Stride:]
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, next, done, 0, shares)
	blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, shares, done, 1, next)
}
