package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

func (f *bindingFinding) warnings(s *study.Study) (warnings []string) {
	for i, q := range f.Quantities {
		if slices.ContainsFunc(q.Effects, func(e insight.Effect) bool { return e.Without.Has(robust.Stopped) }) {
			warnings = append(warnings, s.Quantities[i].Name+": the budget ran out without some constraint, so the range without it may be wider than shown.")
		}
	}
	return warnings
}

// averaged names a quantity on an axis.
func averaged(name string, band bool) string {
	if band {
		return name + ", averaged over its elements"
	}
	return name
}

func (f *bindingFinding) figures(sc *scene) {
	on := switchedOn(sc.Study)
	for i, q := range firstFew(sc, f.Quantities, "quantities") {
		name, now := sc.Study.Quantities[i].Name, []float64{q.Now.Ends[0].Value, q.Now.Ends[1].Value}
		plot := figure.Plot{X: figure.Axis{Label: averaged(name, q.Band)}, Y: figure.Axis{Names: []string{"all constraints"}}, Layers: []figure.Layer{
			{Mark: figure.Bars, Label: "the range now", X: now[:1], End: now[1:], Y: one(0)},
			{Mark: figure.Bars, Label: "without one that holds an end", Colour: figure.Vermilion},
			{Mark: figure.Bars, Label: "without another", Colour: figure.Grey},
			{Mark: figure.Rule, Colour: figure.Black, X: now},
		}}
		for row, j := range firstFew(sc, q.ranking(), "constraints") {
			effect, bars := q.Effects[j], &plot.Layers[2]
			if effect.Ends[0].Binding || effect.Ends[1].Binding {
				bars = &plot.Layers[1]
			}
			bars.X, bars.End, bars.Y = append(bars.X, effect.Without.Ends[0].Value), append(bars.End, effect.Without.Ends[1].Value), append(bars.Y, float64(row+1))
			plot.Y.Names = append(plot.Y.Names, "without "+on[j].Name)
		}
		sc.add(figure.Figure{
			Name: name, Title: "What holds the range of " + name, Plots: []figure.Plot{plot},
			Caption: "The further a bar reaches past the dotted lines, the more the result rests on the constraint that it leaves out.",
		})
	}
}

func (f *experimentFinding) warnings(s *study.Study) (warnings []string) {
	for i, p := range f.Prospects {
		if p.Caveat != "" {
			warnings = append(warnings, fmt.Sprintf("The candidate %s: %s.", s.NextExperiment.Candidates[i].Name, p.Caveat))
		}
	}
	return warnings
}

func (f *experimentFinding) figures(sc *scene) {
	s := sc.Study
	name := s.Quantities[s.NextQuantity()].Name
	widths := figure.Layer{Mark: figure.Bars, Label: "the widest that it may leave", Colour: figure.Vermilion}
	ranking := figure.Plot{X: figure.Axis{Label: "width of the range of " + averaged(name, f.Band)}}
	outcomes := figure.Figure{
		Name: "outcomes", Title: "What each outcome would leave of " + name,
		Caption: "Read upward from an outcome to the range that would remain; the dotted lines are the ends now.",
	}
	for row, i := range firstFew(sc, insight.Ranking(f.Prospects), "candidates") {
		p, candidate := f.Prospects[i], s.NextExperiment.Candidates[i]
		widths.X, widths.End, widths.Y = append(widths.X, 0), append(widths.End, p.Widest().Range.Width()), append(widths.Y, float64(row))
		if ranking.Y.Names = append(ranking.Y.Names, candidate.Name); len(p.Outcomes) == 0 {
			continue
		}
		x := listOfEach(p.Outcomes, func(o insight.Outcome) float64 { return o.Value })
		ends := func(k int) []float64 {
			return listOfEach(p.Outcomes, func(o insight.Outcome) float64 { return o.Range.Ends[k].Value })
		}
		widest := p.Widest()
		plot := figure.Plot{
			Title: candidate.Name, X: figure.Axis{Label: candidate.Text, Whole: p.Possible.Whole, Log: figure.Spread(x)}, Y: figure.Axis{Label: name},
			Layers: []figure.Layer{
				{Mark: figure.Band, Label: "the range after the outcome", X: x, Y: ends(0), End: ends(1)},
				{Mark: figure.Level, Colour: figure.Black, Y: []float64{f.Now.Ends[0].Value, f.Now.Ends[1].Value}},
				{Mark: figure.Whiskers, Label: "the widest", Colour: figure.Vermilion, X: one(widest.Value), Y: one(widest.Range.Ends[0].Value), End: one(widest.Range.Ends[1].Value)},
			},
		}
		if p.Draws > 0 {
			plot.X = figure.Axis{Label: "draw of the outcome", Whole: true}
		}
		if plot.X.Whole {
			plot.Layers[0].Mark = figure.Whiskers
		} else {
			plot.Layers = append(plot.Layers, figure.Layer{Mark: figure.Thin, X: x, Y: ends(0)}, figure.Layer{Mark: figure.Thin, X: x, Y: ends(1)})
		}
		outcomes.Plots = append(outcomes.Plots, plot)
	}
	shareY(outcomes.Plots)
	if ranking.Layers = []figure.Layer{widths, {Mark: figure.Rule, Label: "the width now", Colour: figure.Black, X: one(f.Now.Width())}}; !math.IsNaN(widths.End[0]) {
		sc.add(figure.Figure{Name: "ranking", Title: "Which experiment narrows " + name + " most", Caption: "The shortest bar is the best experiment, whatever its outcome.", Plots: []figure.Plot{ranking}})
	}
	sc.add(outcomes)
}

// shareY gives plots one vertical scale.
func shareY(plots []figure.Plot) {
	var values []float64
	for _, plot := range plots {
		for _, layer := range plot.Layers {
			values = append(append(values, layer.Y...), layer.End...)
		}
	}
	for i := range plots {
		plots[i].Y.Min, plots[i].Y.Max = around(false, 0.05, values)
	}
}
