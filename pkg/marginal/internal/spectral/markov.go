package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/interval"
)

// colourLine applies to each row the transposed Cholesky root of a Markov vector's covariance. That is a
// running sum of weighted elements, which is taken with the error of each addition carried along.
func colourLine(x ball, markov *field.Markov) ball {
	rows, n := x.Dims()
	counts, scales := make([]float64, n), make([]float64, n)
	for j := range counts {
		counts[j] = float64(j + 1)
		scales[j] = 1 / math.Sqrt(counts[j]*(counts[j]+1)*markov.StepPrecision())
	}
	gain := generous / (2 * quarterSine(1, n).Lo * math.Sqrt(markov.StepPrecision()))
	radius := gain * (x.radius + roundoff*norm(x.Dense))
	for i := range rows {
		var sum, lost float64
		row := x.RawRowView(i)[:n]
		for j, entry := range row {
			term := float64(entry * counts[j])
			next := sum + term
			added := next - sum
			sum, lost = next, lost+((sum-(next-added))+(term-added))
			row[j] = (sum + lost) * scales[j]
		}
	}
	return ball{x.Dense, radius + 3*roundoff*norm(x.Dense)}
}

// colourImage is [colourLine] for an image, whose root is the sine transform over the roots of its precision's eigenvalues.
func (m *multiplier) colourImage(x ball, markov *field.Markov) ball {
	const cached = 1 << 14
	count, n := x.Dims()
	rows, cols := markov.Grid().Dims()
	bases, images := []ball{sines(cols), sines(rows)}, max(1, cached/n)
	weights, share := rootWeights(markov)
	size, squares := norm(x.Dense), 0.0
	for part := range slices.Chunk(x.RawMatrix().Data[:count*n], images*n) {
		data, radius := part, 0.0
		for _, basis := range bases { // each product moves the last axis to the front
			side, _ := basis.Dims()
			product := m.times(blas.NoTrans, exact(basis.Dense), blas.Trans, exact(mat.NewDense(len(part)/side, side, data)))
			data, radius = product.RawMatrix().Data, radius+product.radius
		}
		simd.Transpose(part, n, data, len(part)/n, n, len(part)/n)
		for image := range slices.Chunk(part, n) {
			kernels.Mul(image, image, weights)
		}
		squares += radius * radius
	}
	radius := x.radius + math.Sqrt(squares+underflow) + (bases[0].radius+bases[1].radius)*size
	return rounded(x.Dense, generous*(floats.Max(weights)*radius+share*norm(x.Dense)))
}

// rootWeights returns the reciprocal roots of an image's eigenvalues, and bounds their relative error.
func rootWeights(markov *field.Markov) (weights []float64, share float64) {
	rows, cols := markov.Grid().Dims()
	across := make([]interval.Interval, cols)
	for j := range across {
		across[j] = quarterSine(j+1, cols).Sqr()
	}
	for i := range rows {
		down := quarterSine(i+1, rows).Sqr()
		for _, squared := range across {
			weight, doubt := interval.Point(0.5).Div(down.Add(squared).Scale(markov.StepPrecision()).Sqrt()).MidRad()
			weights, share = append(weights, weight), max(share, doubt/weight)
		}
	}
	return weights, share
}

// quarterSine encloses the sine of k/(n + 1) right angles. The eigenvalues of tridiag(−1, 2, −1) are its squares, times 4.
func quarterSine(k, n int) interval.Interval {
	return interval.Interval{Lo: math.Pi, Hi: interval.Up(math.Pi)}.Scale(float64(k)).Div(interval.Point(float64(2*n + 2))).Sin()
}

// sines returns the orthonormal eigenvectors of that matrix.
func sines(n int) ball {
	half, unit := n+1, interval.Point(2).Div(interval.Point(float64(n+1))).Sqrt()
	wave, doubts := make([]float64, 2*half), make([]float64, half)
	for k := range half {
		wave[k], doubts[k] = quarterSine(2*min(k, half-k), n).Mul(unit).MidRad()
		wave[half+k] = -wave[k]
	}
	basis, squares := mat.NewDense(n, n, nil), 0.0
	basis.Apply(func(i, j int, _ float64) float64 {
		k := (i + 1) * (j + 1)
		squares += doubts[k%half] * doubts[k%half]
		return wave[k%(2*half)]
	}, basis)
	return ball{basis, generous * math.Sqrt(squares)}
}
