package operator

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
)

// rowwise is an operator that can list the terms of a row.
type rowwise interface {
	row(i int, add func(col int, value float64))
}

// ToSparse returns the entries of A that are not zero. A Sparse is returned as it is, so the
// caller must not change the result.
func ToSparse(a Linear) *Sparse {
	rows, cols := a.Dims()
	switch a := a.(type) {
	case *Sparse:
		return a
	case rowwise:
		return byRows(rows, cols, a.row)
	case *Radon:
		return a.columns().Transposed()
	case Transpose:
		return ToSparse(a.Of).Transposed()
	case Scaled:
		of := ToSparse(a.Of)
		return byRows(rows, cols, func(i int, add func(int, float64)) { of.addRow(i, a.Factor, add) })
	case Product:
		left, right := ToSparse(a.Left), ToSparse(a.Right)
		return byRows(rows, cols, func(i int, add func(int, float64)) {
			left.addRow(i, 1, func(k int, factor float64) { right.addRow(k, factor, add) })
		})
	case Sum:
		parts := eachSparse(a)
		return byRows(rows, cols, func(i int, add func(int, float64)) {
			for _, part := range parts {
				part.addRow(i, 1, add)
			}
		})
	case Stack:
		parts, first := eachSparse(a), 0
		return byRows(rows, cols, func(i int, add func(int, float64)) {
			for i-first >= len(parts[0].Start)-1 {
				first, parts = first+len(parts[0].Start)-1, parts[1:]
			}
			parts[0].addRow(i-first, 1, add)
		})
	}
	dense := View(a)
	return byRows(rows, cols, func(i int, add func(int, float64)) {
		for j, value := range dense.RawRowView(i) {
			add(j, value)
		}
	})
}

func eachSparse(parts []Linear) []*Sparse {
	sparse := make([]*Sparse, len(parts))
	for i, part := range parts {
		sparse[i] = ToSparse(part)
	}
	return sparse
}

// View returns the entries of A, which the caller must not change: a Dense is not copied.
func View(a Linear) *mat.Dense {
	if d, ok := a.(Dense); ok {
		return d.Matrix
	}
	return ToDense(a)
}

// ToDense returns the entries of A in a new matrix. It is for the caller to see that they fit in
// memory.
func ToDense(a Linear) *mat.Dense {
	rows, cols := a.Dims()
	dst := mat.NewDense(rows, cols, nil)
	Fill(dst, a)
	return dst
}

// Fill writes A over a matrix of zeros.
func Fill(dst *mat.Dense, a Linear) {
	rows, cols := a.Dims()
	switch a := a.(type) {
	case Dense:
		dst.Copy(a.Matrix)
	case *Sparse:
		scatter(dst, func(i int, add func(int, float64)) { a.addRow(i, 1, add) })
	case rowwise:
		scatter(dst, a.row)
	case *Radon:
		Fill(dst, ToSparse(a))
	case Transpose:
		from, to := View(a.Of).RawMatrix(), dst.RawMatrix()
		simd.Transpose(to.Data, to.Stride, from.Data, from.Stride, cols, rows)
	case Scaled:
		Fill(dst, a.Of)
		dst.Scale(a.Factor, dst)
	case Sum:
		for _, part := range a {
			dst.Add(dst, View(part))
		}
	case Stack:
		first := 0
		for _, part := range a {
			if n, _ := part.Dims(); n > 0 {
				Fill(dst.Slice(first, first+n, 0, cols).(*mat.Dense), part)
				first += n
			}
		}
	case Product:
		// Neither factor is formed if it is larger than the product.
		diagonal, scales := a.Left.(Diagonal)
		switch inner, _ := a.Right.Dims(); {
		case scales:
			Fill(dst, a.Right)
			for i, factor := range diagonal {
				floats.Scale(factor, dst.RawRowView(i))
			}
		case inner <= cols:
			AdjointRows(dst, a.Right, View(a.Left))
		case inner <= rows:
			Times(dst, a.Left, View(a.Right))
		default:
			probe(dst, a)
		}
	default:
		probe(dst, a)
	}
}

func scatter(dst *mat.Dense, row func(i int, add func(int, float64))) {
	var line []float64
	add := func(col int, value float64) { line[col] += value }
	for i := range dst.RawMatrix().Rows {
		line = dst.RawRowView(i)
		row(i, add)
	}
}

// probe finds A from its products with unit vectors, on its shorter side.
func probe(dst *mat.Dense, a Linear) {
	rows, cols := a.Dims()
	unit, column := make([]float64, min(rows, cols)), make([]float64, rows)
	for i := range unit {
		unit[i] = 1
		if rows <= cols {
			a.Adjoint(dst.RawRowView(i), unit)
		} else {
			a.Apply(column, unit)
			dst.SetCol(i, column)
		}
		unit[i] = 0
	}
}
