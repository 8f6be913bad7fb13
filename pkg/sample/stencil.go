package sample

import (
	"cmp"

	"gonum.org/v1/gonum/floats"
)

// A stencil is the precision matrix of cells on a grid that are tied to their neighbours and to zero.
// Its incomplete Cholesky factor copes with ties of any strength, which no fixed basis does.
type stencil struct {
	// columns is 0 if no cell is tied to another.
	columns int
	ties    []tie
	// right and down hold the ties of each cell to the next in its row and in its column.
	diagonal, right, down []float64
	// The factor has the reciprocals of its pivots, and the ties over the pivots.
	inverse, across, below []float64
}

// A tie joins a cell to an earlier neighbour, or to zero if from is -1.
type tie struct{ from, to int32 }

func newStencil(cells, columns int) *stencil {
	vector := func() []float64 { return make([]float64, cells) }
	return &stencil{columns, nil, vector(), vector(), vector(), vector(), vector(), vector()}
}

// diagonalStencil ties each cell to zero.
func diagonalStencil(cells int) *stencil {
	s := newStencil(cells, 0)
	for i := range int32(cells) {
		s.ties = append(s.ties, tie{-1, i})
	}
	return s
}

// gridStencil has the ties of lmrf, for an image or, if there are no columns, for a vector.
func gridStencil(cells, columns int) *stencil {
	s := newStencil(cells, cmp.Or(columns, cells))
	// along ties a cell that has a place in a line of some length.
	along := func(cell, stride, place, length int) {
		from := cell - stride
		if place == 0 {
			from = -1
		}
		if s.ties = append(s.ties, tie{int32(from), int32(cell)}); place == length-1 {
			s.ties = append(s.ties, tie{-1, int32(cell)})
		}
	}
	for cell := range cells {
		if along(cell, 1, cell%s.columns, s.columns); columns > 0 {
			along(cell, columns, cell/columns, cells/columns)
		}
	}
	return s
}

// add gives a tie a precision.
func (s *stencil) add(t tie, precision float64) {
	if s.diagonal[t.to] += precision; t.from < 0 {
		return
	}
	if s.diagonal[t.from] += precision; int(t.to-t.from) == s.columns {
		s.down[t.from] = precision
	} else {
		s.right[t.from] = precision
	}
}

// addProduct adds the matrix times x to dst.
func (s *stencil) addProduct(dst, x []float64) {
	n, c := len(x), s.columns
	dst, diagonal, right := dst[:n], s.diagonal[:n], s.right[:n]
	var left float64
	for i := range n - 1 {
		dst[i] += diagonal[i]*x[i] - right[i]*x[i+1] - left
		left = right[i] * x[i]
	}
	dst[n-1] += diagonal[n-1]*x[n-1] - left
	if c == 0 {
		return
	}
	down := s.down[:n-c]
	upper, lower, above, under := dst[:len(down)], dst[c:][:len(down)], x[:len(down)], x[c:][:len(down)]
	for i, tie := range down {
		upper[i] -= tie * under[i]
		lower[i] -= tie * above[i]
	}
}

// factor prepares divide, for the matrix with more on its diagonal.
func (s *stencil) factor(more []float64) {
	for i, c := 0, s.columns; i < len(more); i++ {
		pivot := s.diagonal[i] + more[i]
		if i > 0 {
			pivot -= s.right[i-1] * s.across[i-1]
		}
		if c > 0 && i >= c {
			pivot -= s.down[i-c] * s.below[i-c]
		}
		s.inverse[i] = 1 / max(pivot, 1e-14*s.diagonal[i])
		s.across[i], s.below[i] = s.right[i]*s.inverse[i], s.down[i]*s.inverse[i]
	}
}

// divide sets dst to about the inverse of that times r.
func (s *stencil) divide(dst, r []float64) {
	n, c := len(r), s.columns
	if c == 0 {
		floats.MulTo(dst, r, s.inverse)
		return
	}
	for first := 0; first < n; first += c {
		// The last row has no ties below it, so it can stand above the first.
		up := (first + n - c) % n
		row, above, below, across, carry := dst[first:][:c], dst[up:][:c], s.below[up:][:c], s.across[first:][:c], 0.0
		if first == 0 {
			above = r[:c]
		}
		for j, value := range r[first:][:c] {
			value = value + below[j]*above[j] + carry
			row[j], carry = value, value*across[j]
		}
	}
	for first := n - c; first >= 0; first -= c {
		row, under, value := dst[first:][:c], dst[(first+c)%n:][:c], 0.0
		inverse, below, across := s.inverse[first:][:c], s.below[first:][:c], s.across[first:][:c]
		for j := c - 1; j >= 0; j-- {
			value = row[j]*inverse[j] + below[j]*under[j] + across[j]*value
			row[j] = value
		}
	}
}
