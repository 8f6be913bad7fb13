package simplex

import (
	"math"

	"github.com/bip/bip/internal/numeric"
)

// factor solves systems with a basis matrix, and bounds each entry's error.
type factor struct {
	n int
	// matrix holds the basis column by column, and inverse its inverse row by row.
	matrix, inverse             []float64
	work, residual, size, doubt []float64
}

// invert computes the inverse by Gauss-Jordan elimination with partial pivoting.
func (f *factor) invert() bool {
	n := f.n
	clear(f.inverse)
	for i := range n {
		f.inverse[i*n+i] = 1
		for j := range n {
			f.work[i*n+j] = f.matrix[j*n+i]
		}
	}
	for k := range n {
		best := k
		for i := k + 1; i < n; i++ {
			if math.Abs(f.work[i*n+k]) > math.Abs(f.work[best*n+k]) {
				best = i
			}
		}
		row, inverseRow := f.work[k*n+k:][:n-k], f.inverse[k*n:][:n]
		scale := 1 / f.work[best*n+k]
		if !(math.Abs(scale) < math.Inf(1)) {
			return false
		}
		swapScaled(row, f.work[best*n+k:], scale)
		swapScaled(inverseRow, f.inverse[best*n:], scale)
		for i := range n {
			if by := f.work[i*n+k]; i != k && by != 0 {
				subtract(f.work[i*n+k:], by, row)
				subtract(f.inverse[i*n:], by, inverseRow)
			}
		}
	}
	return true
}

// swapScaled exchanges a with the start of b, and scales the new a.
func swapScaled(a, b []float64, scale float64) {
	for i, x := range b[:len(a)] {
		b[i] = a[i]
		a[i] = x * scale
	}
}

func subtract(from []float64, by float64, row []float64) {
	from = from[:len(row)]
	for i, x := range row {
		from[i] -= by * x
	}
}

// replace puts a column in position k, given the solution step for it.
func (f *factor) replace(k int, column, step []float64) {
	copy(f.matrix[k*f.n:], column)
	row := f.inverse[k*f.n:][:f.n]
	swapScaled(row, row, 1/step[k])
	for i, u := range step {
		if i != k && u != 0 {
			subtract(f.inverse[i*f.n:], u, row)
		}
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
	clear(x)
	copy(f.residual, b)
	for range mostPasses {
		multiply(x, nil, 1, f.inverse, f.residual, transposed)
		for i, v := range b {
			f.residual[i], f.size[i] = v, math.Abs(v)
		}
		multiply(f.residual, f.size, -1, f.matrix, x, !transposed)
		settled := true
		for i, r := range f.residual {
			settled = settled && math.Abs(r) <= noise/2*f.size[i]
			f.doubt[i] = 2*math.Abs(r) + noise*f.size[i]
		}
		if settled {
			break
		}
	}
	clear(bound)
	multiply(f.size, bound, 0, f.inverse, f.doubt, transposed)
}

// multiply adds sign·M·v to sum and, unless size is nil, |M|·|v| to size. M is
// stored row by row, or column by column if transposed.
func multiply(sum, size []float64, sign float64, m, v []float64, transposed bool) {
	n := len(v)
	for i := range n {
		line := m[i*n:][:n]
		switch {
		case size == nil && transposed:
			subtract(sum, -sign*v[i], line)
		case size == nil:
			sum[i] += sign * numeric.Dot(line, v)
		case transposed:
			sum, size, by := sum[:n], size[:n], v[i]
			for j, a := range line {
				sum[j] += sign * a * by
				size[j] += math.Abs(a * by)
			}
		default:
			var total, magnitude float64
			for j, a := range line {
				total += a * v[j]
				magnitude += math.Abs(a * v[j])
			}
			sum[i] += sign * total
			size[i] += magnitude
		}
	}
}
