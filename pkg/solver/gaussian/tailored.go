package gaussian

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// blurPreconditioner returns a blur's posterior precision as if waves diagonalised it. Sines do that badly
// near the edges when the noise is small. If the kernel is a column times a row, waves that are tailored to
// each axis then save more iterations than their dense products cost.
func (p *precisionSide) blurPreconditioner(b *blur) (modes, error) {
	const probeSteps, nearlySeparable = 3, 1e-3
	// The waves of a long, thin image would take longer to find than about 500 iterations.
	const mostSetUp = 1e5
	rows, cols := b.grid.Dims()
	sines := b.modes()
	if b.convolution == nil || b.periodic || math.Pow(float64(max(rows, cols)), 3) > mostSetUp*float64(p.n) {
		return sines, nil
	}
	down, across, misfit := b.convolution.Sides()
	if !(misfit < nearlySeparable) {
		return sines, nil
	}
	product, x := p.product(1), make([]float64, p.n)
	condition := operator.LargestEigenvalue(p.n, probeSteps, func(dst, z []float64) {
		copy(x, z)
		sines.divide(x)
		product(dst, x)
		sines.divideAdjoint(dst)
	})
	// The work of an iteration, for each cell.
	shared := 2.5*operator.Cost(p.a)/float64(p.n) + 50
	if condition < 2 || !(math.Sqrt(condition)*(shared+500) > 1.25*(shared+2.3*float64(rows+cols))) {
		return sines, nil
	}
	return b.tailoredModes(down, across)
}

// tailoredModes returns the diagonal of the posterior precision in a product of two bases. Each has the
// eigenvectors of the data's precision less the prior's along one axis, where the field is smooth along the other.
func (b *blur) tailoredModes(down, across operator.Linear) (modes, error) {
	var waves outer
	var power, prior [2][]float64
	var vectors *mat.Dense
	var previous []float64
	grams := [2]*mat.SymDense{operator.Gram(down, nil), operator.Gram(across, nil)}
	for axis, side := range []operator.Linear{down, across} {
		_, n := side.Dims()
		root := b.priorRoot(n)
		difference := operator.Gram(root, nil).RawSymmetric().Data
		kernels.Axpy(-b.gain*mat.Norm(grams[1-axis], 1), grams[axis].RawSymmetric().Data, difference)
		if len(previous) != n*n || floats.Distance(previous, difference, 1) > 1e-9*floats.Norm(previous, 1) {
			var err error
			if _, vectors, err = kernels.Eigen(mat.NewSymDense(n, difference)); err != nil {
				return modes{}, err
			}
		}
		previous = difference
		seen := func(a operator.Linear) []float64 {
			rows, _ := a.Dims()
			images := mat.NewDense(rows, n, nil)
			operator.Times(images, a, vectors)
			return squares(images.RawMatrix().Data, n)
		}
		waves[axis], power[axis], prior[axis] = vectors.RawMatrix(), seen(side), seen(root)
	}
	diagonal := make([]float64, 0, b.grid.Size)
	for i := range power[0] {
		for j := range power[1] {
			diagonal = append(diagonal, b.gain*power[0][i]*power[1][j]+prior[0][i]+prior[1][j])
		}
	}
	return newModes(b.grid, waves, diagonal), nil
}

// priorRoot returns a root of the share of the prior's precision that falls to an axis of n cells.
func (b *blur) priorRoot(n int) operator.Linear {
	if markov, ok := b.prior.(*field.Markov); ok {
		return operator.Scaled{Factor: math.Sqrt(markov.StepPrecision()), Of: field.Grid{Size: n}.Steps()}
	}
	sd, _ := level(b.prior)
	return operator.Scaled{Factor: math.Sqrt(0.5) / sd, Of: operator.Identity(n)}
}

// outer is the orthonormal basis of images that are a column of one matrix times a column of the other, transposed.
type outer [2]blas64.General

func (o outer) Forward(batch []float64) { o.multiply(blas.Trans, blas.NoTrans, batch) }
func (o outer) Inverse(batch []float64) { o.multiply(blas.NoTrans, blas.Trans, batch) }

func (o outer) multiply(left, right blas.Transpose, batch []float64) {
	rows, cols := o[0].Rows, o[1].Rows
	room := simd.NewScratch(rows * cols)
	defer room.Release()
	half := blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: room.Data}
	for image := half; len(batch) > 0; batch = batch[rows*cols:] {
		image.Data = batch[:rows*cols]
		blas64.Gemm(left, blas.NoTrans, 1, o[0], image, 0, half)
		blas64.Gemm(blas.NoTrans, right, 1, half, o[1], 0, image)
	}
}
