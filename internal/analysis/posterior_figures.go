package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/posterior"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

func (f *posteriorFinding) warnings(*study.Study) (warnings []string) {
	for _, warning := range f.Report.Summary.Warnings {
		warnings = append(warnings, "The posterior is not reliable: "+warning)
	}
	return warnings
}

// watched returns the scalars that have plots of their own: the unknowns that are scalars,
// then the elements of short vectors, and then the middle element of each long one.
func watched(s *study.Study) (scalars []placed) {
	const short = 4
	var elements, middles []placed
	for first, u := range placedUnknowns(s) {
		element := func(i int) placed {
			return placed{study.Unknown{Name: u.ElementName(i), Integer: u.Integer}, first + i}
		}
		switch {
		case u.Size == 0:
			scalars = append(scalars, element(0))
		case u.Size <= short:
			for i := range u.Size {
				elements = append(elements, element(i))
			}
		case u.Columns > 0:
			middles = append(middles, element(u.Size/u.Columns/2*u.Columns+u.Columns/2))
		default:
			middles = append(middles, element(u.Size/2))
		}
	}
	return slices.Concat(scalars, elements, middles)
}

func (f *posteriorFinding) figures(sc *scene) {
	r := f.Report.Summary
	for _, u := range firstFew(sc, vectorsOf(sc.Study), "vectors") {
		if r.Mean != nil && r.SD != nil {
			sc.add(fieldFigure(r, u))
		}
	}
	for i, q := range firstFew(sc, r.Quantities, "quantities") {
		if q.Vector {
			sc.quantityFigure(i, q.Value, "under the posterior")
		}
	}
	// A Gaussian posterior needs none of its draws, which may be many.
	gaussian, detail := r.Method == posterior.Exact || f.Report.Plan != nil, &summary.Detail{}
	if !gaussian {
		detail = sc.detail()
	}
	scalars, dimension := firstFew(sc, watched(sc.Study), "unknowns"), dimensionOf(sc.Study)
	marginals := figure.Figure{Name: "marginals", Title: "Marginal posteriors", Caption: "The distribution of each unknown by itself, with its equal-tailed interval between the dotted lines."}
	traces := figure.Figure{Name: "traces", Title: "Traces", Caption: "Chains that have converged overlap in one level band, with no drift and no long stay in one place."}
	var pooled [][]float64
	for _, u := range scalars {
		plot, chains := figure.Plot{X: figure.Axis{Label: u.Name, Whole: u.Integer}, Y: figure.Axis{Label: "density"}}, drawsOf(detail, u.first, dimension)
		switch pooled = append(pooled, slices.Concat(chains...)); {
		case gaussian && r.SD.At(u.first) > 0:
			normal := distuv.Normal{Mu: r.Mean[u.first], Sigma: r.SD[u.first]}
			x := floats.Span(make([]float64, 161), normal.Mu-4*normal.Sigma, normal.Mu+4*normal.Sigma)
			plot.Layers = area(x, listOfEach(x, normal.Prob))
		case u.first < len(detail.Marginals):
			drawMarginal(&plot, detail.Marginals[u.first])
		case len(pooled[len(pooled)-1]) > 0:
			drawSample(&plot, pooled[len(pooled)-1])
		default:
			continue
		}
		plot.Layers = append(plot.Layers, figure.Layer{Mark: figure.Rule, Label: percent(r.Level) + " interval", Colour: figure.Black, X: []float64{r.Low.At(u.first), r.High.At(u.first)}})
		if marginals.Plots = append(marginals.Plots, plot); chains != nil && r.Sampling != nil && f.Report.Particles == 0 {
			traces.Plots = append(traces.Plots, tracePlot(sc, u.Name, chains, detail))
		}
	}
	traces.Columns = min(len(traces.Plots), 2)
	sc.add(marginals)
	sc.add(pairsFigure(scalars, pooled))
	sc.add(traces)
}

// detail returns the draws or densities of the point's posterior. If they cannot be read it is empty, and the scene keeps the error.
func (sc *scene) detail() *summary.Detail {
	detail, err := sc.point.PosteriorDetail(sc.Bulk)
	if sc.err = err; err != nil {
		return &summary.Detail{}
	}
	return detail
}

func dimensionOf(s *study.Study) (scalars int) {
	for _, u := range s.Unknowns {
		scalars += max(u.Size, 1)
	}
	return scalars
}

// drawsOf returns each chain's draws of one scalar.
func drawsOf(detail *summary.Detail, scalar, dimension int) (chains [][]float64) {
	for _, chain := range detail.Chains {
		draws := make([]float64, len(chain.Values)/dimension)
		for k := range draws {
			draws[k] = chain.Values[k*dimension+scalar]
		}
		chains = append(chains, draws)
	}
	return chains
}

func fieldFigure(r *summary.Summary, u placed) figure.Figure {
	of := func(values []float64) []float64 { return shareOf(values, u.first, u.Unknown) }
	f := figure.Figure{Name: u.Name, Title: "The posterior of " + u.Name}
	if u.Columns > 0 {
		f.Caption = "Each pixel's mean, and its standard deviation, which is high where the data say least."
		f.Plots = []figure.Plot{figure.Image("mean", u.Name, of(r.Mean), u.Columns), figure.Image("standard deviation", "sd of "+u.Name, of(r.SD), u.Columns)}
		return f
	}
	f.Caption = "Each element by itself lies within its interval with a probability of " + percent(r.Level) + "."
	f.Plots = []figure.Plot{elementPlot(u.Name, profile(figure.Indices(u.Size), of(r.Mean), of(r.Low), of(r.High), "mean", percent(r.Level)+" credible interval", figure.Blue)...)}
	return f
}

func area(x, y []float64) []figure.Layer {
	return []figure.Layer{{Mark: figure.Band, X: x, Y: make([]float64, len(x)), End: y}, {X: x, Y: y}}
}

// drawMarginal leaves out tails too low to see.
func drawMarginal(plot *figure.Plot, m summary.Marginal) {
	visible := func(at, heights []float64) (_, _ []float64) {
		_, top := figure.Extent(heights)
		first, end := 0, len(at)
		for first+1 < end && heights[first+1] < top/2000 {
			first++
		}
		for end-2 > first && heights[end-2] < top/2000 {
			end--
		}
		return at[first:end], heights[first:end]
	}
	if len(m.At) > 0 {
		plot.Layers = area(visible(m.At, m.Density))
	}
	if len(m.Atoms) > 0 {
		at, masses := visible(m.Atoms, m.Mass)
		drawMasses(plot, at, masses)
	}
}

// drawMasses adds point masses, beside any density.
func drawMasses(plot *figure.Plot, at, masses []float64) {
	head := figure.Layer{Mark: figure.Dots}
	if plot.Y.Label = "probability"; plot.Layers != nil {
		plot.Y.Label, head.Label, head.Colour = "density, or probability", "probability of a point", figure.Vermilion
	}
	plot.Layers = append(plot.Layers, stems(at, masses, head)...)
}

// drawSample shows a value that many draws share as a point mass, and the rest as a histogram.
func drawSample(plot *figure.Plot, draws []float64) {
	draws, share := slices.Sorted(slices.Values(draws)), 1/float64(len(draws))
	few := plot.X.Whole && draws[len(draws)-1]-draws[0] < 100
	var rest, at, masses []float64
	for len(draws) > 0 {
		count, _ := slices.BinarySearch(draws, math.Nextafter(draws[0], math.Inf(1)))
		count = max(count, 1)
		if mass := share * float64(count); few || !plot.X.Whole && mass > 0.05 && count > 20 {
			at, masses = append(at, draws[0]), append(masses, mass)
		} else {
			rest = append(rest, draws[:count]...)
		}
		draws = draws[count:]
	}
	if rest != nil && rest[0] < rest[len(rest)-1] {
		drawHistogram(plot, rest, share)
	} else if rest != nil {
		at, masses = append(at, rest[0]), append(masses, share*float64(len(rest)))
	}
	if at != nil {
		drawMasses(plot, at, masses)
	}
}

// drawHistogram takes sorted draws and the probability of each. It leaves out the furthest, which would squeeze the rest into one bin.
func drawHistogram(plot *figure.Plot, draws []float64, share float64) {
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, draws, nil) }
	reach := cmp.Or(quantile(0.975)-quantile(0.025), math.Inf(1))
	low, high := max(draws[0], quantile(0.025)-reach/2), min(draws[len(draws)-1], quantile(0.975)+reach/2)
	bins := min(max(int(math.Sqrt(float64(len(draws)))/1.5), 8), 60)
	if plot.X.Whole { // each bin holds as many whole numbers
		width := math.Ceil((high - low + 1) / float64(bins))
		low = math.Floor(low) - 0.5
		high = low + width*float64(bins)
	}
	edges := floats.Span(make([]float64, bins+1), low, math.Nextafter(high, math.Inf(1)))
	x, y := one(low), one(0)
	for k := range bins {
		from, _ := slices.BinarySearch(draws, edges[k])
		to, _ := slices.BinarySearch(draws, edges[k+1])
		density := float64(to-from) * share / (edges[k+1] - edges[k])
		x, y = append(x, edges[k], edges[k+1]), append(y, density, density)
	}
	plot.Layers = area(append(x, edges[bins]), append(y, 0))
}

func tracePlot(sc *scene, name string, chains [][]float64, detail *summary.Detail) figure.Plot {
	const mostChains, mostDraws = 6, 500
	if len(chains) > mostChains {
		sc.omit("The traces show the first %d of the %d chains.", mostChains, len(chains))
	}
	x := evenly(figure.Indices(len(chains[0])), mostDraws)
	if len(x) < len(chains[0]) {
		sc.omit("The traces show %d evenly spaced draws of each chain, and every divergence.", mostDraws)
	}
	plot := figure.Plot{X: figure.Axis{Label: "kept draw", Whole: true}, Y: figure.Axis{Label: name}}
	divergent := figure.Layer{Mark: figure.Diamonds, Label: "divergence", Colour: figure.Black}
	for c, draws := range chains[:min(len(chains), mostChains)] {
		plot.Layers = append(plot.Layers, figure.Layer{Mark: figure.Thin, Label: fmt.Sprint("chain ", c+1), Colour: figure.Colour(c), X: x, Y: evenly(draws, mostDraws)})
		for _, k := range detail.Chains[c].Divergent {
			divergent.X, divergent.Y = append(divergent.X, float64(k)), append(divergent.Y, draws[k])
		}
	}
	plot.Layers = append(plot.Layers, divergent)
	return plot
}

// evenly returns at most so many of the values, evenly spaced.
func evenly(values []float64, most int) []float64 {
	count := min(len(values), most)
	return listOfEach(figure.Indices(count), func(k float64) float64 { return values[int(k)*len(values)/count] })
}

func pairsFigure(scalars []placed, draws [][]float64) figure.Figure {
	const mostScalars, mostDraws = 4, 1000
	f := figure.Figure{Name: "pairs", Title: "Pairs of unknowns", Caption: "Each dot is a draw; a narrow or curved cloud means that the data fix a combination of the two."}
	for j := 1; j < min(len(scalars), mostScalars) && len(draws[0]) > 0; j++ {
		for i := range j {
			f.Plots = append(f.Plots, figure.Plot{X: figure.Axis{Label: scalars[i].Name}, Y: figure.Axis{Label: scalars[j].Name}, Layers: []figure.Layer{{Mark: figure.Cloud, X: evenly(draws[i], mostDraws), Y: evenly(draws[j], mostDraws)}}})
		}
	}
	return f
}
