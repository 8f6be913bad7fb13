package kernels

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
)

const (
	// blockReflectors is how many reflectors are applied by one pair of matrix products.
	blockReflectors = 64
	// fewVectors is how many vectors are better reflected one by one.
	fewVectors = 4
)

// Orthogonal is a square orthogonal matrix Q, kept as a product of Householder reflectors.
// It is safe for concurrent use.
type Orthogonal struct {
	order  int
	blocks []reflectors
}

// Apply overwrites b with Q b. A vector x is mat.NewDense(len(x), 1, x).
func (q *Orthogonal) Apply(b *mat.Dense) { q.applyToColumns(blas.NoTrans, b) }

// ApplyTransposed overwrites b with Qᵀ b.
func (q *Orthogonal) ApplyTransposed(b *mat.Dense) { q.applyToColumns(blas.Trans, b) }

// ApplyToRows overwrites each row of x with op(Q) times it.
func (q *Orthogonal) ApplyToRows(op blas.Transpose, x *mat.Dense) {
	if _, cols := x.Dims(); cols != q.order {
		panic(mat.ErrShape)
	}
	q.apply(op, asGrid(x))
}

// Columns returns the first k columns of Q.
func (q *Orthogonal) Columns(k int) *mat.Dense {
	x := identity(k, q.order)
	for _, h := range slices.Backward(q.blocks) {
		// The unit vectors before a block's offset have not moved, and do not meet it.
		h.apply(blas.NoTrans, x.from(min(h.offset, k), 0))
	}
	return x.asColumns()
}

func (q *Orthogonal) applyToColumns(op blas.Transpose, b *mat.Dense) {
	if rows, _ := b.Dims(); rows != q.order {
		panic(mat.ErrShape)
	}
	x := columnsOf(b)
	q.apply(op, x)
	x.transposeTo(asGrid(b))
}

// apply multiplies each row of x by op(Q).
func (q *Orthogonal) apply(op blas.Transpose, x grid) {
	for _, h := range inTurn(op, q.blocks) {
		h.apply(op, x)
	}
}

// inTurn ranges over the factors of a product in the order in which op(product) applies them.
func inTurn[T any](op blas.Transpose, factors []T) func(yield func(int, T) bool) {
	if op == blas.Trans {
		return slices.All(factors)
	}
	return slices.Backward(factors)
}

// extend multiplies Q on the right by the reflectors in the first len(tau) rows of v, which act on
// the entries from offset. Row i is taken to be zero before column i, and is made so.
func (q *Orthogonal) extend(offset int, v grid, tau []float64) *Orthogonal {
	for i := 0; i < len(tau); i += blockReflectors {
		end := min(i+blockReflectors, len(tau))
		h := reflectors{offset + i, v.slice(i, end, i, v.cols), tau[i:end]}
		for r := range h.tau {
			clear(h.v.row(r)[:r])
			h.v.row(r)[r] = 1
		}
		q.blocks = append(q.blocks, h)
	}
	return q
}

// reflectors is the product of the matrices I - tau[i] vᵢ vᵢᵀ, with vᵢ the rows of v.
// It acts on the entries of a vector that start at offset.
type reflectors struct {
	offset int
	v      grid
	tau    []float64
}

// newReflector overwrites x with the v of a reflector that maps x to (beta, 0, ..., 0).
func newReflector(x []float64) (beta, tau float64) {
	beta, tau = portable.Dlarfg(len(x), x[0], x[1:], 1)
	x[0] = 1
	return beta, tau
}

// apply multiplies each row of x by op(H). It uses H = I - Vᵀ S⁻¹ V, where the upper triangle S is
// that of V Vᵀ with 1/tau on the diagonal.
func (h reflectors) apply(op blas.Transpose, x grid) {
	x = x.slice(0, x.rows, h.offset, h.offset+h.v.cols)
	k := len(h.tau)
	if x.rows <= fewVectors || k < fewVectors || k*x.cols < 256 {
		for i, tau := range inTurn(op, h.tau) {
			v := h.v.row(i)[i:]
			for r := range x.rows {
				row := x.row(r)[i:]
				Axpy(-tau*Dot(v, row), v, row)
			}
		}
		return
	}
	scratch := simd.NewScratch(k * (k + x.rows))
	defer scratch.Release()
	work := grid{k + x.rows, k, k, scratch.Data}
	s, w := work.slice(0, k, 0, k), work.from(k, 0)
	blas64.Syrk(blas.NoTrans, 1, h.v.general(), 0, blas64.Symmetric{Uplo: blas.Upper, N: k, Stride: k, Data: s.data})
	for i, tau := range h.tau {
		s.row(i)[i] = 1 / tau // infinite for the identity, whose weights then come out as 0
	}
	turned := blas.Trans // the vectors are rows, so they meet the transpose of op(H)
	if op == blas.Trans {
		turned = blas.NoTrans
	}
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, x.general(), h.v.general(), 0, w.general())
	blas64.Trsm(blas.Right, turned, 1, blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: k, Stride: k, Data: s.data}, w.general())
	blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, w.general(), h.v.general(), 1, x.general())
}
