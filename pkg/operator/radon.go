package operator

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/bip/bip/internal/kernels/simd"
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
		if math.IsNaN(angle) || math.IsInf(angle, 0) {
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
	line := simd.NewScratch(r.detectors + 2*overhang)
	for n := range r.views {
		clear(line.Data)
		r.views[n].project(line.Data, x, r.image)
		copy(dst[n*r.detectors:][:r.detectors], line.Data[overhang:])
	}
	line.Release()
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

// overhang is the number of spare detectors at each end of a line, which catch what misses it.
const overhang = 3

// view is one angle. Lengths are in detector widths, along a line with its overhang. The shadow
// of a pixel is a trapezium that rises over a length short and falls again from long.
type view struct {
	origin, down, across float64 // where the first pixel's shadow begins, and the steps to the next
	short, long          float64
	height, bend         float64 // of the trapezium; half its slope
	area                 float64
	last                 float64 // a shadow that begins here or later misses the detectors
}

func newView(degrees float64, image Shape, detectors int) view {
	width := max(1, float64(max(image.Rows, image.Cols))/float64(detectors))
	sin, cos := sincos(degrees)
	v := view{down: -sin / width, across: cos / width, area: 1 / width, last: float64(detectors + overhang)}
	v.short, v.long = min(math.Abs(v.down), math.Abs(v.across)), max(math.Abs(v.down), math.Abs(v.across))
	v.origin = overhang + (float64(detectors)-float64(image.Rows-1)*v.down-float64(image.Cols-1)*v.across-v.short-v.long)/2
	v.height = v.area / v.long
	if v.short > 0x1p-500 {
		v.bend = v.height / (2 * v.short)
	}
	return v
}

// sincos is exact at multiples of 90°, where rays run along the pixels' edges.
func sincos(degrees float64) (sin, cos float64) {
	rest := math.Remainder(degrees, 90)
	sin, cos = math.Sincos(rest * math.Pi / 180)
	for range wrap(int(math.Round((math.Mod(degrees, 360)-rest)/90)), 4) {
		sin, cos = cos, -sin
	}
	return sin, cos
}

// edge returns where the shadow of a pixel begins.
func (v *view) edge(row, col int) float64 {
	return v.origin + float64(row)*v.down + float64(col)*v.across
}

// shadow returns the readings of the three detectors, from first on, that a unit pixel can reach.
func (v *view) shadow(edge float64) (first int, a, b, c float64) {
	if edge < 0 || edge >= v.last {
		return 0, 0, 0, 0
	}
	first = int(edge)
	gap := float64(first+1) - edge
	switch rest := v.short + v.long - gap; {
	case rest <= 0:
		return first, v.area, 0, 0
	case gap < v.short:
		a = v.bend * gap * gap
	case gap <= v.long:
		a = v.height * (gap - v.short/2)
	default:
		a = v.area - v.bend*rest*rest
	}
	if tip := v.short + v.long - gap - 1; tip > 0 {
		c = v.bend * tip * tip
	}
	return first, a, v.area - a - c, c
}

// A strip holds the shadows of some neighbours in a row of pixels.
type strip struct {
	first   [stripPixels]int32
	a, b, c [stripPixels]float64
}

const stripPixels = 128

// cast fills s with the shadows of count pixels of a row, from a column on.
func (v *view) cast(s *strip, row, col, count int) {
	if simd.Enabled {
		castWide(s, v, v.edge(row, 0), float64(col), count)
		return
	}
	for k := range count {
		first, a, b, c := v.shadow(v.edge(row, col+k))
		s.first[k], s.a[k], s.b[k], s.c[k] = int32(first), a, b, c
	}
}

// eachStrip visits all the pixels, with their shadows.
func (v *view) eachStrip(x []float64, image Shape, visit func(s *strip, pixels []float64)) {
	var s strip
	for row := range image.Rows {
		for col := 0; col < image.Cols; col += stripPixels {
			count := min(stripPixels, image.Cols-col)
			v.cast(&s, row, col, count)
			visit(&s, x[row*image.Cols+col:][:count])
		}
	}
}

func (v *view) project(line, x []float64, image Shape) {
	// Neighbours hit the same detectors. Taken apart, they need not wait for each other's sums.
	const apart = 8
	v.eachStrip(x, image, func(s *strip, pixels []float64) {
		for start := range apart {
			for k := start; k < len(pixels); k += apart {
				hit, value := (*[3]float64)(line[s.first[k]:]), pixels[k]
				hit[0] += s.a[k] * value
				hit[1] += s.b[k] * value
				hit[2] += s.c[k] * value
			}
		}
	})
}

func (v *view) backProject(x, line []float64, image Shape) {
	v.eachStrip(x, image, func(s *strip, pixels []float64) {
		for k := range pixels {
			hit := (*[3]float64)(line[s.first[k]:])
			pixels[k] += s.a[k]*hit[0] + s.b[k]*hit[1] + s.c[k]*hit[2]
		}
	})
}
