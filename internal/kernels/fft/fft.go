// Package fft has Fourier, sine and cosine transforms of any size, in one and two dimensions.
//
// A plan is for a row-major array of rows x cols numbers; a vector has one row. Plans are safe for
// concurrent use. Where a method takes such an array it also takes a batch: several, end to end.
package fft

import (
	"math"

	"github.com/bip/bip/internal/kernels/simd"
)

// Spectrum holds Fourier coefficients, in an order that Real.Frequency tells.
type Spectrum struct{ Re, Im []float64 }

// Mul multiplies each spectrum in the batch s by t: a periodic convolution.
func (s Spectrum) Mul(t Spectrum) { s.mul(t, false) }

// MulConj multiplies each spectrum in the batch s by the conjugate of t: the adjoint of Mul.
func (s Spectrum) MulConj(t Spectrum) { s.mul(t, true) }

// Scale multiplies coefficient k of each spectrum in the batch s by w[k].
func (s Spectrum) Scale(w []float64) {
	for ; len(s.Re) > 0; s = s.from(len(w)) {
		re, im := s.Re[:len(w)], s.Im[:len(w)]
		for k, factor := range w {
			re[k] *= factor
			im[k] *= factor
		}
	}
}

func (s Spectrum) from(k int) Spectrum  { return Spectrum{s.Re[k:], s.Im[k:]} }
func (s Spectrum) first(n int) Spectrum { return Spectrum{s.Re[:n], s.Im[:n]} }

// Real is the discrete Fourier transform of real arrays. It keeps about half of the coefficients:
// the others are their conjugates.
//
// It transforms the columns, eight at a time, and then half of the rows, four at a time. A vector
// is folded into a nearly square array, and has twiddles between the two stages.
type Real struct {
	rows, cols   int
	height, half int
	width        int
	down, across *line
	twiddles     Spectrum
}

// NewReal plans the transform of a rows x cols array.
func NewReal(rows, cols int) *Real {
	p := &Real{rows: rows, cols: cols, height: rows, width: cols}
	if p.isVector() {
		p.width = foldedWidth(rows * cols)
		p.height = rows * cols / p.width
	}
	p.half, p.down, p.across = p.height/2+1, newLine(p.height), newLine(p.width)
	if p.isVector() {
		p.twiddles = p.NewSpectrum(1)
		for k := range p.Len() {
			w := turn(k/p.width*(k%p.width), rows*cols)
			p.twiddles.Re[k], p.twiddles.Im[k] = real(w), imag(w)
		}
	}
	return p
}

func (p *Real) isVector() bool { return p.rows == 1 || p.cols == 1 }

// foldedWidth returns the greatest divisor of n up to its square root.
func foldedWidth(n int) int {
	width := int(math.Sqrt(float64(n)))
	for n%width != 0 {
		width--
	}
	return width
}

// Len returns the number of coefficients in the spectrum of one array.
func (p *Real) Len() int { return p.half * p.width }

// NewSpectrum returns room for the spectra of a batch of so many arrays.
func (p *Real) NewSpectrum(batch int) Spectrum {
	return Spectrum{make([]float64, batch*p.Len()), make([]float64, batch*p.Len())}
}

// Frequency returns the i and j for which coefficient k is Σ x[r, c] exp(-2πι (ri/rows + cj/cols)).
// Both lie between 0 and the length of their axis.
func (p *Real) Frequency(k int) (i, j int) {
	top := k / (lanes * p.width) * lanes // each group of rows stays transposed
	k, count := k-top*p.width, min(lanes, p.half-top)
	i, j = top+k%count, k/count
	switch {
	case p.rows == 1:
		return 0, i + j*p.height
	case p.cols == 1:
		return i + j*p.height, 0
	}
	return i, j
}

// The columns in a cell's real and imaginary lanes are transformed as one complex sequence Z. The
// real parts of their spectra are then (Z[k] + Z[-k])/2, and the imaginary parts (Z[k] - Z[-k])/2ι.
var realParts, imaginaryParts = []weights{{0.5, 0.5}}, []weights{{-0.5i, 0.5i}}

// mixMirrored mixes Z[k] and Z[-k] for the first count k, where Z has n cells.
func mixMirrored(count int, dst, z []float64, n int, w []weights) {
	weigh(1, up(dst, 0), up(z, 0), w)
	mix(count-1, up(dst, 1), up(z, 1), down(z, n-1), w[min(1, len(w)-1):])
}

// workspace returns two arrays of the given length, and the scratch to release.
func workspace(room int) (x, y []float64, s *simd.Scratch) {
	s = simd.NewScratch(2 * room)
	return s.Data[:room], s.Data[room:], s
}

// clearUnless zeroes n cells unless they are about to be filled, for lanes meet in a transform.
func clearUnless(filled bool, x []float64, n int) {
	if !filled {
		clear(x[:n*cell])
	}
}

// Forward writes the spectrum of x to dst.
func (p *Real) Forward(dst Spectrum, x []float64) {
	a, b, scratch := workspace(max(p.down.room(), p.across.room()))
	defer scratch.Release()
	for w := p.width; len(x) > 0; x, dst = x[p.height*w:], dst.from(p.Len()) {
		for j := 0; j < w; j += cell {
			count := min(cell, w-j)
			clearUnless(count == cell, a, p.height)
			simd.Copy(a, cell, x[j:], w, p.height, count)
			z, parts := p.down.transform(a, b)
			mixMirrored(p.half, parts, z, p.height, realParts)
			simd.Copy(dst.Re[j:], w, parts, cell, p.half, count)
			mixMirrored(p.half, parts, z, p.height, imaginaryParts)
			simd.Copy(dst.Im[j:], w, parts, cell, p.half, count)
		}
		for i := 0; i < p.half; i += lanes {
			count, s := min(lanes, p.half-i), dst.from(i*w)
			if p.isVector() {
				s.first(count * w).Mul(p.twiddles.from(i * w).first(count * w))
			}
			clearUnless(count == lanes, a, w)
			simd.Transpose(a, cell, s.Re, w, count, w)
			simd.Transpose(a[lanes:], cell, s.Im, w, count, w)
			z, _ := p.across.transform(a, b)
			simd.Copy(s.Re, count, z, cell, w, count)
			simd.Copy(s.Im, count, z[lanes:], cell, w, count)
		}
	}
}

// Inverse undoes Forward, scale included. It destroys s.
func (p *Real) Inverse(dst []float64, s Spectrum) {
	a, b, scratch := workspace(max(p.down.room(), p.across.room(), 2*cell*p.half))
	defer scratch.Release()
	scale := complex(1/float64(p.height*p.width), 0)
	mirrored, direct := []weights{{scale, 1i * scale}}, []weights{{scale, -1i * scale}}
	for w := p.width; len(dst) > 0; dst, s = dst[p.height*w:], s.from(p.Len()) {
		for i := 0; i < p.half; i += lanes {
			count, s := min(lanes, p.half-i), s.from(i*w)
			// Swapping real and imaginary parts, before and after, inverts a transform.
			clearUnless(count == lanes, a, w)
			simd.Copy(a, cell, s.Im, count, w, count)
			simd.Copy(a[lanes:], cell, s.Re, count, w, count)
			z, _ := p.across.transform(a, b)
			simd.Transpose(s.Im, w, z, cell, w, count)
			simd.Transpose(s.Re, w, z[lanes:], cell, w, count)
			if p.isVector() {
				s.first(count * w).MulConj(p.twiddles.from(i * w).first(count * w))
			}
		}
		for j := 0; j < w; j += cell {
			count, re, im := min(cell, w-j), b, b[p.half*cell:]
			clearUnless(count == cell, b, 2*p.half)
			simd.Copy(re, cell, s.Re[j:], w, p.half, count)
			simd.Copy(im, cell, s.Im[j:], w, p.half, count)
			clear(im[:cell]) // a real sequence has none at frequency 0, nor half way
			if p.height%2 == 0 {
				clear(im[p.height/2*cell:][:cell])
			}
			// The transform of the reversed sequence Z[-k] is the inverse transform of Z.
			mix(p.half, up(a, 0), up(re, 0), up(im, 0), direct)
			mix(p.height-p.half, down(a, p.height-1), up(re, 1), up(im, 1), mirrored)
			z, _ := p.down.transform(a, b)
			simd.Copy(dst[j:], w, z, cell, p.height, count)
		}
	}
}
