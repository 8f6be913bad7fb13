package fft

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/bip/bip/internal/kernels/simd"
)

// Basis is an orthonormal basis of products of sines or of cosines.
type Basis struct {
	rows, cols int
	// An image has the two axes, and a vector the transforms after them.
	down, across     axis
	forward, inverse func(x []float64)
}

// NewSine plans the DST-I. Along an axis of length n, basis vector k is sin(π (j+1)(k+1)/(n+1)),
// normalised: the second difference with zero boundaries has there the eigenvalue 2 - 2 cos(π (k+1)/(n+1)).
func NewSine(rows, cols int) *Basis {
	b := &Basis{rows: rows, cols: cols}
	if rows == 1 || cols == 1 {
		b.forward = newSineVector(rows * cols)
		b.inverse = b.forward
	} else {
		b.down, b.across = newSineAxis(rows), newSineAxis(cols)
	}
	return b
}

// NewCosine plans the DCT-II. Along an axis of length n, basis vector k is cos(π (j+½) k/n),
// normalised: the second difference with free boundaries has there the eigenvalue 2 - 2 cos(π k/n).
func NewCosine(rows, cols int) *Basis {
	b := &Basis{rows: rows, cols: cols}
	if rows == 1 || cols == 1 {
		b.forward, b.inverse = newCosineVector(rows * cols)
	} else {
		b.down, b.across = newCosineAxis(rows), newCosineAxis(cols)
	}
	return b
}

// Forward overwrites x with its coefficients, those of basis vectors (i, j) at i*cols + j.
func (b *Basis) Forward(x []float64) { b.transform(x, b.forward, b.down.forward, b.across.forward) }

// Inverse undoes Forward, and is its transpose.
func (b *Basis) Inverse(x []float64) { b.transform(x, b.inverse, b.down.inverse, b.across.inverse) }

// ForwardAcross is Forward along each row alone.
func (b *Basis) ForwardAcross(x []float64) {
	if b.cols > 1 {
		b.transform(x, b.forward, nil, b.across.forward)
	}
}

func (b *Basis) transform(batch []float64, vector func([]float64), down, across cellTransform) {
	rows, cols := b.rows, b.cols
	if vector != nil {
		for ; len(batch) > 0; batch = batch[rows*cols:] {
			vector(batch[:rows*cols])
		}
		return
	}
	x, y, scratch := workspace(max(b.down.room, b.across.room))
	defer scratch.Release()
	for ; len(batch) > 0; batch = batch[rows*cols:] {
		for j := 0; j < cols && down != nil; j += cell {
			count := min(cell, cols-j)
			clearUnless(count == cell, x, rows)
			simd.Copy(x, cell, batch[j:], cols, rows, count)
			simd.Copy(batch[j:], cols, down(x, y), cell, rows, count)
		}
		for i := 0; i < rows; i += cell {
			count := min(cell, rows-i)
			clearUnless(count == cell, x, cols)
			simd.Transpose(x, cell, batch[i*cols:], cols, count, cols)
			simd.Transpose(batch[i*cols:], cols, across(x, y), cell, cols, count)
		}
	}
}

// cellTransform multiplies the cells in x by a real matrix, so that it treats the eight lanes alike.
// It overwrites both arguments, and returns the one that holds the result.
type cellTransform func(x, y []float64) []float64

type axis struct {
	room             int
	forward, inverse cellTransform
}

var same = []weights{{1, 0}}

// newSineAxis takes the Fourier transform of the odd sequence 0, x, 0, -reversed x, unless a product is less work.
func newSineAxis(n int) axis {
	l := newLine(2*n + 2)
	if l.padded != nil && n <= 450 { // where the two take the same time
		return newSineProduct(n)
	}
	negated, scale := []weights{{-1, 0}}, []weights{{complex(0, 1/math.Sqrt(float64(l.n))), 0}}
	sine := func(x, y []float64) []float64 {
		clear(y[:cell])
		copy(y[cell:], x[:n*cell])
		clear(y[(n+1)*cell:][:cell])
		weigh(n, down(y, l.n-1), up(x, 0), negated)
		z, result := l.transform(y, x)
		weigh(n, up(result, 0), up(z, 1), scale)
		return result
	}
	return axis{l.room(), sine, sine}
}

// newSineProduct multiplies by the sines themselves. They are in turn even and odd about the middle, so
// each meets only the sums of mirrored entries, or only their differences.
func newSineProduct(n int) axis {
	sines := make([]float64, 2*n+2)
	for i := range sines {
		sines[i] = -imag(turn(i, 2*n+2)) * math.Sqrt(2/float64(n+1))
	}
	half, parts := (n+1)/2, [2][]float64{}
	for k := range n {
		for j, angle := 0, k+1; j < (n+1-k%2)/2; j++ {
			parts[k%2] = append(parts[k%2], sines[angle])
			if angle += k + 1; angle >= len(sines) {
				angle -= len(sines)
			}
		}
	}
	sum, difference := []weights{{1, 1}}, []weights{{1, -1}}
	sine := func(x, y []float64) []float64 {
		mix(n/2, up(y, 0), up(x, 0), down(x, n-1), sum)
		copy(y[n/2*cell:], x[n/2*cell:half*cell])
		mix(n/2, up(y, half), up(x, 0), down(x, n-1), difference)
		for parity, size := range [2]int{half, n / 2} {
			blas64.Implementation().Dgemm(blas.NoTrans, blas.NoTrans, size, cell, size, 1, parts[parity], size, y[parity*half*cell:], cell, 0, x[parity*cell:], 2*cell)
		}
		return x
	}
	return axis{n * cell, sine, sine}
}

// cosineWeight is w such that coefficient k of the DCT-II is w Z[k] + conj(w) Z[-k], where Z is the
// Fourier transform of the even entries followed by the odd ones reversed (Makhoul's order).
func cosineWeight(k, n int) complex128 {
	return turn(k, 4*n) * complex(math.Sqrt(float64(min(k+1, 2))/float64(n))/2, 0)
}

func newCosineAxis(n int) axis {
	l, out, back := newLine(n), make([]weights, n), make([]weights, n)
	for k := range n {
		w := cosineWeight(k, n)
		out[k], back[k] = weights{w, cmplx.Conj(w)}, weights{w, 1i * w} // back is the transpose of out
	}
	back[0] = out[0]
	forward := func(x, y []float64) []float64 {
		weigh((n+1)/2, up(y, 0), up(x, 0).everyOther(), same)
		weigh(n/2, down(y, n-1), up(x, 1).everyOther(), same)
		z, result := l.transform(y, x)
		mixMirrored(n, result, z, n, out)
		return result
	}
	inverse := func(x, y []float64) []float64 {
		mixMirrored(n, y, x, n, back)
		z, result := l.transform(y, x)
		weigh((n+1)/2, up(result, 0).everyOther(), up(z, 0), same)
		weigh(n/2, up(result, 1).everyOther(), down(z, n-1), same)
		return result
	}
	return axis{l.room(), forward, inverse}
}

// folded is the Fourier transform of one vector, which fills the lanes by folding it.
type folded struct {
	*Real
	frequencies []int
}

func newFolded(n int) folded {
	f := folded{Real: NewReal(1, n)}
	for k := range f.Len() {
		_, j := f.Frequency(k)
		f.frequencies = append(f.frequencies, j)
	}
	return f
}

// workspace returns room for a vector and its spectrum, and the scratch to release.
func (f folded) workspace() ([]float64, Spectrum, *simd.Scratch) {
	s := simd.NewScratch(f.cols + 2*f.Len())
	return s.Data[:f.cols], Spectrum{s.Data[f.cols:][:f.Len()], s.Data[f.cols+f.Len():]}, s
}

func newSineVector(n int) func(x []float64) {
	f, scale := newFolded(2*n+2), 1/math.Sqrt(float64(2*n+2))
	return func(x []float64) {
		odd, s, scratch := f.workspace()
		defer scratch.Release()
		odd[0], odd[n+1] = 0, 0
		for j, v := range x {
			odd[j+1], odd[2*n+1-j] = v, -v
		}
		f.Forward(s, odd)
		for k, j := range f.frequencies {
			if 0 < j && j <= n {
				x[j-1] = -scale * s.Im[k]
			} else if j > n+1 {
				x[2*n+1-j] = scale * s.Im[k]
			}
		}
	}
}

func newCosineVector(n int) (forward, inverse func(x []float64)) {
	f := newFolded(n)
	// Times w, Z[j] has coefficient j as its real part, and minus coefficient n-j as its imaginary part.
	w, reciprocal := f.NewSpectrum(1), f.NewSpectrum(1)
	for k, j := range f.frequencies {
		z := 2 * cosineWeight(j, n)
		w.Re[k], w.Im[k], reciprocal.Re[k], reciprocal.Im[k] = real(z), imag(z), real(1/z), imag(1/z)
	}
	place := func(j int) int { return j/2 + j%2*(n-j) } // in Makhoul's order
	forward = func(x []float64) {
		ordered, s, scratch := f.workspace()
		defer scratch.Release()
		for j, v := range x {
			ordered[place(j)] = v
		}
		f.Forward(s, ordered)
		s.mul(w, false)
		for k, j := range f.frequencies {
			if x[j] = s.Re[k]; j > 0 {
				x[n-j] = -s.Im[k]
			}
		}
	}
	inverse = func(x []float64) {
		ordered, s, scratch := f.workspace()
		defer scratch.Release()
		for k, j := range f.frequencies {
			if s.Re[k], s.Im[k] = x[j], 0; j > 0 {
				s.Im[k] = -x[n-j]
			}
		}
		s.mul(reciprocal, false)
		f.Inverse(ordered, s)
		for j := range x {
			x[j] = ordered[place(j)]
		}
	}
	return forward, inverse
}
