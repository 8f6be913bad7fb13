package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/study"
)

// Curves gathers the main numbers of a sweep's points, and draws them.
type Curves struct {
	sweep  study.Sweep
	curves []curve
}

// A curve is a number across a sweep, with any interval that goes with it.
type curve struct {
	analysis, name string
	// labels, fields and values hold the centre, the low end and the high end. A field may be missing.
	labels [3]string
	fields [3]*Field
	values [3][]float64
}

// curveForms says which fields make a curve with an interval. NAME stands for that of an unknown or a quantity.
var curveForms = []struct {
	paths, labels [3]string
	// covered is a field that the interval makes needless.
	covered string
}{
	{paths: [3]string{"bounds.NAME.reference", "bounds.NAME.lower.value", "bounds.NAME.upper.value"}, labels: [3]string{referenceLabel, "lower end", "upper end"}},
	{[3]string{"posterior.mean.NAME", "posterior.interval.NAME.0", "posterior.interval.NAME.1"}, [3]string{"mean", "low end of the credible interval", "high end"}, "posterior.sd.NAME"},
	{[3]string{"fit.estimate.NAME", "fit.interval.NAME.0", "fit.interval.NAME.1"}, [3]string{"estimate", "low end of the interval", "high end"}, "fit.std_error.NAME"},
}

// NewCurves returns the curves of a sweep, with no point yet.
func NewCurves(s *study.Study) *Curves {
	c, all := &Curves{sweep: s.Sweep}, ResultFields(s)
	unused := map[string]*Field{}
	for i := range all {
		unused[all[i].Path] = &all[i]
	}
	take := func(path, name string) *Field {
		path = strings.Replace(path, "NAME", name, 1)
		defer delete(unused, path)
		return unused[path]
	}
	for _, field := range all {
		if field.Heading == "" || field.Type != Numeric && field.Type != Whole || unused[field.Path] == nil {
			continue
		}
		next := curve{name: field.Heading, fields: [3]*Field{&field}}
		next.analysis, _, _ = strings.Cut(field.Path, ".")
		for _, form := range curveForms {
			for _, path := range form.paths[:2] {
				before, after, _ := strings.Cut(path, "NAME")
				if rest, ok := strings.CutPrefix(field.Path, before); ok && strings.HasSuffix(rest, after) && next.labels[0] == "" {
					next.name, next.labels = strings.TrimSuffix(rest, after), form.labels
					next.fields = [3]*Field{take(form.paths[0], next.name), take(form.paths[1], next.name), take(form.paths[2], next.name)}
					take(form.covered, next.name)
				}
			}
		}
		c.curves = append(c.curves, next)
	}
	return c
}

// Add takes the numbers of a point.
func (c *Curves) Add(p *Point) {
	for i := range c.curves[:min(len(c.curves), mostCurves)] {
		for k, field := range c.curves[i].fields {
			if field == nil {
				continue
			}
			var value float64
			switch cell := render.Plain(field.Value(p)).(type) {
			case float64:
				value = cell
			case int:
				value = float64(cell)
			default:
				continue
			}
			values := &c.curves[i].values[k]
			if *values == nil {
				*values = slices.Repeat(one(math.NaN()), c.sweep.Count())
			}
			(*values)[p.Index] = value
		}
	}
}

const mostCurves = 2 * mostDrawn

// Section returns a figure for each number that some point has.
func (c *Curves) Section() Section {
	sc := &scene{section: Section{Analysis: "sweep"}}
	if len(c.curves) > mostCurves {
		sc.omit("Only the first %d of the %d results are drawn; bipctl export has them all.", mostCurves, len(c.curves))
	}
	// The axes that vary, from the longest.
	axes := slices.DeleteFunc(newGrid(c.sweep), func(a gridAxis) bool { return len(a.values) == 1 })
	if slices.SortStableFunc(axes, func(a, b gridAxis) int { return len(b.values) - len(a.values) }); len(axes) == 0 {
		axes = newGrid(c.sweep)[:1]
	}
	const mostLines = 6
	for _, curve := range c.curves {
		if curve.values[0] == nil && curve.values[1] == nil && curve.values[2] == nil {
			continue
		}
		f := figure.Figure{Name: curve.analysis + "-" + curve.name, Title: curve.name + ", from " + curve.analysis}
		switch {
		case len(axes) == 1:
			f.Plots, f.Caption = []figure.Plot{curve.along(axes[0])}, "Each value of "+axes[0].name+" was solved by itself; a gap is a point without a result."
		case len(axes) == 2 && len(axes[1].values) <= mostLines:
			f.Plots, f.Caption = []figure.Plot{curve.family(axes[0], axes[1])}, "Each colour is one value of "+axes[1].name+"."
			if curve.values[1] != nil {
				f.Caption += " Its band spans the range or the interval, and a dashed line is the " + strings.Replace(curve.labels[0], referenceLabel, "value "+referenceLabel, 1) + "."
			}
		case len(axes) == 2:
			f.Plots, f.Caption = curve.maps(axes[0], axes[1]), "Each cell is one point of the sweep; a grey one has no finite result."
		default:
			f.Plots, f.Caption = curve.envelopes(axes), "A band spans all the results at one value of an axis, over every value of the other axes."
		}
		sc.add(f)
	}
	return sc.section
}

// A gridAxis is an axis of a sweep in rising order.
type gridAxis struct {
	name   string
	values []float64
	// offsets holds what each value adds to the index of a point.
	offsets []int
}

func newGrid(sweep study.Sweep) (axes []gridAxis) {
	stride := sweep.Count()
	for _, axis := range sweep {
		a := gridAxis{axis.Name, listOfEach(figure.Indices(axis.Len()), func(i float64) float64 { return axis.Value(int(i)) }), make([]int, axis.Len())}
		floats.ArgsortStable(a.values, a.offsets)
		stride /= axis.Len()
		for i := range a.offsets {
			a.offsets[i] *= stride
		}
		axes = append(axes, a)
	}
	return axes
}

func (a gridAxis) axis() figure.Axis { return figure.Axis{Label: a.name, Log: figure.Spread(a.values)} }

// line returns the values along the axis, from a point at which it has its first written value.
func (a gridAxis) line(values []float64, from int) []float64 {
	if values == nil {
		return nil
	}
	return listOfEach(a.offsets, func(offset int) float64 { return values[from+offset] })
}

func (c curve) axis() figure.Axis {
	return figure.Axis{Label: c.name, Log: figure.Spread(c.values[:]...)}
}

// series returns a line, with a dot at each point if they are few.
func series(layer figure.Layer) []figure.Layer {
	dots := figure.Layer{Mark: figure.Dots, Colour: layer.Colour, X: layer.X, Y: layer.Y}
	switch {
	case layer.Y == nil:
		return nil
	case len(layer.X) > 2*listedElements:
		return []figure.Layer{layer}
	}
	return []figure.Layer{layer, dots}
}

func (c curve) along(a gridAxis) figure.Plot {
	plot := figure.Plot{X: a.axis(), Y: c.axis()}
	if c.values[1] != nil && c.values[2] != nil {
		plot.Layers = []figure.Layer{{Mark: figure.Band, Colour: figure.Sky, X: a.values, Y: a.line(c.values[1], 0), End: a.line(c.values[2], 0)}}
	}
	for _, k := range []int{1, 2, 0} {
		layer := figure.Layer{Label: c.labels[k], Colour: []figure.Colour{figure.Black, figure.Blue, figure.Vermilion}[k], X: a.values, Y: a.line(c.values[k], 0)}
		if k == 0 && c.analysis == boundsName {
			layer.Mark = figure.Dashed
		}
		plot.Layers = append(plot.Layers, series(layer)...)
	}
	return plot
}

func (c curve) family(a, b gridAxis) figure.Plot {
	plot := figure.Plot{X: a.axis(), Y: c.axis()}
	for j, from := range b.offsets {
		label, colour := b.name+" = "+valueText(b.values[j], render.UsualDigits), figure.Colour(j)
		if c.values[1] != nil && c.values[2] != nil {
			plot.Layers = append(plot.Layers, figure.Layer{Mark: figure.Band, Colour: colour, X: a.values, Y: a.line(c.values[1], from), End: a.line(c.values[2], from)})
		}
		for _, k := range []int{1, 2, 0} {
			layer := figure.Layer{Label: label, Colour: colour, X: a.values, Y: a.line(c.values[k], from)}
			if k == 0 && c.values[1] != nil {
				layer.Mark = figure.Dashed
			}
			if layer.Y != nil {
				plot.Layers = append(plot.Layers, layer)
			}
		}
	}
	return plot
}

func (c curve) maps(a, b gridAxis) (plots []figure.Plot) {
	named := func(a gridAxis) figure.Axis {
		axis := figure.Axis{Label: a.name}
		if count, step := len(a.values), a.values[1]-a.values[0]; step > 0 &&
			floats.EqualFunc(a.values, floats.Span(make([]float64, count), a.values[0], a.values[count-1]), func(x, y float64) bool { return math.Abs(x-y) < step/100 }) {
			axis.Min, axis.Max = a.values[0]-step/2, a.values[count-1]+step/2
			return axis
		}
		for _, x := range a.values {
			axis.Names = append(axis.Names, valueText(x, render.Digits(a.values[0], a.values[len(a.values)-1])-3))
		}
		return axis
	}
	for _, k := range []int{1, 0, 2} {
		if c.values[k] == nil {
			continue
		}
		raster := &figure.Raster{Label: c.name, Columns: len(a.values)}
		for _, from := range b.offsets {
			raster.Values = append(raster.Values, a.line(c.values[k], from)...)
		}
		if figure.Spread(raster.Values) {
			raster.Label, raster.Values = "log10 of "+c.name, listOfEach(raster.Values, math.Log10)
		}
		plots = append(plots, figure.Plot{Title: c.labels[k], X: named(a), Y: named(b), Raster: raster})
	}
	return plots
}

// envelopes shows, along each axis, the least and the greatest value over all the others.
func (c curve) envelopes(axes []gridAxis) (plots []figure.Plot) {
	for _, a := range axes {
		count, stride := len(a.values), slices.Max(a.offsets)/(len(a.values)-1)
		least, most := slices.Repeat(one(math.NaN()), count*stride), slices.Repeat(one(math.NaN()), count*stride)
		for _, values := range c.values {
			for point, x := range values {
				if at := point / stride % count * stride; !math.IsNaN(x) {
					if cmp.Less(most[at], x) {
						most[at] = x
					}
					if !(least[at] <= x) {
						least[at] = x
					}
				}
			}
		}
		envelope := curve{name: c.name, labels: [3]string{1: "least", 2: "greatest"}, values: [3][]float64{1: least, 2: most}}
		plot := envelope.along(a)
		plot.Y = c.axis()
		plots = append(plots, plot)
	}
	return plots
}
