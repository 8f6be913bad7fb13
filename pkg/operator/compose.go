package operator

import (
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/simd"
)

// Product is Left times Right: Right acts first.
type Product struct{ Left, Right Linear }

// Multiply returns left times right, without a factor that is the identity.
func Multiply(left, right Linear) Linear {
	if _, ok := left.(Identity); ok {
		return right
	}
	if _, ok := right.(Identity); ok {
		return left
	}
	return Product{left, right}
}

// Dims returns the size of the matrix.
func (p Product) Dims() (rows, cols int) {
	rows, _ = p.Left.Dims()
	_, cols = p.Right.Dims()
	return rows, cols
}

// Apply sets dst to A x.
func (p Product) Apply(dst, x []float64) {
	inner, _ := p.Right.Dims()
	middle := simd.NewScratch(inner)
	p.Right.Apply(middle.Data, x)
	p.Left.Apply(dst, middle.Data)
	middle.Release()
}

// Adjoint sets dst to Aᵀ y.
func (p Product) Adjoint(dst, y []float64) {
	inner, _ := p.Right.Dims()
	middle := simd.NewScratch(inner)
	p.Left.Adjoint(middle.Data, y)
	p.Right.Adjoint(dst, middle.Data)
	middle.Release()
}

// Sum adds one or more operators of the same size.
type Sum []Linear

// Dims returns the size of the matrix.
func (s Sum) Dims() (rows, cols int) { return s[0].Dims() }

// Apply sets dst to A x.
func (s Sum) Apply(dst, x []float64) {
	addUp(dst, s, func(part Linear, term []float64) { part.Apply(term, x) })
}

// Adjoint sets dst to Aᵀ y.
func (s Sum) Adjoint(dst, y []float64) {
	addUp(dst, s, func(part Linear, term []float64) { part.Adjoint(term, y) })
}

// addUp sets dst to the sum of what each part, in turn, writes to term.
func addUp(dst []float64, parts []Linear, write func(part Linear, term []float64)) {
	write(parts[0], dst)
	term := simd.NewScratch(len(dst))
	for _, part := range parts[1:] {
		write(part, term.Data)
		floats.Add(dst, term.Data)
	}
	term.Release()
}

// Stack puts one or more operators with the same columns one above the other.
type Stack []Linear

// Dims returns the size of the matrix.
func (s Stack) Dims() (rows, cols int) {
	for _, part := range s {
		r, c := part.Dims()
		rows, cols = rows+r, c
	}
	return rows, cols
}

// Apply sets dst to A x.
func (s Stack) Apply(dst, x []float64) {
	rows, cols := s.Dims()
	mustFit(rows, cols, dst, x)
	for _, part := range s {
		n, _ := part.Dims()
		part.Apply(dst[:n], x)
		dst = dst[n:]
	}
}

// Adjoint sets dst to Aᵀ y.
func (s Stack) Adjoint(dst, y []float64) {
	rows, cols := s.Dims()
	mustFit(rows, cols, y, dst)
	addUp(dst, s, func(part Linear, term []float64) {
		n, _ := part.Dims()
		part.Adjoint(term, y[:n])
		y = y[n:]
	})
}

// Scaled is an operator times a number.
type Scaled struct {
	Factor float64
	Of     Linear
}

// Dims returns the size of the matrix.
func (s Scaled) Dims() (rows, cols int) { return s.Of.Dims() }

// Apply sets dst to A x.
func (s Scaled) Apply(dst, x []float64) {
	s.Of.Apply(dst, x)
	floats.Scale(s.Factor, dst)
}

// Adjoint sets dst to Aᵀ y.
func (s Scaled) Adjoint(dst, y []float64) {
	s.Of.Adjoint(dst, y)
	floats.Scale(s.Factor, dst)
}

// Transpose is the adjoint of an operator.
type Transpose struct{ Of Linear }

// Dims returns the size of the matrix.
func (t Transpose) Dims() (rows, cols int) {
	cols, rows = t.Of.Dims()
	return rows, cols
}

// Apply sets dst to A x.
func (t Transpose) Apply(dst, x []float64) { t.Of.Adjoint(dst, x) }

// Adjoint sets dst to Aᵀ y.
func (t Transpose) Adjoint(dst, y []float64) { t.Of.Apply(dst, y) }
