// Package fft has Fourier, sine and cosine transforms of any size, in one and two dimensions.
//
// A plan is for a row-major array of rows x cols numbers; a vector has one row. Plans are safe for
// concurrent use. Where a method takes such an array it also takes a batch: several, end to end.
package fft

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"
)

// GoodSize returns a length of at least n whose transform is fast, for padding a convolution.
func GoodSize(n int) int {
	for n = max(n, 1); ; n++ {
		rest := n
		for _, p := range []int{2, 3, 5} {
			for rest%p == 0 {
				rest /= p
			}
		}
		if rest == 1 {
			return n
		}
	}
}

// Spectrum holds Fourier coefficients, in an order that Real.Frequency tells.
type Spectrum struct{ Re, Im []float64 }

// Mul multiplies each spectrum in the batch s by t: a periodic convolution.
func (s Spectrum) Mul(t Spectrum) { s.mul(t, 1) }

// MulConj multiplies each spectrum in the batch s by the conjugate of t: the adjoint of Mul.
func (s Spectrum) MulConj(t Spectrum) { s.mul(t, -1) }

func (s Spectrum) mul(t Spectrum, sign float64) {
	for k, re := range s.Re {
		c, d := t.Re[k%len(t.Re)], sign*t.Im[k%len(t.Re)]
		s.Re[k], s.Im[k] = re*c-s.Im[k]*d, re*d+s.Im[k]*c
	}
}

// Scale multiplies coefficient k of each spectrum in the batch s by w[k].
func (s Spectrum) Scale(w []float64) {
	for k := range s.Re {
		s.Re[k] *= w[k%len(w)]
		s.Im[k] *= w[k%len(w)]
	}
}

// Real is the discrete Fourier transform of real arrays. It keeps about half of the coefficients:
// the others are their conjugates.
type Real struct{ rows, cols int }

// NewReal plans the transform of a rows x cols array.
func NewReal(rows, cols int) *Real { return &Real{rows, cols} }

// Len returns the number of coefficients in the spectrum of one array.
func (p *Real) Len() int { return p.rows * (p.cols/2 + 1) }

// NewSpectrum returns room for the spectra of a batch of so many arrays.
func (p *Real) NewSpectrum(batch int) Spectrum {
	return Spectrum{make([]float64, batch*p.Len()), make([]float64, batch*p.Len())}
}

// Frequency returns the i and j for which coefficient k is Σ x[r, c] exp(-2πι (ri/rows + cj/cols)).
func (p *Real) Frequency(k int) (i, j int) { return k % p.rows, k / p.rows }

// Forward writes the spectrum of x to dst.
func (p *Real) Forward(dst Spectrum, x []float64) {
	across, down := fourier.NewFFT(p.cols), fourier.NewCmplxFFT(p.rows)
	z := make([]complex128, p.Len())
	for b := range len(x) / (p.rows * p.cols) {
		for r := range p.rows {
			for j, c := range across.Coefficients(nil, x[(b*p.rows+r)*p.cols:][:p.cols]) {
				z[j*p.rows+r] = c
			}
		}
		for k := 0; k < len(z); k += p.rows {
			down.Coefficients(z[k:k+p.rows], z[k:k+p.rows])
		}
		for k, c := range z {
			dst.Re[b*len(z)+k], dst.Im[b*len(z)+k] = real(c), imag(c)
		}
	}
}

// Inverse undoes Forward, scale included. It destroys s.
func (p *Real) Inverse(dst []float64, s Spectrum) {
	across, down := fourier.NewFFT(p.cols), fourier.NewCmplxFFT(p.rows)
	z, row := make([]complex128, p.Len()), make([]complex128, p.cols/2+1)
	for b := range len(dst) / (p.rows * p.cols) {
		for k := range z {
			z[k] = complex(s.Re[b*len(z)+k], s.Im[b*len(z)+k]) / complex(float64(p.rows*p.cols), 0)
		}
		for k := 0; k < len(z); k += p.rows {
			down.Sequence(z[k:k+p.rows], z[k:k+p.rows])
		}
		for r := range p.rows {
			for j := range row {
				row[j] = z[j*p.rows+r]
			}
			across.Sequence(dst[(b*p.rows+r)*p.cols:][:p.cols], row)
		}
	}
}

// Basis is an orthonormal basis of products of sines or of cosines.
type Basis struct {
	rows, cols int
	wave       func(n, k, j int) float64
}

// NewSine plans the DST-I. Along an axis of length n, basis vector k is sin(π (j+1)(k+1)/(n+1)),
// normalised: the second difference with zero boundaries has there the eigenvalue 2 - 2 cos(π (k+1)/(n+1)).
func NewSine(rows, cols int) *Basis {
	return &Basis{rows, cols, func(n, k, j int) float64 {
		return math.Sqrt(2/float64(n+1)) * math.Sin(math.Pi*float64((j+1)*(k+1))/float64(n+1))
	}}
}

// NewCosine plans the DCT-II. Along an axis of length n, basis vector k is cos(π (j+½) k/n),
// normalised: the second difference with free boundaries has there the eigenvalue 2 - 2 cos(π k/n).
func NewCosine(rows, cols int) *Basis {
	return &Basis{rows, cols, func(n, k, j int) float64 {
		return math.Sqrt(float64(min(k+1, 2))/float64(n)) * math.Cos(math.Pi*(float64(j)+0.5)*float64(k)/float64(n))
	}}
}

// Forward overwrites x with its coefficients, those of basis vectors (i, j) at i*cols + j.
func (b *Basis) Forward(x []float64) { b.transform(x, b.wave) }

// Inverse undoes Forward, and is its transpose.
func (b *Basis) Inverse(x []float64) {
	b.transform(x, func(n, k, j int) float64 { return b.wave(n, j, k) })
}

func (b *Basis) transform(x []float64, wave func(n, k, j int) float64) {
	for _, axis := range [][2]int{{b.cols, 1}, {b.rows, b.cols}} {
		n, step := axis[0], axis[1]
		y := make([]float64, len(x))
		for k := range n {
			for j := range n {
				w := wave(n, k, j)
				for at := 0; at < len(x); at += n * step {
					for c := range step {
						y[at+k*step+c] += w * x[at+j*step+c]
					}
				}
			}
		}
		copy(x, y)
	}
}
