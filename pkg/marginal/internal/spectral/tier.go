package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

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
	// across and down count the most entries in a row and in a column.
	across, down int
	// overlap bounds the squared norm of the entries' magnitudes, once each column has length 1.
	overlap float64
}

func newTier(matrix operator.Linear, weights []float64, width int) *tier {
	if rows, cols := matrix.Dims(); 4*operator.Entries(matrix) > float64(rows)*float64(cols) {
		matrix = operator.Dense{Matrix: operator.View(matrix)}
	} else {
		matrix = operator.ToSparse(matrix)
	}
	t := &tier{matrix: matrix, weights: weights, gram: operator.BandGram(matrix, floats.MulTo(make([]float64, len(weights)), weights, weights), width)}
	units, sums, counts := make([]float64, t.gram.N), make([]float64, t.gram.N), make([]int, t.gram.N)
	every := make([]int32, t.gram.N)
	for j := range units {
		units[j], every[j] = 1/math.Sqrt(t.gram.Data[j*t.gram.Stride]+underflow), int32(j)
	}
	for i, weight := range weights {
		var value []float64
		index, total := every, 0.0
		if dense, ok := matrix.(operator.Dense); ok {
			value = dense.Matrix.RawRowView(i)
		} else {
			index, value = matrix.(*operator.Sparse).Row(i)
		}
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
	return t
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
			steps = operator.Multiply(steps, run(first, b.Size(), n))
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
