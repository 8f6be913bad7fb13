package operator

import (
	"slices"

	"github.com/bip/bip/internal/kernels/simd"
)

// direct convolves by summing shifted copies of a padded input, with one kernel after another.
type direct struct {
	shape    Shape
	boundary Boundary
	passes   []pass
}

// pass is one kernel, as the weights of the places in the padded input that make the first output.
type pass struct {
	reach, padded    Shape
	forward, adjoint taps
}

type taps struct {
	weights []float64
	places  []int32
}

func newDirect(shape Shape, boundary Boundary, kernels ...stencil) *direct {
	const line = 8 // an odd number of cache lines to a row keeps rows from competing for the cache
	d := &direct{shape: shape, boundary: boundary}
	for _, k := range kernels {
		p := pass{reach: Shape{k.size.Rows / 2, k.size.Cols / 2}}
		p.padded = Shape{shape.Rows + k.size.Rows - 1, ((shape.Cols+k.size.Cols-2)/line + 1 | 1) * line}
		add := func(t *taps, at int, weight float64) {
			if weight != 0 {
				t.weights, t.places = append(t.weights, weight), append(t.places, int32(at/k.size.Cols*p.padded.Cols+at%k.size.Cols))
			}
		}
		flipped := slices.Clone(k.weights)
		slices.Reverse(flipped)
		for at := range flipped {
			add(&p.forward, at, flipped[at])
			add(&p.adjoint, at, k.weights[at])
		}
		d.passes = append(d.passes, p)
	}
	return d
}

func (d *direct) cost() float64 {
	const padding = 4 // a copy takes about as long as this many terms
	total := 0
	for _, p := range d.passes {
		total += d.shape.Len()*len(p.forward.weights) + padding*p.padded.Len()
	}
	return float64(total)
}

func (d *direct) convolve(dst, src []float64, adjoint bool) {
	cols := d.shape.Cols
	for _, p := range d.passes {
		t, padded := p.forward, simd.NewScratch(p.padded.Len())
		if adjoint {
			t = p.adjoint
		}
		window(padded.Data, p.padded, Shape{-p.reach.Rows, -p.reach.Cols}, src, d.shape, d.boundary)
		for r := range d.shape.Rows {
			combine(dst[r*cols:][:cols], padded.Data[r*p.padded.Cols:], t.weights, t.places, 1)
		}
		padded.Release()
		src = dst
	}
}

// window fills dst with the part of the plane that begins at a corner, where the plane holds src and,
// around it, what the boundary says.
func window(dst []float64, size, corner Shape, src []float64, shape Shape, boundary Boundary) {
	for r := range size.Rows {
		line, row := dst[r*size.Cols:][:size.Cols], corner.Rows+r
		switch {
		case boundary == Periodic:
			from := src[wrap(row, shape.Rows)*shape.Cols:][:shape.Cols]
			for rest := from[wrap(corner.Cols, shape.Cols):]; len(line) > 0; rest = from {
				line = line[copy(line, rest):]
			}
		case 0 <= row && row < shape.Rows:
			before := max(-corner.Cols, 0)
			clear(line[:before])
			line = line[before+copy(line[before:], src[row*shape.Cols:][max(corner.Cols, 0):shape.Cols]):]
		}
		clear(line)
	}
}
