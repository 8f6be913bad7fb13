package kernels

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/bip/bip/internal/kernels/simd"
)

// divideAndConquer overwrites d, the diagonal of an upper bidiagonal matrix, with its singular
// values in no order, and returns its singular vectors as rows: the left ones only if wanted.
// The method is Gu and Eisenstat's.
func divideAndConquer(d, e []float64, wantLeft bool) (left, right grid) {
	n := len(d)
	right = identity(n, n)
	if wantLeft {
		left = identity(n, n)
	}
	c := conquest{
		d: d, e: e, left: left, right: right,
		z: make([]float64, n), reach: make([]reach, n), rows: make([]int, n), secular: newSecular(n),
	}
	c.solve(0, n)
	return left, right
}

// reach tells in which halves of a block a vector is not zero.
type reach int8

const (
	firstHalf reach = iota
	bothHalves
	secondHalf
)

type conquest struct {
	d, e        []float64
	left, right grid
	// The rest is working memory for merge.
	z       []float64
	reach   []reach
	rows    []int
	secular *secular
}

// solve decomposes the rows from top to before bottom. Unless they are the last, they have one more
// column than rows, and row bottom of the right vectors gets their null vector.
func (c *conquest) solve(top, bottom int) {
	if top < bottom {
		middle := (top + bottom) / 2
		c.solve(top, middle)
		c.solve(middle+1, bottom)
		c.merge(top, middle, bottom)
	}
}

// merge joins two solved halves and the row between. In the halves' singular vectors, that row is
// some z, and the others are diagonal.
func (c *conquest) merge(top, middle, bottom int) {
	d, z, end := c.d, c.z, min(bottom+1, len(c.d))
	alpha, beta := d[middle], 0.0
	if middle < len(c.e) {
		beta = c.e[middle]
	}
	d[middle] = 0
	unit := max(math.Abs(alpha), math.Abs(beta), slices.Max(d[top:bottom]))
	if unit == 0 {
		return
	}
	for i := top; i < end; i++ {
		if i <= middle {
			z[i], c.reach[i] = alpha/unit*c.right.row(i)[middle], firstHalf
		} else {
			z[i], c.reach[i] = beta/unit*c.right.row(i)[middle+1], secondHalf
		}
	}
	left, right := c.left.slice(0, c.left.rows, top, bottom), c.right.slice(0, len(d), top, end)
	if end > bottom {
		c.fold(bottom, middle, right)
	}
	rows := c.deflate(top, middle, bottom, unit, left, right)

	s := c.secular.reset(len(rows))
	for j, i := range rows {
		s.poles[j], s.z[j] = max(d[i]/unit, negligible/2), z[i]
	}
	s.poles[0], s.z[0] = 0, math.Copysign(max(math.Abs(z[middle]), negligible), z[middle])
	if len(rows) == 1 {
		s.z[0] = z[middle] // nothing divides by it, so it can keep its digits
	}
	s.solve()
	for j, i := range rows {
		d[i] = unit * s.value(j)
	}
	c.mix(rows, right, middle+1-top, false)
	if left.rows > 0 {
		c.mix(rows, left, middle+1-top, true)
	}
}

// negligible is the change, in units of a block's norm, that deflation may make.
const negligible = 0x1p-50

// deflate sets aside the rows that are singular vectors already, and returns the others by rising
// value, middle first.
func (c *conquest) deflate(top, middle, bottom int, unit float64, left, right grid) []int {
	rows := append(c.rows[:0], middle)
	for i := top; i < bottom; i++ {
		if i != middle && math.Abs(c.z[i]) > negligible {
			rows = append(rows, i)
		}
	}
	slices.SortFunc(rows[1:], func(i, j int) int { return cmp.Or(cmp.Compare(c.d[i], c.d[j]), i-j) })
	kept := rows[:1]
	for _, i := range rows[1:] {
		if last := kept[len(kept)-1]; last != middle && (c.d[i]-c.d[last])/unit <= negligible {
			c.fold(last, i, left, right)
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, i)
	}
	return kept
}

// fold rotates two rows of each grid so that z[from] becomes 0.
func (c *conquest) fold(from, into int, grids ...grid) {
	cos, sin, r := portable.Dlartg(c.z[into], c.z[from])
	c.z[into], c.z[from] = r, 0
	if c.reach[into] != c.reach[from] {
		c.reach[into] = bothHalves
	}
	for _, g := range grids {
		if g.rows > 0 {
			blas64.Rot(vector(g.row(into)), vector(g.row(from)), cos, sin)
		}
	}
}

// mix replaces the given rows of g with their combinations by the secular equation's vectors.
// Grouping the rows by their reach spares the products with zeros, which are nearly half.
func (c *conquest) mix(rows []int, g grid, split int, left bool) {
	k, s := len(rows), c.secular
	height := min(k, 384) // of the rows that are made at a time
	scratch := simd.NewScratch((k + 2*height) * g.cols)
	defer scratch.Release()
	work := grid{k + 2*height, g.cols, g.cols, scratch.Data}
	old := work.slice(0, k, 0, g.cols)
	var ends [secondHalf + 1]int
	next := 0
	for group := range ends {
		for j, i := range rows {
			if c.reach[i] == reach(group) {
				copy(old.row(next), g.row(i))
				s.place[j] = next
				next++
			}
		}
		ends[group] = next
	}
	for top := 0; top < k; top += height {
		count := min(height, k-top)
		weights, mixed := work.slice(k, k+count, 0, k), work.from(k+height, 0)
		s.vectors(weights, top, left)
		product := func(first, end, from, to int) {
			a, b := weights.slice(0, count, first, end), old.slice(first, end, from, to)
			blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, a.general(), b.general(), 0, mixed.slice(0, count, from, to).general())
		}
		product(0, ends[bothHalves], 0, split)
		product(ends[firstHalf], k, split, g.cols)
		for j := range count {
			copy(g.row(rows[top+j]), mixed.row(j))
		}
	}
}
