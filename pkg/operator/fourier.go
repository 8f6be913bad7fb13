package operator

import (
	"math"
	"sync"

	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/internal/kernels/simd"
)

// fourier convolves by multiplying spectra, in a frame so large that nothing wraps around unless
// the boundary asks for it. A long vector is taken a stretch at a time.
type fourier struct {
	shape, frame Shape
	boundary     Boundary
	// margin is what lies before the input's first element in the frame, and step the columns that one frame serves.
	margin Shape
	step   int
	// plan is made on first use, since another method may be chosen.
	plan func() (*fft.Real, fft.Spectrum)
}

func newFourier(shape Shape, boundary Boundary, k stencil) *fourier {
	fit := func(n, width int) (frame, margin int) {
		switch {
		case boundary == Zero: // one margin of zeros serves both ends
			return fft.GoodSize(n + width/2), 0
		case fft.GoodSize(n) == n:
			return n, 0
		}
		return fft.GoodSize(n + width - 1), width / 2
	}
	f := &fourier{shape: shape, boundary: boundary, step: shape.Cols}
	f.frame.Rows, f.margin.Rows = fit(shape.Rows, k.size.Rows)
	f.frame.Cols, f.margin.Cols = fit(shape.Cols, k.size.Cols)
	if stretch := fft.GoodSize(max(8*k.size.Cols, 4096)); shape.Rows == 1 && 2*stretch < f.frame.Cols {
		f.frame.Cols, f.margin.Cols, f.step = stretch, k.size.Cols/2, stretch-k.size.Cols+1
	}
	f.plan = sync.OnceValues(func() (*fft.Real, fft.Spectrum) {
		plan, wrapped := fft.NewReal(f.frame.Rows, f.frame.Cols), make([]float64, f.frame.Len())
		for at, weight := range k.weights {
			down, across := k.offset(at)
			wrapped[wrap(down, f.frame.Rows)*f.frame.Cols+wrap(across, f.frame.Cols)] += weight
		}
		spectrum := plan.NewSpectrum(1)
		plan.Forward(spectrum, wrapped)
		return plan, spectrum
	})
	return f
}

func (f *fourier) cost() float64 {
	const overhead, perLevel = 20_000, 4 // what both transforms take, in terms of a direct sum
	size := float64(f.frame.Len())
	return math.Ceil(float64(f.shape.Cols)/float64(f.step)) * (overhead + size*perLevel*(2+math.Log2(size)))
}

func (f *fourier) convolve(dst, src []float64, adjoint bool) {
	plan, kernel := f.plan()
	if f.frame == f.shape || f.boundary == Zero && min(f.frame.Rows, f.frame.Cols) > 1 {
		plan.Convolve(dst, src, f.shape.Rows, f.shape.Cols, kernel, adjoint)
		return
	}
	work := simd.NewScratch(f.frame.Len())
	defer work.Release()
	frame := work.Data
	for first := 0; first < f.shape.Cols; first += f.step {
		window(frame, f.frame, Shape{-f.margin.Rows, first - f.margin.Cols}, src, f.shape, f.boundary)
		plan.Convolve(frame, frame, f.frame.Rows, f.frame.Cols, kernel, adjoint)
		simd.Copy(dst[first:], f.shape.Cols, frame[f.margin.Rows*f.frame.Cols+f.margin.Cols:], f.frame.Cols, f.shape.Rows, min(f.step, f.shape.Cols-first))
	}
}
