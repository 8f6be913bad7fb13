package spectral

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// A multiplier multiplies balls: with care, or at a third of the cost and with no bound.
type multiplier struct {
	proving bool
	// heads, tails and rest are memory that one product leaves for the next.
	heads, tails [2]scratch
	rest         scratch
}

type scratch []float64

// matrix returns one whose entries are left over from earlier work.
func (s *scratch) matrix(rows, cols int) *mat.Dense {
	*s = slices.Grow((*s)[:0], rows*cols)[:rows*cols]
	return mat.NewDense(rows, cols, *s)
}

// times returns a b, either of them transposed.
//
// The usual bound on the error of a product grows with its inner size, and is far too wide. So
// each factor is cut into a head, with so few bits that the heads' product is exact in any order
// of summation, and a tail that is too small for that bound to matter.
func (m *multiplier) times(ta blas.Transpose, a ball, tb blas.Transpose, b ball) ball {
	left, right := newEnvelope(a.Dense, ta == blas.Trans), newEnvelope(b.Dense, tb == blas.NoTrans)
	needed := tiles(left, right)
	add := func(dst, a, b *mat.Dense) {
		for _, t := range needed {
			into := dst.Slice(t.rows.from, t.rows.to, t.cols.from, t.cols.to).(*mat.Dense)
			blas64.Gemm(ta, tb, 1, left.part(a, t.rows, t.inner), right.part(b, t.cols, t.inner), 1, into.RawMatrix())
		}
	}
	product := mat.NewDense(left.outer, right.outer, nil)
	if !m.proving {
		add(product, a.Dense, b.Dense)
		return exact(product)
	}
	inherited := generous*(a.radius*b.size()+b.radius*norm(a.Dense)) + underflow
	if len(needed) == 0 {
		return ball{product, inherited}
	}
	headA, tailA := m.cut(0, a.Dense, left.inner)
	headB, tailB := m.cut(1, b.Dense, left.inner)
	add(product, headA, headB)
	rest, lost := m.rest.matrix(left.outer, right.outer), 0.0
	rest.Zero()
	for _, pair := range [2][2]*mat.Dense{{headA, tailB}, {tailA, b.Dense}} {
		if pair[0] != nil && pair[1] != nil {
			add(rest, pair[0], pair[1])
			lost += norm(pair[0]) * norm(pair[1])
		}
	}
	product.Add(product, rest)
	return rounded(product, generous*float64(left.inner+2)*roundoff*lost+inherited)
}

// skewOfColumns bounds the distance of xᵀx from the identity, for half the work of [multiplier.times].
// With head H and tail T, xᵀx is HᵀH plus the symmetric part of (H + x)ᵀT.
func (m *multiplier) skewOfColumns(x *mat.Dense) float64 {
	inner, n := x.Dims()
	head, tail := m.cut(0, x, inner)
	exactPart, rest, lost := m.heads[1].matrix(n, n), m.rest.matrix(n, n), 0.0
	exactPart.Zero()
	blas64.Syrk(blas.Trans, 1, head.RawMatrix(), 1, blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: exactPart.RawMatrix().Data})
	if rest.Zero(); tail != nil {
		head.Add(head, x)
		blas64.Gemm(blas.Trans, blas.NoTrans, 1, head.RawMatrix(), tail.RawMatrix(), 1, rest.RawMatrix())
		lost = float64(inner+4) * roundoff * norm(head) * norm(tail)
	}
	var squares float64
	for i := range n {
		row, own := exactPart.RawRowView(i)[i:], rest.RawRowView(i)[i:]
		row[0]--
		for j := range row {
			row[j] += (own[j] + m.rest[(i+j)*n+i]) / 2
		}
		squares += row[0]*row[0] + 2*kernels.Dot(row[1:], row[1:])
	}
	return generous * (math.Sqrt(squares+underflow) + lost)
}

// cut splits one factor of a product exactly. The head's entries are whole multiples of one power
// of two, and so short that a sum of inner products of them is exact. The tail is nil if it is zero.
func (m *multiplier) cut(factor int, x *mat.Dense, inner int) (head, tail *mat.Dense) {
	rows, cols := x.Dims()
	var greatest float64
	for i := range rows {
		row := x.RawRowView(i)
		greatest = max(greatest, math.Abs(row[blas64.Iamax(blas64.Vector{N: cols, Inc: 1, Data: row})]))
	}
	_, exponent := math.Frexp(greatest)
	kept := (52 - bits.Len(uint(inner))) / 2
	shift := math.Ldexp(1.5, exponent-kept+52)
	head, tail = m.heads[factor].matrix(rows, cols), m.tails[factor].matrix(rows, cols)
	for i := range rows {
		heads, tails := head.RawRowView(i), tail.RawRowView(i)
		for j, entry := range x.RawRowView(i) {
			short := (entry + shift) - shift
			heads[j], tails[j] = short, entry-short
		}
	}
	if !slices.ContainsFunc(m.tails[factor], isNotZero) {
		return head, nil
	}
	return head, tail
}

func isNotZero(x float64) bool { return x != 0 }
