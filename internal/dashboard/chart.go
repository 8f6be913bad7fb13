package dashboard

import (
	"encoding/base64"
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/figure/paint"
)

// chart returns a picture of how a quantity's gaps have closed, or nothing if that was not seen.
func chart(samples []sample, quantity int) template.URL {
	if len(samples) == 0 || quantity >= len(samples[0].ranges) {
		return ""
	}
	samples = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool {
		return math.IsNaN(s.ranges[quantity].Lower.Value.Value) && math.IsNaN(s.ranges[quantity].Upper.Value.Value)
	})
	if !slices.ContainsFunc(samples, func(s sample) bool { return moved(samples[0].ranges[quantity], s.ranges[quantity]) }) {
		return ""
	}
	svg := paint.SVG(closing(samples, quantity))
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))
}

func moved(from, to analysis.Bracketed) bool {
	numbers := func(b analysis.Bracketed) []float64 {
		return []float64{b.Lower.Value.Value, b.Lower.Outer.Value, b.Upper.Value.Value, b.Upper.Outer.Value}
	}
	return !floats.Same(numbers(from), numbers(to))
}

// closing plots each end's value and outer bound against time and, if it is ever finite, the gap between them.
func closing(samples []sample, quantity int) figure.Figure {
	clock := figure.Axis{Label: "time running (s)"}
	ends := figure.Plot{X: clock, Y: figure.Axis{Label: samples[0].ranges[quantity].Name}}
	gaps := figure.Plot{X: clock, Y: figure.Axis{Label: "gap", Log: true}}
	for _, side := range []struct {
		name   string
		colour figure.Colour
		of     func(analysis.Bracketed) analysis.Bracket
	}{
		{"lower", figure.Blue, func(b analysis.Bracketed) analysis.Bracket { return b.Lower }},
		{"upper", figure.Vermilion, func(b analysis.Bracketed) analysis.Bracket { return b.Upper }},
	} {
		var times, values, outers, widths []float64
		for _, s := range samples {
			b := side.of(s.ranges[quantity])
			times, values, outers = append(times, s.running.Seconds()), append(values, shown(b.Value.Value)), append(outers, shown(b.Outer.Value))
			if widths = append(widths, shown(b.Gap())); b.Gap() == 0 {
				widths[len(widths)-1] = math.NaN() // a logarithmic axis has no place for it
			}
		}
		ends.Layers = append(ends.Layers,
			figure.Layer{Mark: figure.Band, Colour: side.colour, X: times, Y: values, End: outers},
			figure.Layer{Mark: figure.Line, Colour: side.colour, X: times, Y: values, Label: side.name + " end, reached"},
			figure.Layer{Mark: figure.Dashed, Colour: side.colour, X: times, Y: outers, Label: side.name + " end, proven"})
		if low, high := figure.Extent(widths); low <= high {
			gaps.Layers = append(gaps.Layers, figure.Layer{Mark: figure.Line, Colour: side.colour, X: times, Y: widths})
		}
	}
	if gaps.Layers == nil {
		return figure.Figure{Plots: []figure.Plot{ends}}
	}
	return figure.Figure{Plots: []figure.Plot{ends, gaps}}
}

// shown leaves a hole in place of an infinity.
func shown(x float64) float64 {
	if !figure.Finite(x) {
		return math.NaN()
	}
	return x
}
