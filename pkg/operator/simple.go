package operator

import "gonum.org/v1/gonum/floats"

// Identity is the identity matrix of its size.
type Identity int

// Dims returns the size of the matrix.
func (n Identity) Dims() (rows, cols int) { return int(n), int(n) }

// Apply copies x.
func (n Identity) Apply(dst, x []float64) {
	mustFit(int(n), int(n), dst, x)
	copy(dst, x)
}

// Adjoint copies y.
func (n Identity) Adjoint(dst, y []float64) { n.Apply(dst, y) }

func (Identity) row(i int, add func(int, float64)) { add(i, 1) }

// Diagonal multiplies element by element.
type Diagonal []float64

// Dims returns the size of the matrix.
func (d Diagonal) Dims() (rows, cols int) { return len(d), len(d) }

// Apply sets dst to A x.
func (d Diagonal) Apply(dst, x []float64) { floats.MulTo(dst, d, x) }

// Adjoint is Apply.
func (d Diagonal) Adjoint(dst, y []float64) { d.Apply(dst, y) }

func (d Diagonal) row(i int, add func(int, float64)) { add(i, d[i]) }

// Select picks elements of a vector of length Cols, in any order and any number of times.
type Select struct {
	Index []int
	Cols  int
}

// Window picks count of n elements, from first on.
func Window(first, count, n int) Select {
	index := make([]int, count)
	for i := range index {
		index[i] = first + i
	}
	return Select{Index: index, Cols: n}
}

// Dims returns the size of the matrix.
func (s Select) Dims() (rows, cols int) { return len(s.Index), s.Cols }

// Apply sets dst[i] to x[Index[i]].
func (s Select) Apply(dst, x []float64) {
	mustFit(len(s.Index), s.Cols, dst, x)
	for i, from := range s.Index {
		dst[i] = x[from]
	}
}

// Adjoint adds each element of y to the place that it was picked from.
func (s Select) Adjoint(dst, y []float64) {
	mustFit(len(s.Index), s.Cols, y, dst)
	clear(dst)
	for i, from := range s.Index {
		dst[from] += y[i]
	}
}

func (s Select) row(i int, add func(int, float64)) { add(s.Index[i], 1) }
