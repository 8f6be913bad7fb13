package analysis

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// elements returns a quantity as a band, which has one element if it is a scalar.
func (f *boundsFinding) elements(s *study.Study, quantity int) *band {
	if b := f.Bands[quantity]; b != nil {
		return b
	}
	return &band{Ranges: f.Ranges[quantity:][:1], References: []reference{f.reference(s, quantity)}}
}

func (f *boundsFinding) warnings(s *study.Study) (warnings []string) {
	for i, quantity := range s.Quantities {
		b := f.elements(s, i)
		for _, status := range []robust.Status{robust.Unbounded, robust.Stopped, robust.Converged} {
			if count := b.count(func(d side, r *quantityRange) bool { return d.of(r).Status == status }); count > 0 {
				warnings = append(warnings, fmt.Sprintf("%s: at %s %s.", quantity.Name, render.Count(count, "end"), statusMeaning[status]))
			}
		}
		for _, side := range sides {
			if warning := side.warning(&b.Ranges[0]); warning != nil && f.Bands[i] == nil {
				warnings = append(warnings, fmt.Sprintf("%s: %s", quantity.Name, warning))
			}
		}
		if count := b.count(side.fitsPoorly); count > 0 && f.Bands[i] != nil {
			warnings = append(warnings, fmt.Sprintf("%s: at %s the extreme prior explains the data poorly.", quantity.Name, render.Count(count, "end")))
		}
	}
	return warnings
}

const (
	rangeLabel     = "range over admissible priors"
	referenceLabel = "under the study's prior"
)

func (f *boundsFinding) figures(sc *scene) {
	quantities := firstFew(sc, sc.Study.Quantities, "quantities")
	ranges := figure.Figure{
		Name: "ranges", Title: "Ranges", Columns: 1,
		Caption: "A bar spans the values that admissible priors give, with its status on the left; an arrow is an end without a limit.",
	}
	for i, quantity := range quantities {
		if r := &f.Ranges[i]; f.Bands[i] == nil && r.width() >= math.Inf(-1) {
			ranges.Plots = append(ranges.Plots, figure.Plot{
				X: figure.Axis{Label: quantity.Name + " = " + quantity.Text}, Y: figure.Axis{Names: []string{r.status()}},
				Layers: []figure.Layer{
					{Mark: figure.Bars, Label: rangeLabel, X: one(sides[0].value(r)), End: one(sides[1].value(r)), Y: one(0)},
					{Mark: figure.Diamonds, Label: referenceLabel, Colour: figure.Vermilion, X: one(f.reference(sc.Study, i).Value), Y: one(0)},
				},
			})
		}
	}
	sc.add(ranges)
	for i := range quantities {
		if b := f.Bands[i]; b != nil {
			b.figures(sc, i)
		}
	}
	questions := f.questions(sc)
	for i := range quantities {
		if r := &f.Ranges[i]; f.Bands[i] == nil && (r.Lower.hasWitness() || r.Upper.hasWitness()) {
			e := newExtremes(sc, f, i, questions(i))
			e.drawPriors()
			e.drawDuals()
		}
	}
}

// lists returns each element's lower end, upper end and reference value.
func (b *band) lists() (lower, upper, references []float64) {
	return listOfEach(b.Ranges, func(r quantityRange) float64 { return sides[0].value(&r) }),
		listOfEach(b.Ranges, func(r quantityRange) float64 { return sides[1].value(&r) }),
		listOfEach(b.References, func(r reference) float64 { return r.Value })
}

func (b *band) figures(sc *scene, quantity int) {
	entry, size := sc.Study.Quantities[quantity], len(b.Ranges)
	lower, upper, references := b.lists()
	f := figure.Figure{Name: "band-" + entry.Name, Title: "The robust band of " + entry.Name + " = " + entry.Text}
	if b.Columns > 0 {
		f.Caption = "Each pixel's least and greatest value over the admissible priors; the width shows where the prior matters."
		f.Plots = []figure.Plot{
			figure.Image("lower end", entry.Name, lower, b.Columns), figure.Image("upper end", entry.Name, upper, b.Columns),
			figure.Image("width", "upper − lower", floats.SubTo(make([]float64, size), upper, lower), b.Columns),
		}
		for _, plot := range f.Plots[:2] {
			plot.Raster.Min, plot.Raster.Max = figure.Extent(lower, upper)
		}
		sc.add(f)
		return
	}
	x, middle, about := figure.Indices(size), references, "reference"
	if low, high := figure.Extent(references); low > high {
		middle, about = floats.ScaleTo(make([]float64, size), 0.5, floats.AddTo(make([]float64, size), lower, upper)), "middle"
	}
	less := func(values []float64) []float64 { return floats.SubTo(make([]float64, size), values, middle) }
	whole, magnified := elementPlot(entry.Name), elementPlot(entry.Name+" − "+about, profile(x, nil, less(lower), less(upper), "", rangeLabel, figure.Vermilion)...)
	f.Caption = "The band spans what admissible priors give for each element, and is magnified below."
	if u, plain := meanOfUnknown(sc.Study, quantity); plain && sc.point.Posterior() != nil {
		r := sc.point.Posterior()
		whole.Layers = profile(x, nil, shareOf(r.Low, u.first, u.Unknown), shareOf(r.High, u.first, u.Unknown), "", percent(r.Level)+" credible band", figure.Blue)
		f.Caption = "The credible band is the doubt under one prior; the robust band, magnified below, is how far the mean moves among admissible priors."
	}
	whole.Layers = append(append(whole.Layers, profile(x, nil, lower, upper, "", rangeLabel, figure.Vermilion)...), profile(x, references, nil, nil, referenceLabel, "", figure.Black)...)
	if size > listedElements {
		for _, edge := range [][]float64{lower, upper} {
			whole.Layers = append(whole.Layers, figure.Layer{Mark: figure.Thin, Colour: figure.Vermilion, X: x, Y: edge})
			magnified.Layers = append(magnified.Layers, figure.Layer{Mark: figure.Thin, Colour: figure.Vermilion, X: x, Y: less(edge)})
		}
		for i := range whole.Layers {
			if whole.Layers[i].Mark == figure.Line {
				whole.Layers[i].Mark = figure.Thin
			}
		}
	}
	f.Plots, f.Columns = []figure.Plot{whole, magnified}, 1
	sc.add(f)
}
