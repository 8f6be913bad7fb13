package paint

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/bip/bip/internal/figure"
)

// A panel is a plot in its place. It is the only [plot.Plotter] of its axes.
type panel struct {
	spec   figure.Plot
	axes   *plot.Plot
	canvas draw.Canvas
	// left and inset are where its cell begins, and how far beyond that its data do.
	left, inset vg.Length
}

func newPanel(spec figure.Plot, c draw.Canvas) *panel {
	p := &panel{spec: spec, axes: plot.New(), canvas: c, left: c.Min.X}
	if r := spec.Raster; r != nil {
		if p.canvas.Min.Y += scaleHeight; r.Image {
			spec.X.Min, spec.X.Max, spec.Y.Min, spec.Y.Max = -0.5, float64(r.Columns)-0.5, -0.5, float64(len(r.Values)/r.Columns)-0.5
		}
	}
	var xs, ys [][]float64
	for _, layer := range spec.Layers {
		if xs, ys = append(xs, layer.X), append(ys, layer.Y); layer.Mark == figure.Bars {
			xs = append(xs, layer.End)
		} else {
			ys = append(ys, layer.End)
		}
	}
	size, title := p.canvas.Size(), &p.axes.Title
	title.TextStyle.Font, title.Padding = sans(titleSize), 5
	title.Text, p.axes.BackgroundColor = blank(spec.Title), nil
	setAxis(&p.axes.Y, spec.Y, ys, size.Y-45, false)
	setAxis(&p.axes.X, spec.X, xs, size.X-45, true)
	if spec.Raster == nil && spec.Y.Names != nil || spec.Raster != nil && spec.Raster.Image {
		p.axes.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	p.axes.X.Label.Text, p.axes.Y.Label.Text = blank(spec.X.Label), blank(spec.Y.Label)
	p.axes.Add(p)
	p.inset = p.axes.DataCanvas(p.canvas).Min.X - p.left
	return p
}

// align has the data begin where those of the other panels in its column do.
func (p *panel) align(panels []*panel) {
	for _, other := range panels {
		if other.left == p.left {
			p.canvas.Min.X = max(p.canvas.Min.X, p.left+other.inset-p.inset)
		}
	}
}

func (p *panel) draw() {
	if r := p.spec.Raster; r != nil {
		if size := p.axes.DataCanvas(p.canvas).Size(); r.Image {
			spare := size.X - min(size.X, size.Y/vg.Length(aspect(r)))
			p.canvas = draw.Crop(p.canvas, spare/2, -spare/2, 0, (size.X-spare)*vg.Length(aspect(r))-size.Y)
		}
		below := p.axes.DataCanvas(p.canvas)
		below.Min.Y, below.Max.Y = p.canvas.Min.Y-scaleHeight, p.canvas.Min.Y-6
		drawScale(below, r)
	}
	p.axes.Draw(p.canvas)
	p.drawLabels()
}

// blank keeps room for a label that gonum is not to draw: it would shrink the data to fit a long one.
func blank(label string) string {
	if label == "" {
		return ""
	}
	return " "
}

// drawLabels centres the title and the axes' labels on the data, as far as the cell allows.
func (p *panel) drawLabels() {
	c, middle := p.canvas, p.axes.DataCanvas(p.canvas)
	across := func(label string, size, y vg.Length) {
		style := lettering(size)
		label = shorten(label, style, c.Max.X-p.left)
		half := style.Width(label) / 2
		c.FillText(style, vg.Point{X: min(middle.Center().X+half, c.Max.X) - 2*half, Y: y}, label)
	}
	across(p.spec.Title, titleSize, c.Max.Y-titleSize)
	across(p.spec.X.Label, labelSize, c.Min.Y)
	style := lettering(labelSize)
	label := shorten(p.spec.Y.Label, style, c.Size().Y)
	half := style.Width(label) / 2
	style.Rotation = math.Pi / 2
	c.FillText(style, vg.Point{X: c.Min.X + labelSize, Y: min(middle.Center().Y+half, c.Max.Y) - 2*half}, label)
}

// Plot implements [plot.Plotter].
func (p *panel) Plot(c draw.Canvas, axes *plot.Plot) {
	if r := p.spec.Raster; r != nil {
		c.DrawImage(c.Rectangle, colourCells(r))
	} else {
		drawGrid(c, axes)
	}
	for _, layer := range p.spec.Layers {
		pen{c, axes, layer}.draw()
	}
	if p.spec.Raster == nil && !slices.ContainsFunc(p.spec.Layers, visible) {
		style := lettering(labelSize)
		style.XAlign, style.YAlign, style.Color = draw.XCenter, draw.YCenter, ink(figure.Grey, 1)
		c.FillText(style, c.Center(), "no finite value")
	}
}

func drawGrid(c draw.Canvas, axes *plot.Plot) {
	style := draw.LineStyle{Color: color.Gray{Y: 232}, Width: 0.5}
	x, y := axes.Transforms(&c)
	for _, tick := range axes.X.Tick.Marker.Ticks(0, 0) {
		if !tick.IsMinor() {
			c.StrokeLine2(style, x(tick.Value), c.Min.Y, x(tick.Value), c.Max.Y)
		}
	}
	for _, tick := range axes.Y.Tick.Marker.Ticks(0, 0) {
		if !tick.IsMinor() {
			c.StrokeLine2(style, c.Min.X, y(tick.Value), c.Max.X, y(tick.Value))
		}
	}
}
