package dashboard

import (
	"encoding/base64"
	"html/template"
	"math"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/figure/paint"
)

// chart returns a picture of how a quantity's gaps have closed, or nothing if that was not seen.
func chart(samples []sample, quantity int) template.URL {
	if len(samples) < 2 || quantity >= len(samples[0].ranges) {
		return ""
	}
	svg := paint.SVG(closing(samples, quantity))
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))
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
