package gaussian

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/operator"
)

// blockMap is a block-diagonal matrix that acts on batches.
type blockMap []part

type part struct {
	rows, cols int
	apply      func(dst, src []float64)
}

func square(n int, apply func(dst, src []float64)) part { return part{n, n, apply} }

func zero(dst, _ []float64)       { clear(dst) }
func identity(dst, src []float64) { copy(dst, src) }

func (m blockMap) dims() (rows, cols int) {
	for _, p := range m {
		rows, cols = rows+p.rows, cols+p.cols
	}
	return rows, cols
}

func (m blockMap) apply(dst, src []float64) {
	rows, cols := m.dims()
	count, row, col := len(src)/cols, 0, 0
	for _, p := range m {
		if len(m) == 1 || count == 1 {
			p.apply(dst[row:][:count*p.rows], src[col:][:count*p.cols])
		} else {
			in, out := make([]float64, count*p.cols), make([]float64, count*p.rows)
			for k := range count {
				copy(in[k*p.cols:][:p.cols], src[k*cols+col:])
			}
			p.apply(out, in)
			for k := range count {
				copy(dst[k*rows+row:][:p.rows], out[k*p.rows:])
			}
		}
		row, col = row+p.rows, col+p.cols
	}
}

// of returns the image of a batch.
func (m blockMap) of(src []float64) []float64 {
	rows, cols := m.dims()
	dst := make([]float64, len(src)/cols*rows)
	m.apply(dst, src)
	return dst
}

// rowsOf views a batch of vectors of length n as a matrix.
func rowsOf(batch []float64, n int) *mat.Dense { return mat.NewDense(len(batch)/n, n, batch) }

// times returns A x for a batch.
func times(a operator.Linear, x []float64) []float64 {
	rows, cols := a.Dims()
	dst := make([]float64, len(x)/cols*rows)
	operator.ApplyRows(rowsOf(dst, rows), a, rowsOf(x, cols))
	return dst
}

// units returns count rows of the identity of size n, from first on.
func units(first, count, n int) []float64 {
	batch := make([]float64, count*n)
	for k := range count {
		batch[k*n+first+k] = 1
	}
	return batch
}

// someRows returns count rows of A, from first on.
func someRows(a operator.Linear, first, count int) []float64 {
	rows, cols := a.Dims()
	if d, ok := a.(operator.Dense); ok {
		return mat.DenseCopyOf(d.Matrix.Slice(first, first+count, 0, cols)).RawMatrix().Data
	}
	s, ok := a.(*operator.Sparse)
	if !ok {
		return times(operator.Transpose{Of: a}, units(first, count, rows))
	}
	batch := make([]float64, count*cols)
	for k := range count {
		index, value := s.Row(first + k)
		for e, j := range index {
			batch[k*cols+int(j)] = value[e]
		}
	}
	return batch
}

// topRows returns the first count rows of A.
func topRows(a operator.Linear, count int) operator.Linear {
	rows, cols := a.Dims()
	switch a := a.(type) {
	case operator.Dense:
		return operator.Dense{Matrix: a.Matrix.Slice(0, count, 0, cols).(*mat.Dense)}
	case *operator.Sparse:
		return &operator.Sparse{Cols: cols, Start: a.Start[:count+1], Index: a.Index[:a.Start[count]], Value: a.Value[:a.Start[count]]}
	}
	index := make([]int, count)
	for i := range index {
		index[i] = i
	}
	return operator.Product{Left: operator.Select{Index: index, Cols: rows}, Right: a}
}

func multiplyEach(batch, by []float64) {
	for n := len(by); len(batch) > 0; batch = batch[n:] {
		kernels.Mul(batch[:n], batch[:n], by)
	}
}

// dots returns the inner product of each pair of vectors of length n.
func dots(a, b []float64, n int) []float64 {
	products := make([]float64, len(a)/n)
	for k := range products {
		products[k] = kernels.Dot(a[k*n:][:n], b[k*n:][:n])
	}
	return products
}

// squares returns the sum of the squares of a batch, element by element.
func squares(batch []float64, n int) []float64 {
	sums, room := make([]float64, n), simd.NewScratch(n)
	defer room.Release()
	for ; len(batch) > 0; batch = batch[n:] {
		kernels.Axpy(1, kernels.Mul(room.Data, batch[:n], batch[:n]), sums)
	}
	return sums
}

// panelSize returns how many vectors of length n to work on at once.
func panelSize(n int) int { return max(1, min(192, 1<<21/n)) }

// sumPanels cuts total vectors of length n into panels and adds what do returns for each to the start
// of sum, always in the same order. The panels run on any idle slots.
func sumPanels(ctx context.Context, sum []float64, total, n int, do func(first, count int) ([]float64, error)) error {
	const together = 8
	size := min(panelSize(n), 32*(1+total/320)) // narrow panels follow a small triangle closely
	for start := 0; start < total; start += together * size {
		var terms [together][]float64
		var errs [together]error
		machine.Parallel(min(together, (total-start+size-1)/size), func(k int) {
			if first := start + k*size; ctx.Err() == nil {
				terms[k], errs[k] = do(first, min(size, total-first))
			}
		})
		for k, term := range terms {
			if errs[k] != nil {
				return errs[k]
			}
			floats.Add(sum[:len(term)], term)
		}
	}
	return ctx.Err()
}
