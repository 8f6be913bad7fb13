package fft

import "math"

// Hartley is the orthonormal basis of the waves cos + sin that fit a periodic array. It diagonalises
// the product of a periodic convolution with its adjoint. It is for one goroutine.
type Hartley struct {
	plan     *Real
	spectrum Spectrum
	// places holds, for each coefficient of the spectrum, the index of its frequency and of the opposite one.
	places [][2]int
}

// NewHartley plans the transform of a rows x cols array.
func NewHartley(rows, cols int) *Hartley {
	h := &Hartley{plan: NewReal(rows, cols)}
	h.spectrum = h.plan.NewSpectrum(1)
	for k := range h.plan.Len() {
		i, j := h.plan.Frequency(k)
		h.places = append(h.places, [2]int{i*cols + j, (rows-i)%rows*cols + (cols-j)%cols})
	}
	return h
}

// Forward overwrites x with its coefficients, that of frequency (i, j) at i*cols + j.
func (h *Hartley) Forward(x []float64) {
	h.plan.Forward(h.spectrum, x)
	scale := 1 / math.Sqrt(float64(len(x)))
	for k, place := range h.places {
		re, im := h.spectrum.Re[k], h.spectrum.Im[k]
		x[place[0]], x[place[1]] = scale*(re-im), scale*(re+im)
	}
}

// Inverse undoes Forward, which is its own inverse.
func (h *Hartley) Inverse(x []float64) { h.Forward(x) }
