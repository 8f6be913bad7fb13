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

// grain is the length within which points are not told apart.
const grain = 0.5

func visible(layer figure.Layer) bool {
	known := func(list []float64) bool {
		return list == nil || slices.ContainsFunc(list, func(x float64) bool { return !math.IsNaN(x) })
	}
	return len(layer.X)+len(layer.Y) > 0 && known(layer.X) && known(layer.Y) && known(layer.End)
}

// A pen draws one layer.
type pen struct {
	draw.Canvas
	axes *plot.Plot
	figure.Layer
}

// share returns how far along an axis a value lies. One that is far outside is brought nearer.
func share(a *plot.Axis, value float64) float64 {
	const far = 100
	if _, log := a.Scale.(plot.LogScale); log && value <= 0 {
		return -far
	}
	return min(max(a.Norm(value), -far), far)
}

// at returns the place of a point, and whether it has one.
func (p pen) at(x, y float64) (_ vg.Point, ok bool) {
	return vg.Point{X: p.Canvas.X(share(&p.axes.X, x)), Y: p.Canvas.Y(share(&p.axes.Y, y))}, !math.IsNaN(x) && !math.IsNaN(y)
}

func (p pen) inside(at vg.Point) vg.Point {
	return vg.Point{X: min(max(at.X, p.Min.X), p.Max.X), Y: min(max(at.Y, p.Min.Y), p.Max.Y)}
}

func (p pen) draw() {
	style := stroke(p.Layer)
	switch p.Mark {
	case figure.Line, figure.Thin, figure.Dashed:
		p.drawLine(style)
	case figure.Band:
		p.drawBand()
	case figure.Whiskers, figure.Bars:
		for i := range p.Layer.X {
			p.drawSpan(style, i)
		}
	case figure.Level:
		for _, y := range p.Layer.Y {
			if at, ok := p.at(p.axes.X.Min, y); ok && p.ContainsY(at.Y) {
				p.StrokeLine2(style, p.Min.X, at.Y, p.Max.X, at.Y)
			}
		}
	case figure.Rule:
		for _, x := range p.Layer.X {
			if at, ok := p.at(x, p.axes.Y.Min); ok && p.ContainsX(at.X) {
				p.StrokeLine2(style, at.X, p.Min.Y, at.X, p.Max.Y)
			}
		}
	default:
		p.drawPoints()
	}
}

func stroke(layer figure.Layer) draw.LineStyle {
	style := draw.LineStyle{Color: ink(layer.Colour, 1), Width: 1.3}
	switch layer.Mark {
	case figure.Thin:
		style.Color, style.Width = ink(layer.Colour, 0.75), 0.5
	case figure.Dashed:
		style.Width, style.Dashes = 1.1, []vg.Length{4, 2.5}
	case figure.Level, figure.Rule:
		style.Width, style.Dashes = 0.8, []vg.Length{2, 2}
	case figure.Whiskers:
		style.Width = 0.9
	case figure.Bars:
		style.Color, style.Width = ink(layer.Colour, 0.6), 8
	}
	return style
}

// runs returns the stretches of a series between its gaps.
func (p pen) runs(ys []float64, gap func(i int) bool) (runs [][]vg.Point) {
	var run []vg.Point
	for i, x := range p.Layer.X {
		at, ok := p.at(x, ys[i])
		if ok = ok && !gap(i); ok {
			run = append(run, at)
		}
		if (!ok || i == len(ys)-1) && run != nil {
			runs, run = append(runs, thinned(run)), nil
		}
	}
	return runs
}

// thinned keeps the lowest and the highest of each stretch of points that lie above each other, and its ends.
func thinned(line []vg.Point) (kept []vg.Point) {
	for len(line) > 0 {
		low, high, end := 0, 0, 0
		for ; end < len(line) && math.Abs(float64(line[end].X-line[0].X)) < grain; end++ {
			if line[end].Y < line[low].Y {
				low = end
			} else if line[end].Y > line[high].Y {
				high = end
			}
		}
		for _, i := range slices.Compact([]int{0, min(low, high), max(low, high), end - 1}) {
			kept = append(kept, line[i])
		}
		line = line[end:]
	}
	return kept
}

func (p pen) drawLine(style draw.LineStyle) {
	for _, run := range p.runs(p.Layer.Y, func(i int) bool { return math.IsInf(p.Layer.Y[i], 0) }) {
		if len(run) == 1 && p.Contains(run[0]) {
			drawPoint(p.Canvas, figure.Layer{Mark: figure.Dots, Colour: p.Colour}, run[0], 1.2)
		}
		p.StrokeLines(style, p.ClipLinesXY(run)...)
	}
}

const bandOpacity = 0.25

func (p pen) drawBand() {
	gap := func(i int) bool { return math.IsNaN(p.Layer.Y[i]) || math.IsNaN(p.End[i]) }
	lows, highs := p.runs(p.Layer.Y, gap), p.runs(p.End, gap)
	for i, low := range lows {
		slices.Reverse(highs[i])
		p.FillPolygon(ink(p.Colour, bandOpacity), p.ClipPolygonXY(append(low, highs[i]...)))
	}
}

// drawSpan draws a whisker, or a bar that is never too short to see.
func (p pen) drawSpan(style draw.LineStyle, i int) {
	x, y, end := p.Layer.X[i], p.Layer.Y[i], p.End[i]
	from, known := p.at(x, y)
	to, ended := p.at(x, end)
	if p.Mark == figure.Bars {
		to, ended = p.at(end, y)
	}
	if from, to = p.inside(from), p.inside(to); !known || !ended {
		return
	}
	if p.Mark == figure.Bars {
		from, to = p.endBar(style, from, -1, x), p.endBar(style, to, +1, end)
	}
	p.StrokeLine2(style, from.X, from.Y, to.X, to.Y)
}

// endBar returns where a bar stops on one side, and draws the arrow beyond that if its value is infinite.
func (p pen) endBar(style draw.LineStyle, at vg.Point, side int, value float64) vg.Point {
	if !math.IsInf(value, side) {
		return vg.Point{X: at.X + grain*vg.Length(side), Y: at.Y}
	}
	base := at.X - 9*vg.Length(side)
	p.FillPolygon(style.Color, []vg.Point{at, {X: base, Y: at.Y + 7}, {X: base, Y: at.Y - 7}})
	return vg.Point{X: base, Y: at.Y}
}

func (p pen) drawPoints() {
	radius := vg.Length(2.4)
	if count := len(p.Layer.X); p.Mark == figure.Cloud {
		radius = 1
	} else if count > 40 {
		radius = 1.5
	}
	// Of many points, one in each small square is enough.
	square := max(grain, radius*vg.Length(min(float64(len(p.Layer.X))/3000, 1.5)))
	drawn := map[[2]int]bool{}
	for i, x := range p.Layer.X {
		at, ok := p.at(x, p.Layer.Y[i])
		cell := [2]int{int(at.X / square), int(at.Y / square)}
		if off := at.Sub(p.inside(at)); !ok || off.Dot(off) > grain || drawn[cell] && p.Weight == nil {
			continue
		}
		if drawn[cell] = true; p.Weight != nil {
			radius = vg.Length(max(11*math.Sqrt(p.Weight[i]), 1))
		}
		drawPoint(p.Canvas, p.Layer, at, radius)
	}
}

func drawPoint(c draw.Canvas, layer figure.Layer, at vg.Point, radius vg.Length) {
	colour := ink(layer.Colour, 1)
	if layer.Mark == figure.Cloud || layer.Mark == figure.Dots && layer.Weight != nil {
		colour = ink(layer.Colour, 0.5)
	}
	circle := func(radius vg.Length) (path vg.Path) {
		path.Move(vg.Point{X: at.X + radius, Y: at.Y})
		path.Arc(at, radius, 0, 2*math.Pi)
		path.Close()
		return path
	}
	diamond := func(r vg.Length) []vg.Point {
		return []vg.Point{{X: at.X - r, Y: at.Y}, {X: at.X, Y: at.Y + r}, {X: at.X + r, Y: at.Y}, {X: at.X, Y: at.Y - r}}
	}
	switch layer.Mark {
	case figure.Rings:
		c.SetLineStyle(draw.LineStyle{Color: colour, Width: min(radius/2.5, 1)})
		if layer.Weight == nil { // so that a dot fits inside
			radius *= 1.5
		}
		c.Stroke(circle(radius))
	case figure.Diamonds:
		c.FillPolygon(color.White, diamond(1.7*radius+1.2))
		c.FillPolygon(colour, diamond(1.7*radius))
	default:
		c.SetColor(colour)
		c.Fill(circle(radius))
	}
}

// drawSample shows a layer in the legend.
func drawSample(c draw.Canvas, layer figure.Layer, from, to vg.Point) {
	style := stroke(layer)
	switch layer.Mark {
	case figure.Dots, figure.Rings, figure.Diamonds, figure.Cloud:
		drawPoint(c, layer, from.Add(to).Scale(0.5), 2.4)
		return
	case figure.Band:
		style.Color, style.Width = ink(layer.Colour, bandOpacity), 8
	case figure.Thin:
		style.Width = 1.3
	}
	c.StrokeLine2(style, from.X, from.Y, to.X, to.Y)
}
