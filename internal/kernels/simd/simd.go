// Package simd holds the loops that are written in assembly, and the BLAS that is built on them.
//
// Importing it installs that BLAS in gonum's blas64 if the CPU has AVX2 and FMA; elsewhere gonum's
// own stays. Results do not depend on the alignment of the data, on the number of threads, or on
// whether AVX-512 is used.
package simd

import (
	"math/bits"
	"sync"

	"golang.org/x/sys/cpu"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// Enabled tells whether the assembly runs here. GODEBUG=cpu.avx2=off turns it off.
var Enabled = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// Dot returns the inner product of two vectors of the same length.
func Dot(x, y []float64) float64 {
	if !Enabled || len(x) != len(y) {
		return floats.Dot(x, y)
	}
	return dot(x, y)
}

// Axpy adds alpha x to y, which has the same length.
func Axpy(alpha float64, x, y []float64) {
	if !Enabled || len(x) != len(y) {
		floats.AddScaled(y, alpha, x)
		return
	}
	axpy(alpha, x, y)
}

// Mul sets dst to x times y, element by element, and returns it. All have the same length.
func Mul(dst, x, y []float64) []float64 {
	if !Enabled || len(x) != len(dst) || len(y) != len(dst) {
		return floats.MulTo(dst, x, y)
	}
	mul(dst, x, y)
	return dst
}

// RoundTrip adds A x to y, and then sets z to Aᵀ y.
func RoundTrip(a blas64.General, x, y, z []float64) {
	if !Enabled || !roundTrip(a, x, y, z) {
		blas64.Implementation().Dgemv(blas.NoTrans, a.Rows, a.Cols, 1, a.Data, a.Stride, x, 1, 1, y, 1)
		blas64.Implementation().Dgemv(blas.Trans, a.Rows, a.Cols, 1, a.Data, a.Stride, y, 1, 0, z, 1)
	}
}

// Copy copies a rows x cols block between row-major arrays with the given strides.
func Copy(dst []float64, dstStride int, src []float64, srcStride, rows, cols int) {
	if !Enabled || rows <= 0 || cols <= 0 {
		for i := range rows {
			copy(dst[i*dstStride:][:cols], src[i*srcStride:][:cols])
		}
		return
	}
	_, _ = dst[(rows-1)*dstStride+cols-1], src[(rows-1)*srcStride+cols-1]
	copyBlock(&dst[0], dstStride, &src[0], srcStride, rows, cols)
}

// Transpose writes to dst the transpose of the rows x cols block of src.
func Transpose(dst []float64, dstStride int, src []float64, srcStride, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	_, _ = dst[(cols-1)*dstStride+rows-1], src[(rows-1)*srcStride+cols-1]
	const side = 32 // of a square that stays in the first cache
	for i := 0; i < rows; i += side {
		for j := 0; j < cols; j += side {
			to, from := dst[j*dstStride+i:], src[i*srcStride+j:]
			height, width := min(side, rows-i), min(side, cols-j)
			doneRows, doneCols := 0, 0
			if Enabled && height >= 4 && width >= 4 {
				doneRows, doneCols = height&^3, width&^3
				transposeFours(&to[0], dstStride, &from[0], srcStride, doneRows, doneCols)
			}
			for r := doneRows; r < height; r++ {
				for c, v := range from[r*srcStride:][:doneCols] {
					to[c*dstStride+r] = v
				}
			}
			for c := doneCols; c < width; c++ {
				for r := range height {
					to[c*dstStride+r] = from[r*srcStride+c]
				}
			}
		}
	}
}

// Scratch is working memory, which holds whatever its last user left.
type Scratch struct{ Data []float64 }

// pools keeps scratch by the bit length of its size. Powers of two are aligned to cache lines.
var pools [bits.UintSize]sync.Pool

// NewScratch returns scratch of n numbers.
func NewScratch(n int) *Scratch {
	class := bits.Len(uint(max(n, 64) - 1))
	s, ok := pools[class].Get().(*Scratch)
	if !ok {
		s = &Scratch{make([]float64, 1<<class)}
	}
	s.Data = s.Data[:n]
	return s
}

// Release gives s back for reuse.
func (s *Scratch) Release() { pools[bits.Len(uint(cap(s.Data)-1))].Put(s) }
