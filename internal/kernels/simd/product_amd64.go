package simd

import (
	"math"

	"golang.org/x/sys/cpu"
	"gonum.org/v1/gonum/blas"

	"github.com/bip/bip/internal/machine"
)

const (
	tileRows   = 6
	panelWidth = 32
	// A block of B, blockDepth x blockCols, stays in the second cache while blockRows rows of A pass.
	blockRows, blockCols, blockDepth = 2040, 192, 256
	// An operand of up to so many numbers is read where it lies, as is one whose rows are so short.
	smallOperand, shortStride = 64 * 64, 100
	// So many numbers of a long, narrow B stay in the first cache.
	narrowSlab = 3200
	// So few rows of A do not repay the packing of B.
	fewRows = 2 * tileRows
	// A product of so many terms is worth the waking of a thread.
	parallelTerms = 1 << 22
)

var wide = cpu.X86.HasAVX512F

// view is a matrix whose entry (i, j) is data[i*row + j*col]. One of the strides is 1.
type view struct {
	data     []float64
	row, col int
}

func (v view) from(i, j int) view { return view{v.data[i*v.row+j*v.col:], v.row, v.col} }
func (v view) transposed() view   { return view{v.data, v.col, v.row} }

// load copies v's first rows and columns to a row-major array.
func (v view) load(dst []float64, stride, rows, cols int) {
	if v.col == 1 {
		Copy(dst, stride, v.data, v.row, rows, cols)
	} else {
		Transpose(dst, stride, v.data, v.col, cols, rows)
	}
}

// store undoes load.
func (v view) store(src []float64, stride, rows, cols int) {
	if v.col == 1 {
		Copy(v.data, v.row, src, stride, rows, cols)
	} else {
		Transpose(v.data, v.col, src, stride, rows, cols)
	}
}

// run computes a tile of up to panelWidth columns, whose B and C start at b and c.
func (t *tile) run(b, c []float64, cols int) {
	if wide {
		t.b, t.c, t.cols = &b[0], &c[0], cols
		tile32(t)
		return
	}
	for j := 0; j < cols; j += 8 {
		t.b, t.c, t.cols = &b[j], &c[j], min(8, cols-j)
		tile8(t)
	}
}

// span returns the columns, from first to before end, in which row i meets a part of a matrix.
func span(part blas.Uplo, i, cols int) (first, end int) {
	switch part {
	case blas.Upper:
		return min(max(i, 0), cols), cols
	case blas.Lower:
		return 0, min(max(i+1, 0), cols)
	}
	return 0, cols
}

// rescale multiplies a part of a row-major matrix by beta. A beta of 0 also clears NaNs.
func rescale(part blas.Uplo, m, n int, beta float64, c []float64, stride int) {
	if beta == 1 {
		return
	}
	for i := range m {
		first, end := span(part, i, n)
		if row := c[i*stride+first : i*stride+end]; beta == 0 {
			clear(row)
		} else {
			scale(beta, row)
		}
	}
}

// multiply sets a part of the m x n matrix C to alpha A B + beta C, where A has k columns.
// No size is 0.
func multiply(part blas.Uplo, m, n, k int, alpha float64, a, b view, beta float64, c view) {
	switch {
	case n == 1:
		multiplyVector(m, k, alpha, a, b.data, b.row, beta, c.data, c.row)
		return
	case m == 1:
		multiplyVector(n, k, alpha, b.transposed(), a.data, a.col, beta, c.data, c.col)
		return
	case c.col != 1: // only whole matrices come transposed
		m, n, a, b, c = n, m, b.transposed(), a.transposed(), c.transposed()
	}
	if part == blas.All && m <= fewRows && n > 4*fewRows && b.col != 1 && a.col == 1 && beta == 0 {
		// The transposed product reads B where it lies.
		turned := NewScratch(n * m)
		defer turned.Release()
		multiply(part, n, m, k, alpha, b.transposed(), a.transposed(), 0, view{turned.Data, m, 1})
		Transpose(c.data, c.row, turned.Data, m, n, m)
		return
	}
	if beta != 0 {
		rescale(part, m, n, beta, c.data, c.row)
	}
	depth, ahead := k, 0
	if m <= fewRows && b.col == 1 && n > blockCols {
		depth = min(k, 16)
	} else if b.col == 1 && b.row <= shortStride && m <= shortStride && k > blockDepth {
		depth = min(blockDepth, narrowSlab/b.row)
		ahead = depth * b.row
	} else if k > blockDepth {
		depth = ceilDiv(k, ceilDiv(k, blockDepth))
	}
	for i := 0; i < m; i += blockRows {
		for p := 0; p < k; p += depth {
			s := slab{
				part: part, diagonal: i, m: min(blockRows, m-i), n: n, k: min(depth, k-p),
				alpha: alpha, add: beta != 0 || p > 0, ahead: ahead, a: a.from(i, p), b: b.from(p, 0), c: c.from(i, 0),
			}
			s.run()
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// slab is a product of at most blockRows rows and blockDepth terms to an entry.
type slab struct {
	part     blas.Uplo
	diagonal int // the column in which the first row meets the diagonal of C
	m, n, k  int
	alpha    float64
	add      bool
	ahead    int // from B to that of the next slab, if that is worth fetching
	a, b, c  view
}

func (s *slab) run() {
	if s.a.col > shortStride && s.m*s.k > smallOperand {
		stride := s.k&^15 + 24 // an odd number of cache lines
		packed := NewScratch(s.m * stride)
		defer packed.Release()
		s.a.load(packed.Data, stride, s.m, s.k)
		s.a = view{packed.Data, stride, 1}
	}
	if s.m*s.n*s.k >= parallelTerms && machine.Idle() > 0 {
		s.share()
		return
	}
	for j := 0; j < s.n; j += blockCols {
		s.block(0, s.m, j, min(j+blockCols, s.n))
	}
}

// share cuts the slab into a few blocks for each idle slot. The cuts change no bit.
func (s slab) share() {
	across := ceilDiv(s.n, blockCols)
	height := tileRows * max(8, ceilDiv(s.m, tileRows*ceilDiv(4*(machine.Idle()+1), across)))
	machine.Parallel(across*ceilDiv(s.m, height), func(task int) {
		i, j := task/across*height, task%across*blockCols
		s.block(i, min(i+height, s.m), j, min(j+blockCols, s.n))
	})
}

// block computes the rows of C from top to before bottom, in the columns from left to before right.
func (s *slab) block(top, bottom, left, right int) {
	switch s.part {
	case blas.Upper:
		bottom = min(bottom, right-s.diagonal)
	case blas.Lower:
		top = max(top, left-s.diagonal)
	}
	if top >= bottom {
		return
	}
	width, cols := 8, right-left
	if wide {
		width = panelWidth
	}
	// The panel of B that starts at column j lies at b[j*step].
	b, step, grain := s.b.from(0, left).data, 1, width
	t := tile{aRow: s.a.row, aCol: s.a.col, bRow: s.b.row, cRow: s.c.row, depth: s.k, alpha: s.alpha, add: s.add, ahead: s.ahead}
	if s.b.col != 1 || s.k*cols > smallOperand && s.m > fewRows && (s.b.row > shortStride || s.m > shortStride) {
		packed := NewScratch(s.k * (cols + width))
		defer packed.Release()
		s.b.from(0, left).pack(packed.Data, s.k, cols, width)
		b, step, t.bRow, t.ahead = packed.Data, s.k, width, 0
	} else if !wide { // B is read where it lies, so tiles can start at the diagonal
		grain = 1
	}
	for i := top; i < bottom; i += tileRows {
		t.a, t.rows = &s.a.data[i*s.a.row], min(tileRows, bottom-i)
		c, diagonal := s.c.from(i, left).data, s.diagonal+i-left
		// The first and last rows of the tiles differ in their spans where they cross the diagonal.
		first, allEnd := span(s.part, diagonal, cols)
		allFirst, end := span(s.part, diagonal+t.rows-1, cols)
		for j := first &^ (grain - 1); j < end; j += width {
			if w := min(width, cols-j); j >= allFirst && j+w <= allEnd {
				t.run(b[j*step:], c[j:], w)
			} else {
				t.runPart(s.part, diagonal-j, b[j*step:], c[j:], w)
			}
		}
	}
}

// pack lays v out as panels of the given width, each row-major, end to end.
func (v view) pack(dst []float64, rows, cols, width int) {
	height := rows
	if v.col == 1 {
		height = 16 // few enough rows for the processor to prefetch along each
	}
	for i := 0; i < rows; i += height {
		for j := 0; j < cols; j += width {
			v.from(i, j).load(dst[j*rows+i*width:], width, min(height, rows-i), min(width, cols-j))
		}
	}
}

// runPart is run for a tile whose first row meets the diagonal in the given column.
// It does not touch the other side.
func (t *tile) runPart(part blas.Uplo, diagonal int, b, c []float64, cols int) {
	first, _ := span(part, diagonal, cols)
	_, end := span(part, diagonal+t.rows-1, cols)
	if j := first &^ 7; wide && j < end {
		if d := diagonal - j; part == blas.Upper {
			t.skipped = 1<<max(16+d, 0) - 1
		} else {
			t.skipped = math.MaxUint64 << (17 + d)
		}
		t.run(b[j:], c[j:], end-j)
		t.skipped = 0
		return
	}
	for j := first &^ 7; j < end; j += 8 {
		switch d := diagonal - j; {
		case part == blas.Upper && d > -tileRows:
			t.triangle = 32 - d
		case part == blas.Lower && d < 8:
			t.triangle = 15 - d
		}
		t.run(b[j:], c[j:], min(8, cols-j))
		t.triangle = 0
	}
}
