package simplex

import (
	"math"

	"github.com/bip/bip/internal/numeric"
)

// square is a square matrix, column by column. With many inequalities most columns of a basis are
// slacks, and as many of its inverse's have a single entry too, so those are marked.
type square struct {
	entries []float64
	// single holds the row of each column's only entry, or dense.
	single []int
}

const dense = -1

func (m *square) column(j int) []float64 { return m.entries[j*len(m.single):][:len(m.single)] }

func (m *square) set(j int, column []float64) {
	copy(m.column(j), column)
	m.single[j] = dense
	for i, x := range column {
		if x != 0 && m.single[j] != dense {
			m.single[j] = dense
			return
		} else if x != 0 {
			m.single[j] = i
		}
	}
}

func (m *square) setSingle(j, row int, entry float64) {
	clear(m.column(j))
	m.column(j)[row], m.single[j] = entry, row
}

// multiply adds M·v, or Mᵀ·v, to sum.
func (m *square) multiply(sum, v []float64, transposed bool) {
	n := len(m.single)
	sum, v = sum[:n], v[:n]
	for j, only := range m.single {
		switch {
		case only != dense && transposed:
			sum[j] += m.entries[j*n+only] * v[only]
		case only != dense:
			sum[only] += m.entries[j*n+only] * v[j]
		case transposed:
			sum[j] += dot(v, m.column(j))
		case v[j] != 0:
			addScaled(sum, v[j], m.column(j))
		}
	}
}

// subtract takes M·v, or Mᵀ·v, from sum, and adds the magnitudes of its terms to size.
func (m *square) subtract(sum, size, v []float64, transposed bool) {
	n := len(m.single)
	sum, size, v = sum[:n], size[:n], v[:n]
	for j, only := range m.single {
		switch {
		case only != dense && transposed:
			term := m.entries[j*n+only] * v[only]
			sum[j], size[j] = sum[j]-term, size[j]+math.Abs(term)
		case only != dense:
			term := m.entries[j*n+only] * v[j]
			sum[only], size[only] = sum[only]-term, size[only]+math.Abs(term)
		case transposed:
			total, magnitude := dotSized(v, m.column(j))
			sum[j], size[j] = sum[j]-total, size[j]+magnitude
		case v[j] != 0:
			addSized(sum, size, -v[j], m.column(j))
		}
	}
}

// eliminate multiplies m from the left by the matrix that takes step to unit vector k.
func (m *square) eliminate(k int, step []float64) {
	for j, only := range m.single {
		if only == dense || only == k {
			eliminate(m.column(j), k, step)
			m.single[j] = dense
		}
	}
}

func eliminate(column []float64, k int, step []float64) {
	if by := column[k] * (1 / step[k]); by != 0 {
		addScaled(column, -by, step)
		column[k] = by
	}
}

// factor solves systems with a basis matrix, and bounds each entry's error.
type factor struct {
	matrix, inverse       square
	work, residual, doubt []float64
	// size holds the magnitude of the terms of each equation that was last solved.
	size []float64
	// holder is the position of the column that has each row as its pivot, while inverting.
	holder []int
}

// invert computes the inverse by Gauss-Jordan elimination with partial pivoting, slacks first.
func (f *factor) invert() bool {
	const nobody = -1
	for i := range f.holder {
		f.holder[i] = nobody
		f.inverse.setSingle(i, i, 1)
	}
	for j, i := range f.matrix.single {
		if i == dense {
			continue
		}
		if f.holder[i] != nobody {
			return false
		}
		f.holder[i], f.inverse.column(i)[i] = j, 1/f.matrix.column(j)[i]
	}
	n, work := len(f.holder), f.work[:0]
	for j, only := range f.matrix.single {
		if only == dense {
			work = append(work, f.matrix.column(j)...)
		}
	}
	for i := range n {
		for at, scale := i, f.inverse.column(i)[i]; at < len(work) && scale != 1; at += n {
			work[at] *= scale
		}
	}
	for j, only := range f.matrix.single {
		if only != dense {
			continue
		}
		step, pivot := work[:n], nobody
		for i, x := range step {
			if f.holder[i] == nobody && (pivot == nobody || math.Abs(x) > math.Abs(step[pivot])) {
				pivot = i
			}
		}
		if !numeric.Finite(1 / step[pivot]) {
			return false
		}
		f.holder[pivot] = j
		f.inverse.eliminate(pivot, step)
		work = work[n:]
		for later := 0; later < len(work); later += n {
			eliminate(work[later:][:n], pivot, step)
		}
	}
	// The inverse's rows are in the order of the pivots, and go to that of the columns.
	for j, only := range f.inverse.single {
		line := f.inverse.column(j)
		if only != dense {
			entry := line[only]
			line[only] = 0
			line[f.holder[only]], f.inverse.single[j] = entry, f.holder[only]
			continue
		}
		copy(f.residual, line)
		for i, x := range f.residual {
			line[f.holder[i]] = x
		}
	}
	return true
}

// replace puts a column in position k, given the solution step for it.
func (f *factor) replace(k int, column, step []float64) {
	f.matrix.set(k, column)
	f.inverse.eliminate(k, step)
	if i := f.matrix.single[k]; i != dense {
		f.inverse.setSingle(i, k, 1/column[i])
	}
}

// solve finds x with matrix·x = b, and bounds on its errors.
func (f *factor) solve(x, bound, b []float64) {
	f.refine(x, bound, b, false)
}

// solveTransposed finds y with y·matrix = c, and bounds on its errors.
func (f *factor) solveTransposed(y, bound, c []float64) {
	f.refine(y, bound, c, true)
}

// refine solves a system by iterative refinement, which makes each equation hold
// to the rounding of its own terms whatever their scale.
func (f *factor) refine(x, bound, b []float64, transposed bool) {
	const mostPasses = 4
	residual, size, doubt := f.residual[:len(b)], f.size[:len(b)], f.doubt[:len(b)]
	clear(x)
	copy(residual, b)
	for range mostPasses {
		f.inverse.multiply(x, residual, transposed)
		for i, v := range b {
			residual[i], size[i] = v, math.Abs(v)
		}
		f.matrix.subtract(residual, size, x, transposed)
		settled := true
		for i, r := range residual {
			settled = settled && math.Abs(r) <= noise/2*size[i]
			doubt[i] = 2*math.Abs(r) + noise*size[i]
		}
		if settled {
			break
		}
	}
	clear(bound)
	f.inverse.subtract(residual, bound, doubt, transposed)
}
