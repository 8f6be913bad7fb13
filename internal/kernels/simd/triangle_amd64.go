package simd

import (
	"gonum.org/v1/gonum/blas"

	"github.com/bip/bip/internal/machine"
)

// The largest triangles that are applied without being split: to a panel, and to a vector.
const panelTriangle, vectorTriangle = 144, 256

// triangle is a triangular matrix, or its inverse.
type triangle struct {
	view
	lower, unit, inverse bool
}

func (t triangle) corner(i int) triangle {
	t.view = t.from(i, i)
	return t
}

// apply multiplies the m x n matrix B by t, from the left. Halving t leaves most of the work to multiply.
func (t triangle) apply(m, n int, b view) {
	switch {
	case n == 1 && m <= vectorTriangle:
		t.applyToVector(b.data[:m])
		return
	case n > 1 && m <= panelTriangle:
		t.applyToPanels(m, n, b)
		return
	}
	// The rows of the source, which t gives without the others, feed those of the target.
	grain := 4
	if n > 1 {
		grain = 48 // whole tiles, down or across
	}
	half := grain * ceilDiv(m/2, grain)
	source, sourceRows, target, targetRows := 0, half, half, m-half
	if !t.lower {
		source, sourceRows, target, targetRows = target, targetRows, source, sourceRows
	}
	link, from, to := t.from(target, source), b.from(source, 0), b.from(target, 0)
	if t.inverse {
		t.corner(source).apply(sourceRows, n, from)
		multiply(blas.All, targetRows, n, sourceRows, -1, link, from, 1, to)
		t.corner(target).apply(targetRows, n, to)
	} else {
		t.corner(target).apply(targetRows, n, to)
		multiply(blas.All, targetRows, n, sourceRows, 1, link, from, 1, to)
		t.corner(source).apply(sourceRows, n, from)
	}
}

// nth returns which of count rows comes at the given turn. A solve wants the rows that it depends
// on finished, and a product wants them untouched.
func (t *triangle) nth(turn, count int) int {
	if t.lower == t.inverse {
		return turn
	}
	return count - 1 - turn
}

// beside returns the columns, within low to before high, that lie off the diagonal in the rows
// from top to before bottom.
func (t *triangle) beside(top, bottom, low, high int) (first, end int) {
	if t.lower {
		return low, top
	}
	return bottom, high
}

func (t *triangle) diagonal(i int) float64 {
	if t.unit {
		return 1
	}
	return t.data[i*(t.row+t.col)]
}

// applyToVector takes four rows of t at a time, or four columns if those are what lie together.
func (t *triangle) applyToVector(x []float64) {
	m, sign := len(x), 1.0
	if t.inverse {
		sign = -1
	}
	groups, byRows := ceilDiv(m, 4), t.col == 1
	for turn := range groups {
		top := 4 * t.nth(turn, groups)
		bottom := min(top+4, m)
		first, end := 0, top
		if t.lower != byRows {
			first, end = bottom, m
		}
		if t.inverse != byRows {
			t.applyToFew(top, bottom, x)
		}
		if first < end && byRows {
			addProduct(sign, t.from(top, first), x[first:end], x[top:bottom])
		} else if first < end {
			addProduct(sign, t.from(first, top), x[top:bottom], x[first:end])
		}
		if t.inverse == byRows {
			t.applyToFew(top, bottom, x)
		}
	}
}

// applyToFew applies to a vector the corner of t from top to before bottom.
func (t *triangle) applyToFew(top, bottom int, x []float64) {
	for turn := range bottom - top {
		i, sum := top+t.nth(turn, bottom-top), 0.0
		for j, end := t.beside(i, i+1, top, bottom); j < end; j++ {
			sum += t.data[i*t.row+j*t.col] * x[j]
		}
		if t.inverse {
			x[i] = (x[i] - sum) / t.diagonal(i)
		} else {
			x[i] = x[i]*t.diagonal(i) + sum
		}
	}
}

func (t triangle) applyToPanels(m, n int, b view) {
	if m*m*n >= parallelTerms && machine.Idle() > 0 {
		machine.Parallel(ceilDiv(n, panelWidth), func(panel int) {
			j := panel * panelWidth
			t.applyToPanel(m, min(panelWidth, n-j), b.from(0, j))
		})
		return
	}
	for j := 0; j < n; j += panelWidth {
		t.applyToPanel(m, min(panelWidth, n-j), b.from(0, j))
	}
}

// applyToPanel works on a copy of up to panelWidth columns, a tile's rows at a time.
func (t triangle) applyToPanel(m, n int, b view) {
	scratch := NewScratch(m * panelWidth)
	x := scratch.Data
	if n < panelWidth {
		clear(x)
	}
	b.load(x, panelWidth, m, n)
	others := tile{aRow: t.row, aCol: t.col, bRow: panelWidth, cRow: panelWidth, alpha: 1, add: true}
	if t.inverse {
		others.alpha = -1
	}
	groups := ceilDiv(m, tileRows)
	for turn := range groups {
		top := t.nth(turn, groups) * tileRows
		bottom := min(top+tileRows, m)
		if !t.inverse {
			t.applyWithin(top, bottom, x)
		}
		if first, end := t.beside(top, bottom, 0, m); first < end {
			others.a, others.rows, others.depth = &t.data[top*t.row+first*t.col], bottom-top, end-first
			others.run(x[first*panelWidth:], x[top*panelWidth:], min(panelWidth, (n+7)&^7))
		}
		if t.inverse {
			t.applyWithin(top, bottom, x)
		}
	}
	b.store(x, panelWidth, m, n)
	scratch.Release()
}

// applyWithin applies to a panel the corner of t from top to before bottom.
func (t *triangle) applyWithin(top, bottom int, x []float64) {
	for turn := range bottom - top {
		i := top + t.nth(turn, bottom-top)
		before, after := t.diagonal(i), 1.0
		if t.inverse {
			before, after = -1, -1/before
		}
		first, end := t.beside(i, i+1, top, bottom)
		at := min(first, bottom-1) // in range even where there is nothing to read
		combineRows(&x[i*panelWidth], before, after, &x[at*panelWidth], &t.data[i*t.row+at*t.col], t.col, end-first)
	}
}
