package kernels

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/bip/bip/internal/kernels/simd"
)

const stripRows = 24

// strip is a dense copy of a few rows of an upper band, whose row i starts at the diagonal.
type strip struct{ band, dense grid }

func newStrip(band grid) strip {
	return strip{band, newGrid(min(stripRows, band.rows), stripRows+band.cols)}
}

// load copies the rows from top, and returns their triangle on the diagonal and what lies beside it.
func (s strip) load(top int) (corner blas64.Triangular, link grid) {
	rows := min(stripRows, s.band.rows-top)
	for i := range rows {
		copy(s.dense.row(i)[i:], s.band.row(top+i))
	}
	corner = blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: rows, Stride: s.dense.stride, Data: s.dense.data}
	return corner, s.dense.slice(0, rows, rows, min(rows+s.band.cols-1, s.band.rows-top))
}

// BandAdditions bounds the additions that any term meets in the Cholesky factorisation of an upper band with
// so many diagonals above the main one. Its rounding error is that of a sum of so many terms.
func BandAdditions(kd int) int {
	if !simd.Enabled {
		return kd
	}
	// The assembly sums a strip's terms before it subtracts them. That leaves a term's own
	// strip, the entry's, and the last one, whose update may be too small for the assembly.
	return min(kd, 3*stripRows+kd/stripRows+2)
}

func (t tuned) Dpbtrf(part blas.Uplo, n, kd int, ab []float64, ldab int) bool {
	if part != blas.Upper || kd < 32 || !holds(n, kd+1, ab, ldab) {
		return portable.Dpbtrf(part, n, kd, ab, ldab)
	}
	s := newStrip(grid{n, kd + 1, ldab, ab})
	for top := 0; top < n; top += stripRows {
		corner, link := s.load(top)
		if !t.Dpotrf(part, corner.N, corner.Data, corner.Stride) {
			return false
		}
		if link.cols > 0 {
			// With a stride of one less, the rows of a band line up as those of a dense matrix.
			rest := blas64.Symmetric{Uplo: part, N: link.cols, Stride: ldab - 1, Data: ab[(top+corner.N)*ldab:]}
			blas64.Trsm(blas.Left, blas.Trans, 1, corner, link.general())
			blas64.Syrk(blas.Trans, -1, link.general(), 1, rest)
		}
		for i := range corner.N {
			copy(s.band.row(top+i), s.dense.row(i)[i:])
		}
	}
	return true
}

func (t tuned) Dpbtrs(part blas.Uplo, n, kd, nrhs int, ab []float64, ldab int, b []float64, ldb int) {
	if part != blas.Upper || !holds(n, kd+1, ab, ldab) || !holds(n, nrhs, b, ldb) {
		portable.Dpbtrs(part, n, kd, nrhs, ab, ldab, b, ldb)
		return
	}
	solveBand(blas.Trans, grid{n, kd + 1, ldab, ab}, grid{n, nrhs, ldb, b})
	solveBand(blas.NoTrans, grid{n, kd + 1, ldab, ab}, grid{n, nrhs, ldb, b})
}

func (t tuned) Dtbtrs(part blas.Uplo, op blas.Transpose, diag blas.Diag, n, kd, nrhs int, ab []float64, ldab int, b []float64, ldb int) bool {
	if part != blas.Upper || diag != blas.NonUnit || op != blas.NoTrans && op != blas.Trans || !holds(n, kd+1, ab, ldab) || !holds(n, nrhs, b, ldb) {
		return portable.Dtbtrs(part, op, diag, n, kd, nrhs, ab, ldab, b, ldb)
	}
	if hasZero(n, ab, ldab) {
		return false
	}
	solveBand(op, grid{n, kd + 1, ldab, ab}, grid{n, nrhs, ldb, b})
	return true
}

// solveBand overwrites b with op(U)⁻¹ b, where U is the upper band.
func solveBand(op blas.Transpose, band, b grid) {
	if b.cols == 1 {
		solveBandVector(op, band, b.column(0))
		return
	}
	s, strips := newStrip(band), (band.rows+stripRows-1)/stripRows
	for turn := range strips {
		top := turn * stripRows
		if op == blas.NoTrans {
			top = (strips - 1 - turn) * stripRows
		}
		corner, link := s.load(top)
		bottom := top + corner.N
		here, later := b.slice(top, bottom, 0, b.cols).general(), b.slice(bottom, bottom+link.cols, 0, b.cols).general()
		if op == blas.NoTrans && link.cols > 0 {
			blas64.Gemm(op, blas.NoTrans, -1, link.general(), later, 1, here)
		}
		blas64.Trsm(blas.Left, op, 1, corner, here)
		if op == blas.Trans && link.cols > 0 {
			blas64.Gemm(op, blas.NoTrans, -1, link.general(), here, 1, later)
		}
	}
}

func solveBandVector(op blas.Transpose, band grid, b blas64.Vector) {
	n, x := band.rows, b.Data
	if band.cols <= plainOrder || b.Inc != 1 {
		blas64.Implementation().Dtbsv(blas.Upper, op, blas.NonUnit, n, band.cols-1, band.data, band.stride, x, b.Inc)
		return
	}
	for turn := range n {
		if op == blas.Trans {
			row := band.row(turn)[:min(band.cols, n-turn)]
			x[turn] /= row[0]
			Axpy(-x[turn], row[1:], x[turn+1:turn+len(row)])
		} else {
			i := n - 1 - turn
			row := band.row(i)[:min(band.cols, n-i)]
			x[i] = (x[i] - Dot(row[1:], x[i+1:i+len(row)])) / row[0]
		}
	}
}
