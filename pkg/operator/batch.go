package operator

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
)

// ApplyRows sets each row of dst to A times that row of x: dst = X Aᵀ.
func ApplyRows(dst *mat.Dense, a Linear, x *mat.Dense) { mapRows(dst, a, x, false) }

// AdjointRows sets each row of dst to Aᵀ times that row of y: dst = Y A.
func AdjointRows(dst *mat.Dense, a Linear, y *mat.Dense) { mapRows(dst, a, y, true) }

// Batched is an operator that has its own way to do [ApplyRows] and [AdjointRows].
type Batched interface {
	MapRows(dst, src *mat.Dense, adjoint bool)
}

func mapRows(dst *mat.Dense, a Linear, src *mat.Dense, adjoint bool) {
	count, _ := src.Dims()
	product, transpose := a.Apply, blas.Trans
	if adjoint {
		product, transpose = a.Adjoint, blas.NoTrans
	}
	if stored := storedRows(a, adjoint, count); stored != nil {
		stored.applyRows(dst.RawMatrix(), src.RawMatrix())
		return
	}
	switch a := a.(type) {
	case Dense:
		blas64.Gemm(blas.NoTrans, transpose, 1, src.RawMatrix(), a.Matrix.RawMatrix(), 0, dst.RawMatrix())
	case Batched:
		a.MapRows(dst, src, adjoint)
	case Transpose:
		mapRows(dst, a.Of, src, !adjoint)
	case Scaled:
		mapRows(dst, a.Of, src, adjoint)
		dst.Scale(a.Factor, dst)
	case Product:
		first, second := a.Right, a.Left
		if adjoint {
			first, second = second, first
		}
		inner, _ := a.Right.Dims()
		middle := mat.NewDense(count, inner, nil)
		mapRows(middle, first, src, adjoint)
		mapRows(dst, second, middle, adjoint)
	default:
		for i := range count {
			product(dst.RawRowView(i), src.RawRowView(i))
		}
	}
}

// storedRows returns A or its transpose as a Sparse, if that is the fastest for so many vectors.
func storedRows(a Linear, transposed bool, vectors int) *Sparse {
	const few = 8
	switch a := a.(type) {
	case *Sparse:
		if transposed && vectors >= 4*few {
			return a.Transposed()
		} else if !transposed && vectors >= few {
			return a
		}
	case *Radon:
		if a.stored != nil && vectors >= few {
			rows, columns := a.stored()
			if transposed {
				return columns
			}
			return rows
		}
	}
	return nil
}

// applyRows is [ApplyRows]. It turns a panel of vectors on its side, so that each entry meets them all at once.
func (s *Sparse) applyRows(dst, x blas64.General) {
	const panel = 32
	mustFit(len(s.Start)-1, s.Cols, dst.Data[:dst.Cols], x.Data[:x.Cols])
	in, out := simd.NewScratch(panel*x.Cols), simd.NewScratch(panel*dst.Cols)
	for first := 0; first < x.Rows; first += panel {
		width := min(panel, x.Rows-first)
		simd.Transpose(in.Data, panel, x.Data[first*x.Stride:], x.Stride, width, x.Cols)
		for i := range dst.Cols {
			index, value := s.Row(i)
			combine(out.Data[i*panel:][:width], in.Data, value, index, panel)
		}
		simd.Transpose(dst.Data[first*dst.Stride:], dst.Stride, out.Data, panel, dst.Cols, width)
	}
	in.Release()
	out.Release()
}

// Times sets dst to A X, so that A acts on each column of x.
func Times(dst *mat.Dense, a Linear, x *mat.Dense) {
	rows, _ := a.Dims()
	_, count := x.Dims()
	switch a := a.(type) {
	case Dense:
		dst.Mul(a.Matrix, x)
	case *Sparse, Identity, Diagonal, Select, Differences:
		sparse, raw := ToSparse(a), x.RawMatrix()
		for i := range rows {
			index, value := sparse.Row(i)
			combine(dst.RawRowView(i), raw.Data, value, index, raw.Stride)
		}
	default:
		transposed := mat.NewDense(count, rows, nil)
		ApplyRows(transposed, a, ToDense(Transpose{Dense{x}}))
		Fill(dst, Transpose{Dense{transposed}})
	}
}
