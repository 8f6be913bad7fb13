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

// A stage transforms along one axis, in two arrays of cells.
type stage struct {
	*Real
	a, b    []float64
	scratch *simd.Scratch
}

func (p *Real) stage() stage {
	a, b, scratch := workspace(max(p.down.room(), p.across.room(), 2*cell*p.half))
	return stage{p, a, b, scratch}
}

// Forward writes the spectrum of x to dst.
func (p *Real) Forward(dst Spectrum, x []float64) {
	t := p.stage()
	defer t.scratch.Release()
	for ; len(x) > 0; x, dst = x[p.rows*p.cols:], dst.from(p.Len()) {
		t.forwardColumns(dst, x, p.height, p.width)
		for top := 0; top < p.half; top += lanes {
			z, _ := t.forwardRows(dst, top)
			s, count := p.group(dst, top), min(lanes, p.half-top)
			simd.Copy(s.Re, count, z, cell, p.width, count)
			simd.Copy(s.Im, count, z[lanes:], cell, p.width, count)
		}
	}
}

// Inverse undoes Forward, scale included. It destroys s.
func (p *Real) Inverse(dst []float64, s Spectrum) {
	t := p.stage()
	defer t.scratch.Release()
	for ; len(dst) > 0; dst, s = dst[p.rows*p.cols:], s.from(p.Len()) {
		for top := 0; top < p.half; top += lanes {
			g, count := p.group(s, top), min(lanes, p.half-top)
			clearUnless(count == lanes, t.a, p.width)
			simd.Copy(t.a, cell, g.Im, count, p.width, count)
			simd.Copy(t.a[lanes:], cell, g.Re, count, p.width, count)
			t.inverseRows(s, top, t.a, t.b)
		}
		t.inverseColumns(dst, s, p.height, p.width)
	}
}

// Convolve sets dst, which may be x, to the periodic convolution of one array by the kernel whose spectrum is
// given, or to the adjoint of that. Both are the first rows and columns of an array that is otherwise zero; a
// vector must be whole. Rows go there and back while they are in the cache.
func (p *Real) Convolve(dst, x []float64, rows, cols int, kernel Spectrum, adjoint bool) {
	if p.isVector() {
		rows, cols = p.height, p.width
	}
	t, room := p.stage(), simd.NewScratch(2*p.Len())
	defer t.scratch.Release()
	defer room.Release()
	s := Spectrum{room.Data[:p.Len()], room.Data[p.Len():]}
	t.forwardColumns(s, x, rows, cols)
	for top := 0; top < p.half; top += lanes {
		z, spare := t.forwardRows(s, top)
		mulSwapped(z[:p.width*cell], p.group(kernel, top), adjoint)
		t.inverseRows(s, top, z, spare)
	}
	t.inverseColumns(dst, s, rows, cols)
}

// group returns the rows of a spectrum, from top on, that are transformed together.
func (p *Real) group(s Spectrum, top int) Spectrum {
	return s.from(top * p.width).first(min(lanes, p.half-top) * p.width)
}

// forwardColumns takes x to have so many rows and columns, and zeros beyond them.
func (t stage) forwardColumns(dst Spectrum, x []float64, rows, cols int) {
	w := t.width
	for i := 0; cols < w && i < t.half; i++ {
		clear(dst.Re[i*w:][cols:w])
		clear(dst.Im[i*w:][cols:w])
	}
	for j := 0; j < cols; j += cell {
		count := min(cell, cols-j)
		clearUnless(count == cell, t.a, rows)
		clear(t.a[rows*cell : t.height*cell])
		simd.Copy(t.a, cell, x[j:], cols, rows, count)
		z, parts := t.down.transform(t.a, t.b)
		mixMirrored(t.half, parts, z, t.height, realParts)
		simd.Copy(dst.Re[j:], w, parts, cell, t.half, count)
		mixMirrored(t.half, parts, z, t.height, imaginaryParts)
		simd.Copy(dst.Im[j:], w, parts, cell, t.half, count)
	}
}

// forwardRows returns the transforms of a group of rows as cells, and the other array.
func (t stage) forwardRows(whole Spectrum, top int) (z, spare []float64) {
	s, count, w := t.group(whole, top), min(lanes, t.half-top), t.width
	if t.isVector() {
		s.mul(t.group(t.twiddles, top), false)
	}
	clearUnless(count == lanes, t.a, w)
	simd.Transpose(t.a, cell, s.Re, w, count, w)
	simd.Transpose(t.a[lanes:], cell, s.Im, w, count, w)
	return t.across.transform(t.a, t.b)
}

// inverseRows takes cells whose real and imaginary parts are swapped. Doing that before and after inverts a transform.
func (t stage) inverseRows(whole Spectrum, top int, swapped, spare []float64) {
	s, count, w := t.group(whole, top), min(lanes, t.half-top), t.width
	z, _ := t.across.transform(swapped, spare)
	simd.Transpose(s.Im, w, z, cell, w, count)
	simd.Transpose(s.Re, w, z[lanes:], cell, w, count)
	if t.isVector() {
		s.mul(t.group(t.twiddles, top), true)
	}
}

// inverseColumns gives dst only so many rows and columns.
func (t stage) inverseColumns(dst []float64, s Spectrum, rows, cols int) {
	scale := complex(1/float64(t.height*t.width), 0)
	mirrored, direct := []weights{{scale, 1i * scale}}, []weights{{scale, -1i * scale}}
	for j, w := 0, t.width; j < cols; j += cell {
		count, re, im := min(cell, cols-j), t.b, t.b[t.half*cell:]
		clearUnless(count == cell, t.b, 2*t.half)
		simd.Copy(re, cell, s.Re[j:], w, t.half, count)
		simd.Copy(im, cell, s.Im[j:], w, t.half, count)
		clear(im[:cell]) // a real sequence has none at frequency 0, nor half way
		if t.height%2 == 0 {
			clear(im[t.height/2*cell:][:cell])
		}
		// The transform of the reversed sequence Z[-k] is the inverse transform of Z.
		mix(t.half, up(t.a, 0), up(re, 0), up(im, 0), direct)
		mix(t.height-t.half, down(t.a, t.height-1), up(re, 1), up(im, 1), mirrored)
		z, _ := t.down.transform(t.a, t.b)
		simd.Copy(dst[j:], cols, z, cell, rows, count)
	}
}
