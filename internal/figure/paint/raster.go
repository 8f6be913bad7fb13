package paint

import (
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg/draw"

	"github.com/bip/bip/internal/figure"
)

const (
	// scaleHeight is that of the colour scale under a raster, with its labels.
	scaleHeight = 42
	// A raster is enlarged to about leastPixels a side, so that no viewer blurs its cells, or averaged down to mostPixels.
	leastPixels, mostPixels = 512, 1024
	// shades counts the colours of values. One more is for a cell without a value.
	shades = 255
)

// The stops of the viridis colours, whose lightness rises evenly, and of a scale from blue through white to red.
var (
	rising    = [][3]float64{{68, 1, 84}, {71, 45, 123}, {59, 82, 139}, {44, 114, 142}, {33, 145, 140}, {40, 174, 128}, {94, 201, 98}, {173, 220, 48}, {253, 231, 37}}
	diverging = [][3]float64{{33, 102, 172}, {146, 197, 222}, {247, 247, 247}, {244, 165, 130}, {178, 24, 43}}
)

func colours(r *figure.Raster) (all color.Palette) {
	stops := rising
	if r.Signed {
		stops = diverging
	}
	for i := range shades {
		at := float64(i) / (shades - 1) * float64(len(stops)-1)
		k := min(int(at), len(stops)-2)
		mix := func(c int) uint8 { return uint8(math.Round(stops[k][c] + (at-float64(k))*(stops[k+1][c]-stops[k][c]))) }
		all = append(all, color.RGBA{mix(0), mix(1), mix(2), 255})
	}
	return append(all, color.Gray{Y: 215})
}

// aspect is the height of an image over its width, short of a sliver.
func aspect(r *figure.Raster) float64 {
	return min(max(float64(len(r.Values)/r.Columns)/float64(r.Columns), 0.125), 2.5)
}

func colourLimits(r *figure.Raster) (low, high float64) {
	if low, high = r.Min, r.Max; !(low < high) {
		low, high = figure.Extent(r.Values)
	}
	if size := max(-low, high); r.Signed {
		low, high = -size, size
	}
	if !(high-low > 1e-13*max(-low, high, 1e-280)) {
		return limits(figure.Axis{}, [][]float64{r.Values})
	}
	return low, high
}

// cuts returns where each pixel along a side begins, counted in cells, and where it ends.
func cuts(cells int) (pixels [][2]int) {
	count := min(cells*max(leastPixels/cells, 1), mostPixels)
	for i := range count {
		first := i * cells / count
		pixels = append(pixels, [2]int{first, max((i+1)*cells/count, first+1)})
	}
	return pixels
}

func colourCells(r *figure.Raster) image.Image {
	low, high := colourLimits(r)
	across, down := cuts(r.Columns), cuts(len(r.Values)/r.Columns)
	picture := image.NewPaletted(image.Rect(0, 0, len(across), len(down)), colours(r))
	for y, rows := range down {
		if !r.Image {
			y = len(down) - 1 - y
		}
		for x, columns := range across {
			var sum float64
			for row := rows[0]; row < rows[1]; row++ {
				for _, value := range r.Values[row*r.Columns:][columns[0]:columns[1]] {
					sum += value
				}
			}
			shade := uint8(shades)
			if mean := sum / float64((rows[1]-rows[0])*(columns[1]-columns[0])); figure.Finite(mean) {
				shade = uint8(math.Round((shades - 1) * min(max((mean-low)/(high-low), 0), 1)))
			}
			picture.Pix[y*picture.Stride+x] = shade
		}
	}
	return picture
}

// drawScale shows which colour stands for which value.
func drawScale(c draw.Canvas, r *figure.Raster) {
	spare := max(c.Size().X-220, 0) / 2
	c = draw.Crop(c, spare, -spare, 0, 0)
	axes, spec := plot.New(), figure.Axis{Label: r.Label}
	spec.Min, spec.Max = colourLimits(r)
	axes.BackgroundColor, axes.Y.Padding = nil, 0
	axes.HideY()
	setAxis(&axes.X, spec, nil, c.Size().X-10, true)
	axes.Draw(c)
	strip := image.NewPaletted(image.Rect(0, 0, shades, 8), colours(r))
	for i := range strip.Pix {
		strip.Pix[i] = uint8(i % shades)
	}
	c.DrawImage(axes.DataCanvas(c).Rectangle, strip)
}
