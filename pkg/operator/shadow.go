package operator

import (
	"math"

	"github.com/bip/bip/internal/kernels/simd"
)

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

// A tally gathers what the shadows that begin at one detector give it and the next two. It has four
// lanes of four numbers, so that neighbouring pixels need not wait for each other's sums.
const tally = lanes * lanes

// wide returns how many pixels of a row the assembly takes.
func (s Shape) wide() int {
	if simd.Enabled {
		return s.Cols &^ (lanes - 1)
	}
	return 0
}

// project sets readings to those of the image x, given room for the tallies of a line.
func (v *view) project(readings, tallies, x []float64, image Shape) {
	clear(tallies)
	for row, wide := 0, image.wide(); row < image.Rows; row++ {
		pixels := x[row*image.Cols:][:image.Cols]
		if wide > 0 {
			projectWide(v, v.edge(row, 0), pixels[:wide], &tallies[0])
		}
		for col := wide; col < len(pixels); col++ {
			first, a, b, c := v.shadow(v.edge(row, col))
			hit := (*[3]float64)(tallies[tally*first+lanes*(col%lanes):])
			hit[0], hit[1], hit[2] = hit[0]+a*pixels[col], hit[1]+b*pixels[col], hit[2]+c*pixels[col]
		}
	}
	for d := range readings {
		t, sum := (*[3 * tally]float64)(tallies[tally*(overhang+d-2):]), 0.0
		for lane := 0; lane < tally; lane += lanes {
			sum += t[2*tally+lane] + t[tally+lane+1] + t[lane+2]
		}
		readings[d] = sum
	}
}

// backProject adds to x the transpose of the projection, of a line with its overhang.
func (v *view) backProject(x, line []float64, image Shape) {
	for row, wide := 0, image.wide(); row < image.Rows; row++ {
		pixels := x[row*image.Cols:][:image.Cols]
		if wide > 0 {
			backProjectWide(v, v.edge(row, 0), pixels[:wide], &line[0])
		}
		for col := wide; col < len(pixels); col++ {
			first, a, b, c := v.shadow(v.edge(row, col))
			hit := (*[3]float64)(line[first:])
			pixels[col] += a*hit[0] + b*hit[1] + c*hit[2]
		}
	}
}
