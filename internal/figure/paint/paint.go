// Package paint draws figures as SVG and PNG, with gonum/plot.
package paint

import (
	"bytes"
	"cmp"
	"image/color"
	"image/png"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/render"
)

// Lengths are in points. A figure is as wide as the text of a journal's page.
const (
	width      = 7 * vg.Inch
	margin     = 6
	gutter     = 14
	legendLine = 14
	dpi        = 200
)

// svgMends gives the font its fallbacks, and an image its true type and its shape. Each
// pattern has a quotation mark, which the text of a figure has only as an entity.
var svgMends = strings.NewReplacer(
	`"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
	`xlink:href="data:image/jpg;`, `preserveAspectRatio="none" xlink:href="data:image/png;`)

// SVG returns a figure as a document that refers to nothing outside itself.
func SVG(f figure.Figure) []byte {
	l := newLayout(f)
	canvas := vgsvg.New(width, l.height())
	l.draw(draw.New(canvas))
	var out bytes.Buffer
	_, _ = canvas.WriteTo(&out) // A buffer takes any write.
	return []byte(svgMends.Replace(out.String()))
}

// PNG writes a figure at 200 dots to the inch.
func PNG(out io.Writer, f figure.Figure) error {
	l := newLayout(f)
	canvas := &pixels{Canvas: vgimg.NewWith(vgimg.UseWH(width, l.height()), vgimg.UseDPI(dpi))}
	l.draw(draw.New(canvas))
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(out, canvas.Image())
}

// pixels is a canvas that strokes a long solid line in pieces, since the time to
// rasterise a stroke grows with the square of how often it crosses a row.
type pixels struct {
	*vgimg.Canvas
	dashed bool
}

func (c *pixels) SetLineDash(pattern []vg.Length, offset vg.Length) {
	c.dashed = len(pattern) > 0
	c.Canvas.SetLineDash(pattern, offset)
}

func (c *pixels) Stroke(path vg.Path) {
	const piece = 16
	for path = slices.Clone(path); !c.dashed && len(path) > piece; path[0].Type = vg.MoveComp {
		c.Canvas.Stroke(path[:piece])
		path = path[piece-1:]
	}
	c.Canvas.Stroke(path)
}

// layout places the parts of a figure: the legend above, where it hides nothing, and then rows of plots.
type layout struct {
	legend [][]figure.Layer
	rows   [][]figure.Plot
	// cell is the width of a plot with its labels.
	cell vg.Length
}

func newLayout(f figure.Figure) layout {
	columns := f.Columns
	if count := len(f.Plots); columns == 0 {
		if columns = min(max(count, 1), 3); count == 4 {
			columns = 2
		}
	}
	l := layout{rows: slices.Collect(slices.Chunk(f.Plots, columns)), cell: (width - 2*margin + gutter) / vg.Length(columns)}
	l.cell -= gutter
	var labels []string
	used := width
	for _, p := range f.Plots {
		for _, layer := range p.Layers {
			if layer.Label == "" || slices.Contains(labels, layer.Label) || !visible(layer) {
				continue
			}
			if labels, used = append(labels, layer.Label), used+keyWidth(layer); used > width {
				l.legend, used = append(l.legend, nil), keyWidth(layer)
			}
			l.legend[len(l.legend)-1] = append(l.legend[len(l.legend)-1], layer)
		}
	}
	return l
}

func (l layout) rowHeight(row []figure.Plot) (height vg.Length) {
	for _, p := range row {
		own := min(max(0.7*l.cell, 130), 195)
		switch r := p.Raster; {
		case r != nil && r.Image:
			own = min(max((l.cell-35)*vg.Length(aspect(r)), 40), 240) + 35 + scaleHeight
		case r != nil:
			own += scaleHeight + 10
		case p.Y.Names != nil:
			own = 40 + 19*vg.Length(len(p.Y.Names))
		}
		if p.Title != "" {
			own += 14
		}
		height = max(height, own)
	}
	return height
}

func (l layout) height() vg.Length {
	height := 2*margin + legendLine*vg.Length(len(l.legend))
	for _, row := range l.rows {
		height += l.rowHeight(row) + gutter/2
	}
	return height
}

func (l layout) draw(c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	top := c.Max.Y - margin
	for _, keys := range l.legend {
		drawKeys(c, keys, top-legendLine/2)
		top -= legendLine
	}
	var panels []*panel
	for _, row := range l.rows {
		top -= gutter / 2
		height := l.rowHeight(row)
		for i, p := range row {
			left := margin + vg.Length(i)*(l.cell+gutter)
			c.Rectangle = vg.Rectangle{Min: vg.Point{X: left, Y: top - height}, Max: vg.Point{X: left + l.cell, Y: top}}
			panels = append(panels, newPanel(p, c))
		}
		top -= height
	}
	for _, p := range panels {
		p.align(panels)
	}
	for _, p := range panels {
		p.draw()
	}
}

const keySample = 18

func keyLabel(layer figure.Layer) string { return shorten(layer.Label, lettering(labelSize), width/2) }

func keyWidth(layer figure.Layer) vg.Length {
	return keySample + 4 + lettering(labelSize).Width(keyLabel(layer)) + gutter
}

// drawKeys centres one line of the legend.
func drawKeys(c draw.Canvas, keys []figure.Layer, y vg.Length) {
	x := (width + gutter) / 2
	for _, key := range keys {
		x -= keyWidth(key) / 2
	}
	style := lettering(labelSize)
	style.YAlign = text.YCenter
	for _, key := range keys {
		drawSample(c, key, vg.Point{X: x, Y: y}, vg.Point{X: x + keySample, Y: y})
		c.FillText(style, vg.Point{X: x + keySample + 4, Y: y + 1}, keyLabel(key))
		x += keyWidth(key)
	}
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func lettering(size vg.Length) text.Style {
	return text.Style{Color: color.Black, Font: sans(size), Handler: plot.DefaultTextHandler}
}

// shorten returns a label as one line that XML allows, cut to fit.
func shorten(label string, style text.Style, room vg.Length) string {
	const mostLetters = 160
	letters := []rune(strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd").Replace(render.Formula(label)))
	label = string(letters)
	for n := min(len(letters), mostLetters); n > 0 && style.Width(label) > room; n-- {
		label = string(letters[:n-1]) + "…"
	}
	return label
}

// palette is that of Okabe and Ito, without its yellow.
var palette = []color.NRGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {230, 159, 0, 255}, {204, 121, 167, 255}, {86, 180, 233, 255}}

func ink(colour figure.Colour, opacity float64) color.Color {
	c := map[figure.Colour]color.NRGBA{figure.Black: {20, 20, 20, 255}, figure.Grey: {125, 125, 125, 255}}[colour]
	c = cmp.Or(c, palette[int(max(colour, 0))%len(palette)])
	c.A = uint8(255 * opacity)
	return c
}
