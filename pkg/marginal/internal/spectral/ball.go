package spectral

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/simd"
)

const (
	// roundoff is twice the relative error of one rounding.
	roundoff = 0x1p-52
	// generous covers the rounding of any bound here, and products of errors that are each under
	// a millionth.
	generous = 1.01
	// underflow exceeds all that a product of matrices can lose to it.
	underflow = 0x1p-900
)

// A ball stands for a matrix that is within radius of Dense in the Frobenius norm.
type ball struct {
	*mat.Dense
	radius float64
}

func exact(m *mat.Dense) ball { return ball{Dense: m} }

// rounded returns the ball of a matrix whose entries have each been rounded once.
func rounded(m *mat.Dense, radius float64) ball { return ball{m, radius + roundoff*norm(m)} }

func norm(m *mat.Dense) float64 {
	raw, sum := m.RawMatrix(), 0.0
	for i := range raw.Rows {
		row := m.RawRowView(i)
		sum += kernels.Dot(row, row)
	}
	return math.Sqrt(sum + underflow)
}

func length(x []float64) float64 { return math.Sqrt(kernels.Dot(x, x) + underflow) }

// size bounds the norm of every matrix in the ball.
func (b ball) size() float64 { return norm(b.Dense) + b.radius }

func (b ball) transposed() ball {
	from := b.RawMatrix()
	to := mat.NewDense(from.Cols, from.Rows, nil)
	simd.Transpose(to.RawMatrix().Data, from.Rows, from.Data, from.Stride, from.Rows, from.Cols)
	return ball{to, b.radius}
}

func (b ball) minus(c ball) ball {
	var difference mat.Dense
	difference.Sub(b.Dense, c.Dense)
	return rounded(&difference, b.radius+c.radius)
}

// offIdentity bounds the distance of a square ball from the identity. It spoils the ball.
func (b ball) offIdentity() float64 {
	for i := range b.RawMatrix().Rows {
		b.Set(i, i, b.At(i, i)-1)
	}
	return b.size()
}
