package spectral

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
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

// size bounds the norm of every matrix in the ball.
func (b ball) size() float64 { return norm(b.Dense) + b.radius }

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

// A multiplier multiplies balls: with care, or at a third of the cost and with no bound.
type multiplier struct{ proving bool }

// times returns a b, either of them transposed.
//
// The usual bound on the error of a product grows with its inner size, and is far too wide. So
// each factor is cut into a head, with so few bits that the heads' product is exact in any order
// of summation, and a tail that is too small for that bound to matter.
func (m multiplier) times(ta blas.Transpose, a ball, tb blas.Transpose, b ball) ball {
	rows, inner := a.Dims()
	if ta == blas.Trans {
		rows, inner = inner, rows
	}
	cols, other := b.Dims()
	if tb == blas.NoTrans {
		cols = other
	}
	add := func(dst, a, b *mat.Dense) *mat.Dense {
		if dst == nil {
			dst = mat.NewDense(rows, cols, nil)
		}
		blas64.Gemm(ta, tb, 1, a.RawMatrix(), b.RawMatrix(), 1, dst.RawMatrix())
		return dst
	}
	if !m.proving {
		return exact(add(nil, a.Dense, b.Dense))
	}
	kept := (52 - bits.Len(uint(inner))) / 2
	headA, tailA := cut(a.Dense, kept)
	headB, tailB := headA, tailA
	if b.Dense != a.Dense {
		headB, tailB = cut(b.Dense, kept)
	}
	var rest *mat.Dense
	product, lost := add(nil, headA, headB), 0.0
	if tailB != nil {
		rest = add(rest, headA, tailB)
		lost += norm(headA) * norm(tailB)
	}
	if tailA != nil {
		rest = add(rest, tailA, b.Dense)
		lost += norm(tailA) * norm(b.Dense)
	}
	if rest != nil {
		product.Add(product, rest)
	}
	return rounded(product, generous*(float64(inner+2)*roundoff*lost+a.radius*b.size()+b.radius*norm(a.Dense))+underflow)
}

// cut splits a matrix exactly. The head's entries are whole multiples of one power of two, up to
// 2^kept times it. The tail is nil if it is zero.
func cut(m *mat.Dense, kept int) (head, tail *mat.Dense) {
	rows, cols := m.Dims()
	var greatest float64
	for i := range rows {
		row := m.RawRowView(i)
		greatest = max(greatest, math.Abs(row[blas64.Iamax(blas64.Vector{N: cols, Inc: 1, Data: row})]))
	}
	_, exponent := math.Frexp(greatest)
	head = mat.NewDense(rows, cols, nil)
	shift := math.Ldexp(1.5, exponent-kept+52)
	for i := range rows {
		row, heads := m.RawRowView(i), head.RawRowView(i)
		for j, x := range row {
			heads[j] = (x + shift) - shift
		}
		if tail == nil && !slices.Equal(row, heads) {
			tail = mat.NewDense(rows, cols, nil)
		}
		if tail != nil {
			floats.SubTo(tail.RawRowView(i), row, heads)
		}
	}
	return head, tail
}
