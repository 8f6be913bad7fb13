package operator

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Boundary says what a convolution finds outside its input.
type Boundary uint8

// The boundaries.
const (
	Zero     Boundary = iota // nothing
	Periodic                 // the input again
)

// Convolution is the convolution of a vector or an image with a centred kernel k of odd size:
// y[i] = Σ k[c+d]·x[i−d], with c the kernel's centre. A unit spike comes out as the kernel,
// unflipped. The output is as large as the input.
type Convolution struct {
	shape    Shape
	boundary Boundary
	kernel   stencil
	method   convolver
}

// convolver is one way to compute a convolution.
type convolver interface {
	convolve(dst, src []float64, adjoint bool)
	cost() float64
}

// NewConvolution returns the convolution of inputs of a shape with a kernel, which may be
// wider than they are. It is computed directly, as two passes where the kernel is a column times
// a row, or by Fourier transforms, whichever is least work.
func NewConvolution(kernel []float64, size, input Shape, boundary Boundary) (*Convolution, error) {
	switch {
	case size.Rows%2 != 1 || size.Cols%2 != 1:
		return nil, fmt.Errorf("a kernel of size %v has no centre", size)
	case len(kernel) != size.Len():
		return nil, fmt.Errorf("a kernel of size %v cannot hold %d numbers", size, len(kernel))
	case input.Rows < 1 || input.Cols < 1:
		return nil, fmt.Errorf("an input of size %v is empty", input)
	}
	k := stencil{size, kernel}.within(input, boundary)
	methods := []convolver{newDirect(input, boundary, k), newFourier(input, boundary, k)}
	if column, row, misfit := k.separate(); misfit <= roundingMisfit {
		methods = append(methods, newDirect(input, boundary, row, column))
	}
	best := slices.MinFunc(methods, func(a, b convolver) int { return cmp.Compare(a.cost(), b.cost()) })
	return &Convolution{input, boundary, k, best}, nil
}

// Shape returns the shape of the input and of the output.
func (c *Convolution) Shape() Shape { return c.shape }

// Boundary returns what lies outside the input.
func (c *Convolution) Boundary() Boundary { return c.boundary }

// Kernel returns the kernel, cut or wrapped to the part that can meet the input. The caller must
// not change it.
func (c *Convolution) Kernel() (values []float64, size Shape) { return c.kernel.weights, c.kernel.size }

// Sides returns convolutions down a column and along a row that together nearly make this one, and the
// share of the kernel's weight by which they miss it. They are nil if that is not finite.
func (c *Convolution) Sides() (down, across Linear, misfit float64) {
	column, row, misfit := c.kernel.separate()
	if !(misfit < math.Inf(1)) {
		return nil, nil, misfit
	}
	line := func(k stencil, n int) Linear {
		side, _ := NewConvolution(k.weights, Vector(len(k.weights)), Vector(n), c.boundary)
		return ToSparse(side)
	}
	return line(column, c.shape.Rows), line(row, c.shape.Cols), misfit
}

// Dims returns the size of the matrix.
func (c *Convolution) Dims() (rows, cols int) { return c.shape.Len(), c.shape.Len() }

// Apply sets dst to x convolved with the kernel.
func (c *Convolution) Apply(dst, x []float64) {
	mustFit(c.shape.Len(), c.shape.Len(), dst, x)
	c.method.convolve(dst, x, false)
}

// Adjoint sets dst to y correlated with the kernel.
func (c *Convolution) Adjoint(dst, y []float64) {
	mustFit(c.shape.Len(), c.shape.Len(), y, dst)
	c.method.convolve(dst, y, true)
}

func (c *Convolution) row(i int, add func(int, float64)) {
	rows, cols := c.shape.Rows, c.shape.Cols
	for at, weight := range c.kernel.weights {
		down, across := c.kernel.offset(at)
		r, s := i/cols-down, i%cols-across
		if c.boundary == Periodic {
			r, s = wrap(r, rows), wrap(s, cols)
		}
		if 0 <= r && r < rows && 0 <= s && s < cols {
			add(r*cols+s, weight)
		}
	}
}

// wrap returns i modulo n, from 0.
func wrap(i, n int) int { return (i%n + n) % n }

// stencil is a centred kernel of odd size.
type stencil struct {
	size    Shape
	weights []float64
}

// offset returns how far a weight lies from the centre.
func (s stencil) offset(at int) (down, across int) {
	return at/s.size.Cols - s.size.Rows/2, at%s.size.Cols - s.size.Cols/2
}

// within returns the smallest kernel that does the same to inputs of a shape.
func (s stencil) within(input Shape, boundary Boundary) stencil {
	var terms []Entry
	var reach Shape
	for at, weight := range s.weights {
		down, across := s.offset(at)
		if boundary == Periodic {
			down = wrap(down+input.Rows/2, input.Rows) - input.Rows/2
			across = wrap(across+input.Cols/2, input.Cols) - input.Cols/2
		}
		if weight != 0 && max(down, -down) < input.Rows && max(across, -across) < input.Cols {
			terms = append(terms, Entry{down, across, weight})
			reach = Shape{max(reach.Rows, down, -down), max(reach.Cols, across, -across)}
		}
	}
	size := Shape{2*reach.Rows + 1, 2*reach.Cols + 1}
	weights := make([]float64, size.Len())
	for _, t := range terms {
		weights[(t.Row+reach.Rows)*size.Cols+t.Col+reach.Cols] += t.Value
	}
	return stencil{size, weights}
}

// A kernel that a column times a row misses by so little is their product.
const roundingMisfit = 0x1p-50

// separate returns a column and a row whose product misses the kernel by a share of its weight. That is
// infinite unless the kernel has several rows and columns.
func (s stencil) separate() (column, row stencil, misfit float64) {
	rows, cols := s.size.Rows, s.size.Cols
	if rows == 1 || cols == 1 {
		return column, row, math.Inf(1)
	}
	pivot := 0
	for at, weight := range s.weights {
		if math.Abs(weight) > math.Abs(s.weights[pivot]) {
			pivot = at
		}
	}
	row = stencil{Shape{1, cols}, slices.Clone(s.weights[pivot/cols*cols:][:cols])}
	column = stencil{Shape{rows, 1}, make([]float64, rows)}
	var total float64
	for r := range rows {
		column.weights[r] = s.weights[r*cols+pivot%cols] / s.weights[pivot]
		for c, weight := range s.weights[r*cols:][:cols] {
			total += math.Abs(weight)
			misfit += math.Abs(weight - column.weights[r]*row.weights[c])
		}
	}
	return column, row, misfit / total
}
