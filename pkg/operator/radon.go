package operator

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/numeric"
)

// Radon projects an image along parallel rays. The output has one row of detectors for each
// angle.
//
// Pixels are uniform squares of side 1. From the image's centre x runs to the right and y up,
// toward row 0. At angle θ a point falls on the detector line at t = x cos θ + y sin θ, so 0°
// sums the columns, from the left, and 90° the rows, from the bottom. The detectors lie side by
// side, centred on t = 0. Each is one pixel wide or, where there are fewer than the pixels of the
// image's longer side, wide enough that they span that side. A detector reads the mean of the
// line integrals across its width, which is computed exactly from the areas of overlap.
type Radon struct {
	image     Shape
	detectors int
	views     []view
	// stored gives the matrix and its transpose. It is nil where they would be too large.
	stored func() (a, transposed *Sparse)
}

// storedShadows is the most pixels times angles for which the matrix is kept, in about 60 MB.
const storedShadows = 1 << 20

// NewRadon returns the projection of images of a shape at angles in degrees. With 0 detectors it
// takes enough to see the whole image from every angle.
func NewRadon(image Shape, angles []float64, detectors int) (*Radon, error) {
	switch {
	case image.Rows < 1 || image.Cols < 1:
		return nil, fmt.Errorf("an image of size %v is empty", image)
	case len(angles) == 0:
		return nil, errors.New("a projection needs at least one angle")
	case detectors < 0:
		return nil, fmt.Errorf("a projection cannot have %d detectors", detectors)
	case detectors == 0:
		detectors = int(math.Ceil(math.Hypot(float64(image.Rows), float64(image.Cols))))
		detectors += (detectors - image.Cols) % 2 // so that at 0° each faces one column
	}
	r := &Radon{image: image, detectors: detectors}
	for _, angle := range angles {
		if !numeric.Finite(angle) {
			return nil, fmt.Errorf("%v is not an angle", angle)
		}
		r.views = append(r.views, newView(angle, image, detectors))
	}
	if image.Len()*len(angles) <= storedShadows {
		r.stored = sync.OnceValues(func() (*Sparse, *Sparse) {
			transposed := r.columns()
			return transposed.Transposed(), transposed
		})
	}
	return r, nil
}

// Output returns the shape of a sinogram: angles by detectors.
func (r *Radon) Output() Shape { return Shape{len(r.views), r.detectors} }

// Dims returns the size of the matrix.
func (r *Radon) Dims() (rows, cols int) { return r.Output().Len(), r.image.Len() }

// Apply sets dst to the sinogram of x.
func (r *Radon) Apply(dst, x []float64) {
	if r.stored != nil {
		a, _ := r.stored()
		a.Apply(dst, x)
		return
	}
	mustFit(r.Output().Len(), r.image.Len(), dst, x)
	tallies := simd.NewScratch(tally * (r.detectors + 2*overhang))
	for n := range r.views {
		r.views[n].project(dst[n*r.detectors:][:r.detectors], tallies.Data, x, r.image)
	}
	tallies.Release()
}

// Adjoint sets dst to the back-projection of y.
func (r *Radon) Adjoint(dst, y []float64) {
	if r.stored != nil {
		_, transposed := r.stored()
		transposed.Apply(dst, y)
		return
	}
	mustFit(r.Output().Len(), r.image.Len(), y, dst)
	line := simd.NewScratch(r.detectors + 2*overhang)
	clear(line.Data)
	clear(dst)
	for n := range r.views {
		copy(line.Data[overhang:], y[n*r.detectors:][:r.detectors])
		r.views[n].backProject(dst, line.Data, r.image)
	}
	line.Release()
}

// columns returns the transposed matrix: the shadows of each pixel.
func (r *Radon) columns() *Sparse {
	rows, cols := r.Dims()
	return byRows(cols, rows, func(pixel int, add func(int, float64)) {
		for n := range r.views {
			v := &r.views[n]
			first, a, b, c := v.shadow(v.edge(pixel/r.image.Cols, pixel%r.image.Cols))
			for k, share := range [...]float64{a, b, c} {
				if d := first + k - overhang; 0 <= d && d < r.detectors {
					add(n*r.detectors+d, share)
				}
			}
		}
	})
}
