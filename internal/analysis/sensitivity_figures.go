package analysis

import (
	"cmp"
	"slices"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/risk"
	"github.com/bip/bip/pkg/study"
)

func (f *stabilityFinding) warnings(*study.Study) []string { return f.Warnings }

func (f *stabilityFinding) figures(sc *scene) {
	plot, bars := figure.Plot{X: figure.Axis{Label: "Hellinger distance", Max: 1}}, figure.Layer{Mark: figure.Bars}
	for i, variant := range firstFew(sc, sc.Study.Stability.Against, "variants") {
		bars.X, bars.End, bars.Y = append(bars.X, 0), append(bars.End, measured(f.Hellinger[i]).Value), append(bars.Y, float64(i))
		plot.Y.Names = append(plot.Y.Names, variant.Name)
	}
	if plot.Layers = []figure.Layer{bars}; bars.X != nil {
		sc.add(figure.Figure{Name: "distances", Title: "How far the posterior moves", Caption: "A change at 0 leaves the posterior as it is, and one at 1 leaves nothing of it.", Plots: []figure.Plot{plot}})
	}
}

// known returns the indices of the sizes that have results, from the least size, and each size once.
func (f *riskFinding) known(s *study.Study) (order []int) {
	for i, at := range f.Sizes {
		if at.Risks != nil {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return sizeAt(s, i) - sizeAt(s, j) })
	return slices.CompactFunc(order, func(i, j int) bool { return sizeAt(s, i) == sizeAt(s, j) })
}

func (f *riskFinding) figures(sc *scene) {
	s := sc.Study
	order := f.known(s)
	if order == nil {
		return
	}
	sizes := listOfEach(order, func(i int) float64 { return float64(sizeAt(s, i)) })
	x := figure.Axis{Label: "repeats of the experiment", Log: true, Whole: true}
	plots := []figure.Plot{{X: x, Y: figure.Axis{Label: "mean squared error", Log: len(order) > 1}}, {X: x, Y: figure.Axis{Label: "coverage"}}}
	level := one(cmp.Or(s.Risk.Level, study.DefaultLevel))
	for k, read := range []func(risk.Risk) (value, doubt float64){
		func(r risk.Risk) (float64, float64) { return r.MSE, r.MSEError },
		func(r risk.Risk) (float64, float64) { return r.Coverage, r.CoverageError },
	} {
		plot := &plots[k]
		for estimator := range f.Sizes[order[0]].Risks {
			shifted := func(errors float64) []float64 {
				return listOfEach(order, func(i int) float64 {
					value, doubt := read(f.Sizes[i].Risks[estimator])
					if !(doubt > 0) {
						return value
					}
					return value + errors*doubt
				})
			}
			name, colour, at := risk.Estimator(estimator).String(), figure.Colour(estimator), sizes
			if len(order) == 1 {
				plot.X, at = figure.Axis{Label: "estimator", Names: append(plot.X.Names, name)}, one(float64(estimator))
			}
			plot.Layers = append(plot.Layers,
				figure.Layer{Mark: figure.Thin, Colour: colour, X: at, Y: shifted(0)},
				figure.Layer{Mark: figure.Whiskers, Colour: colour, X: at, Y: shifted(-2), End: shifted(2)},
				figure.Layer{Mark: []figure.Mark{figure.Diamonds, figure.Rings, figure.Dots}[estimator], Label: name, Colour: colour, X: at, Y: shifted(0)})
		}
	}
	plots[1].Layers = append(plots[1].Layers, figure.Layer{Mark: figure.Level, Label: "promised coverage", Colour: figure.Black, Y: level})
	sc.add(figure.Figure{
		Name: "sizes", Title: "The errors of the estimators", Plots: plots,
		Caption: "A consistent estimator's error falls with more data, and honest intervals cover as promised; whiskers are two standard errors.",
	})
}
