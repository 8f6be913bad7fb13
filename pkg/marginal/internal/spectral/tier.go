package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
)

// A tier is the whitened model, or the root of the prior's precision: weights times the rows of a matrix.
// Each weight has been rounded once.
type tier struct {
	matrix  operator.Linear
	weights []float64
	gram    blas64.SymmetricBand
	// across and down count the most additions that a term meets in a sum along a row and down a
	// column, and forming those in the Gram matrix.
	across, down, forming int
	// overlap bounds the squared norm of the entries' magnitudes, once each column has length 1.
	overlap float64
}

// A dense tier sums in runs of so many terms, so that rounding grows more slowly with its size.
const runLength = 96

func inRuns(terms int) int { return min(terms, runLength+terms/runLength) }

func newTier(matrix operator.Linear, weights []float64, width int) *tier {
	rows, cols := matrix.Dims()
	if 4*operator.Entries(matrix) > float64(rows)*float64(cols) {
		return denseTier(operator.View(matrix), weights, width)
	}
	sparse := operator.ToSparse(matrix)
	t := &tier{matrix: sparse, weights: weights, gram: operator.BandGram(sparse, floats.MulTo(make([]float64, rows), weights, weights), width)}
	units, sums, counts := t.units(), make([]float64, cols), make([]int, cols)
	for i, weight := range weights {
		index, value := sparse.Row(i)
		total := 0.0
		for k, j := range index {
			total += math.Abs(value[k]) * weight * units[j]
		}
		for k, j := range index {
			sums[j] += math.Abs(value[k]) * weight * units[j] * total
			counts[j]++
		}
		t.across = max(t.across, len(index))
	}
	t.down, t.overlap = slices.Max(counts), generous*floats.Max(sums)
	t.forming = t.down
	return t
}

func denseTier(matrix *mat.Dense, weights []float64, width int) *tier {
	rows, cols := matrix.Dims()
	t := &tier{matrix: operator.Dense{Matrix: matrix}, weights: weights, across: inRuns(cols), down: rows, forming: inRuns(rows)}
	t.gram = blas64.SymmetricBand{Uplo: blas.Upper, N: cols, K: width, Stride: width + 1, Data: make([]float64, cols*(width+1))}
	weighted, part := mat.NewDense(min(rows, runLength), cols, nil), mat.NewSymDense(cols, nil).RawSymmetric()
	for first := 0; first < rows; first += runLength {
		block := weighted.RawMatrix()
		block.Rows = min(runLength, rows-first)
		for i := range block.Rows {
			floats.ScaleTo(weighted.RawRowView(i), weights[first+i], matrix.RawRowView(first+i))
		}
		blas64.Syrk(blas.Trans, 1, block, 0, part)
		for j := range cols {
			count := min(width+1, cols-j)
			kernels.Axpy(1, part.Data[j*(cols+1):][:count], t.gram.Data[j*(width+1):][:count])
		}
	}
	units, sums := t.units(), make([]float64, cols)
	for i, weight := range weights {
		addOverlap(sums, weight*weight, matrix.RawRowView(i), units, weighted.RawRowView(0))
	}
	t.overlap = generous * floats.Max(floats.MulTo(sums, sums, units))
	return t
}

// units returns the reciprocal lengths of the columns.
func (t *tier) units() []float64 {
	units := make([]float64, t.gram.N)
	for j := range units {
		units[j] = 1 / math.Sqrt(t.gram.Data[j*t.gram.Stride]+underflow)
	}
	return units
}

// addOverlap adds factor |row| |row|ᵀ units to the first of the sums.
func addOverlap(sums []float64, factor float64, row, units, work []float64) {
	work = work[:len(row)]
	for j, entry := range row {
		work[j] = math.Abs(entry)
	}
	kernels.Axpy(factor*kernels.Dot(work, units[:len(row)]), work, sums[:len(row)])
}

// explain takes s times the tier's image of x from a target, and adds s times the adjoint of what is left to a pull.
func (t *tier) explain(target, pull []float64, s float64, x []float64) {
	dense, ok := t.matrix.(operator.Dense)
	if !ok {
		image := make([]float64, len(target))
		t.apply(image, x)
		kernels.Axpy(-s, image, target)
		kernels.Axpy(s, t.adjoint(target), pull)
		return
	}
	sum := make([]float64, len(x))
	for i, weight := range t.weights {
		row := dense.Matrix.RawRowView(i)
		target[i] -= s * weight * dotInRuns(row, x, runLength)
		kernels.Axpy(weight*target[i], row, sum)
	}
	kernels.Axpy(s, sum, pull)
}

func (t *tier) apply(dst, x []float64) {
	t.matrix.Apply(dst, x)
	floats.Mul(dst, t.weights)
}

func (t *tier) adjoint(y []float64) []float64 {
	x := make([]float64, t.gram.N)
	t.matrix.Adjoint(x, floats.MulTo(make([]float64, len(y)), y, t.weights))
	return x
}

// rounding bounds the error of a sum of so many terms with a tier's entries, as a share of their magnitudes.
func rounding(terms int) float64 { return generous * roundoff / 2 * float64(terms+8) }

// precisionTier returns the tier of a prior whose blocks are independent or Markov, with the
// log-determinant of their covariance.
func precisionTier(blocks []Block, n, width int) (_ *tier, logDet interval.Interval) {
	var stack operator.Stack
	var weights []float64
	first := 0
	for _, b := range blocks {
		var steps operator.Linear = operator.Identity(b.Size())
		if markov, ok := b.Covariance.(*field.Markov); ok {
			precision := markov.StepPrecision()
			steps = markov.Grid().Steps()
			count, _ := steps.Dims()
			weights = append(weights, slices.Repeat([]float64{math.Sqrt(precision)}, count)...)
			logDet = logDet.Sub(logDetOfSteps(markov.Grid())).Sub(interval.Point(precision).Log().Scale(float64(b.Size())))
		} else {
			weights = append(weights, b.weights()...)
			logDet = logDet.Add(logOfProduct(b.Covariance.(*field.Diagonal).SD()).Scale(2))
		}
		if len(blocks) > 1 {
			steps = operator.Multiply(steps, operator.Window(first, b.Size(), n))
		}
		stack, first = append(stack, steps), first+b.Size()
	}
	return newTier(stack, weights, width), logDet
}

// weights returns the reciprocal sds of independent elements.
func (b Block) weights() []float64 {
	weights := slices.Repeat([]float64{1}, b.Size())
	floats.Div(weights, b.Covariance.(*field.Diagonal).SD())
	return weights
}

// logDetOfSteps encloses the log-determinant of a Markov field's precision matrix at precision 1.
func logDetOfSteps(g field.Grid) (sum interval.Interval) {
	if g.Columns == 0 {
		return interval.Point(float64(g.Size + 1)).Log()
	}
	// In the sines of its rows, it is tridiagonal down each column, with 2 + 4 sin²θ = 2 cosh φ on the diagonal.
	rows, cols := g.Dims()
	one := interval.Point(1)
	for k := range cols {
		sine := quarterSine(k+1, cols)
		phi := sine.Add(sine.Sqr().Shift(1).Sqrt()).Log().Scale(2)
		// The determinant is sinh((rows + 1) φ)/sinh φ.
		sum = sum.Add(phi.Scale(float64(rows))).Add(one.Sub(phi.Scale(float64(-2*rows - 2)).Exp()).Div(one.Sub(phi.Scale(-2).Exp())).Log())
	}
	return sum
}
