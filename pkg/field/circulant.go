package field

import (
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/internal/machine"
)

const (
	// embeddingError is the most by which the correlations of a drawn field may be off.
	embeddingError = 1e-7
	// embeddingLimit is the most cells that a period may have.
	embeddingLimit = 1 << 25
)

// circulant is a symmetric periodic convolution on a torus.
type circulant struct {
	torus    Grid
	plan     *fft.Real
	spectrum []float64
	spectra  sync.Pool
}

// embed returns the correlation on a torus that is so many times as long as the grid. From 2 on,
// it has the grid's own matrix in its corner.
func (c *correlation) embed(times float64) *circulant {
	period := func(n int) int {
		if n == 1 {
			return 1
		}
		return fft.GoodSize(int(times * float64(n)))
	}
	height, width := c.grid.Dims()
	rows, cols := period(height), period(width)
	table, wrapped := c.mixture.correlations(c.grid, rows/2+1, cols/2+1), make([]float64, 0, rows*cols)
	for i := range rows {
		for j := range cols {
			wrapped = append(wrapped, table[min(i, rows-i)*(cols/2+1)+min(j, cols-j)])
		}
	}
	plan := fft.NewReal(rows, cols)
	spectrum := plan.NewSpectrum(1)
	plan.Forward(spectrum, wrapped)
	return &circulant{torus: Grid{rows * cols, cols}, plan: plan, spectrum: spectrum.Re,
		spectra: sync.Pool{New: func() any { s := plan.NewSpectrum(1); return &s }}}
}

// embedRoot lengthens the torus until its correlation has no negative eigenvalue that matters, and returns its square root.
func (c *correlation) embedRoot() (*circulant, error) {
	for times := 2.0; ; times *= 1.5 {
		cells := float64(c.grid.Size) * math.Pow(times, float64(c.grid.axes()))
		if cells > embeddingLimit {
			return nil, fmt.Errorf("a matern field of %d cells with length %g and nu %g is too large and too smooth to draw; use a coarser grid or a shorter length", c.grid.Size, c.length, c.nu)
		}
		if err := machine.Need(40*cells, "the periodic extension of a matern field"); err != nil {
			return nil, err
		}
		e, negative := c.embed(times), 0.0
		for k, v := range e.spectrum {
			negative -= min(v, 0)
			e.spectrum[k] = math.Sqrt(max(v, 0))
		}
		// Each coefficient stands for its conjugate too.
		if 2*negative <= embeddingError*float64(e.torus.Size) {
			return e, nil
		}
	}
}

// apply convolves each array in x, which lies in the corner from of the torus, and keeps the corner to.
func (c *circulant) apply(dst, x []float64, to, from Grid) {
	whole, spectrum := borrow(c.torus.Size), c.spectra.Get().(*fft.Spectrum)
	defer scratch.Put(whole)
	defer c.spectra.Put(spectrum)
	for ; len(x) > 0; dst, x = dst[to.Size:], x[from.Size:] {
		clear(*whole)
		rows, cols := from.Dims()
		for i := range rows {
			copy((*whole)[i*c.torus.Columns:], x[i*cols:][:cols])
		}
		c.plan.Forward(*spectrum, *whole)
		spectrum.Scale(c.spectrum)
		c.plan.Inverse(*whole, *spectrum)
		rows, cols = to.Dims()
		for i := range rows {
			copy(dst[i*cols:][:cols], (*whole)[i*c.torus.Columns:])
		}
	}
}

// embedded is the Root that keeps a corner of a periodic field.
type embedded struct {
	root *circulant
	grid Grid
	sd   float64
}

func (e embedded) Sources() int { return e.root.torus.Size }

func (e embedded) Colour(dst, z []float64) {
	e.root.apply(dst, z, e.grid, e.root.torus)
	floats.Scale(e.sd, dst)
}

func (e embedded) ColourAdjoint(dst, x []float64) {
	e.root.apply(dst, x, e.root.torus, e.grid)
	floats.Scale(e.sd, dst)
}
