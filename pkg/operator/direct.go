package operator

import "gonum.org/v1/gonum/floats"

// direct convolves by summing shifted copies of a padded input, with one kernel after another.
type direct struct {
	shape    Shape
	boundary Boundary
	passes   []pass
	work     scratch
}

// pass is one kernel, as the places in the padded input that make the first output.
type pass struct {
	reach            Shape
	weights          []float64
	forward, adjoint []int
}

func newDirect(shape Shape, boundary Boundary, kernels ...stencil) *direct {
	d := &direct{shape: shape, boundary: boundary}
	for _, k := range kernels {
		p := pass{reach: Shape{k.size.Rows / 2, k.size.Cols / 2}}
		stride := d.padded(p).Cols
		centre := p.reach.Rows*stride + p.reach.Cols
		for at, weight := range k.weights {
			if down, across := k.offset(at); weight != 0 {
				p.weights = append(p.weights, weight)
				p.forward = append(p.forward, centre-down*stride-across)
				p.adjoint = append(p.adjoint, centre+down*stride+across)
			}
		}
		d.passes = append(d.passes, p)
	}
	return d
}

func (d *direct) padded(p pass) Shape {
	return Shape{d.shape.Rows + 2*p.reach.Rows, d.shape.Cols + 2*p.reach.Cols}
}

func (d *direct) cost() float64 {
	const padding = 8 // a copy takes about as long as this many terms
	total := 0
	for _, p := range d.passes {
		total += d.shape.Len()*len(p.weights) + padding*d.padded(p).Len()
	}
	return float64(total)
}

func (d *direct) convolve(dst, src []float64, adjoint bool) {
	cols := d.shape.Cols
	for _, p := range d.passes {
		size, offsets := d.padded(p), p.forward
		if adjoint {
			offsets = p.adjoint
		}
		padded := d.work.get(size.Len())
		d.pad(*padded, src, p.reach)
		for r := range d.shape.Rows {
			sumShifted(dst[r*cols:][:cols], (*padded)[r*size.Cols:], p.weights, offsets)
		}
		d.work.put(padded)
		src = dst
	}
}

// pad copies src into the middle of dst, and fills the margins by the boundary's rule.
func (d *direct) pad(dst, src []float64, reach Shape) {
	rows, cols := d.shape.Rows, d.shape.Cols
	stride := cols + 2*reach.Cols
	for r := -reach.Rows; r < rows+reach.Rows; r++ {
		line := dst[(r+reach.Rows)*stride:][:stride]
		if d.boundary == Zero && (r < 0 || r >= rows) {
			clear(line)
			continue
		}
		from := src[wrap(r, rows)*cols:][:cols]
		left, right := line[:reach.Cols], line[reach.Cols+cols:]
		copy(line[reach.Cols:], from)
		if d.boundary == Zero {
			clear(left)
			clear(right)
		} else {
			copy(left, from[cols-reach.Cols:])
			copy(right, from)
		}
	}
}

func sumShifted(dst, src, weights []float64, offsets []int) {
	clear(dst)
	for k, offset := range offsets {
		floats.AddScaled(dst, weights[k], src[offset:][:len(dst)])
	}
}
