package simd

// The assembly checks nothing. Strides count numbers, and counts are positive unless they are
// lengths of slices.

//go:noescape
func dot(x, y []float64) float64

//go:noescape
func axpy(alpha float64, x, y []float64)

//go:noescape
func scale(alpha float64, x []float64)

//go:noescape
func mul(dst, x, y []float64)

//go:noescape
func copyBlock(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)

// transposeFours wants rows and cols to be multiples of 4.
//
//go:noescape
func transposeFours(dst *float64, dstStride int, src *float64, srcStride, rows, cols int)

// dotRows adds alpha A x to y, for a multiple of 4 rows.
//
//go:noescape
func dotRows(a *float64, stride, rows, cols int, alpha float64, x, y *float64)

// addRows adds alpha Aᵀ x to y, for a multiple of 4 rows.
//
//go:noescape
func addRows(a *float64, stride, rows, cols int, alpha float64, x, y *float64)

// addShortRows is addRows for up to 16 columns, whose sums it keeps in registers.
//
//go:noescape
func addShortRows(a *float64, stride, rows, cols int, alpha float64, x, y *float64)

// dotAndAddRows reads 4 rows once, to add alpha A x to yRows and alpha Aᵀ xRows to y.
//
//go:noescape
func dotAndAddRows(a *float64, stride, cols int, alpha float64, x, y, xRows, yRows *float64)

// dotRowsAddLast adds A x to y from its fifth number on, for a multiple of 4 rows. With each four, it adds
// to z the four rows before them, weighted by their y. So four rows must lie before a.
//
//go:noescape
func dotRowsAddLast(a *float64, stride, rows, cols int, x, y, z *float64)

// combineRows sets the panelWidth numbers at x to after (before x + Σ weights[j weightStride] rows[j]),
// where the count rows lie end to end. Here count may be 0.
//
//go:noescape
func combineRows(x *float64, before, after float64, rows, weights *float64, weightStride, count int)

// tile asks for C = alpha A B, or C += alpha A B, where C has at most tileRows rows. Each entry
// sums its products in order with one rounding each, so the shape of the tiles changes no bit.
type tile struct {
	a, b, c           *float64
	aRow, aCol        int
	bRow, cRow        int
	rows, cols, depth int
	alpha             float64
	add               bool
	// ahead is how far beyond each row of B to fetch numbers for later. Only tile8 heeds it.
	ahead int
	// triangle, unless it is 0, is where in masks the first row finds which columns it keeps.
	// Each later row looks one place earlier. Only tile8 heeds it.
	triangle int
	// skipped has bit 16+j set if the first row leaves column j alone. Each later row takes it
	// shifted up by one more. Only tile32 heeds it.
	skipped uint64
}

// tile8 takes up to 8 columns.
//
//go:noescape
func tile8(t *tile)

// tile32 takes up to 32 columns, and needs AVX-512.
//
//go:noescape
func tile32(t *tile)

// masks has 16 lanes set, 16 clear and 16 set. Any 16 in a row are a mask for VMASKMOVPD.
var masks = [48]int64{ //nolint:unused // the assembly reads it
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
	32: -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
}
