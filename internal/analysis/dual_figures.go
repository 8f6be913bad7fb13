package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/dual"
)

// dualProblem returns what both ends share, or says why the range has no dual function to draw.
func (e *extremes) dualProblem() (_ dual.Problem, obstacle string) {
	q := e.question
	if len(e.unknowns) > 2 {
		return dual.Problem{}, "there are more than two unknowns"
	}
	if q == nil {
		return dual.Problem{}, "its likelihood is not quick to compute again"
	}
	g, class := q.Graph, constraints.Of(q.Constraints)
	moments, free := class.FixSpreads(g)
	if q.Quantity.Kind != bounds.Mean || free != nil || class.Shapes != nil || class.Independence != nil || class.Neighbourhoods != nil {
		return dual.Problem{}, "one is drawn only for a mean or a probability, under limits on moments, the support and the evidence"
	}
	if threshold := e.found.LogThreshold; threshold != nil {
		moments = append(moments, constraints.Moment{F: g.Apply(formula.Exp, g.Sub(q.LogLikelihood, g.Const(*threshold))), Low: 1, High: math.Inf(1)})
	}
	return dual.Problem{Graph: g, LogLikelihood: q.LogLikelihood, Quantity: q.Quantity.Node, Moments: moments, Support: class.Support}, ""
}

func (e *extremes) drawDuals() {
	problem, obstacle := e.dualProblem()
	if obstacle != "" {
		e.omit("No dual function is drawn for %s: %s.", e.name, obstacle)
		return
	}
	f := figure.Figure{Name: "dual-" + e.name, Title: "Why no prior takes " + e.name + " further"}
	gain := "A point's gain is its quantity less the bound, times its likelihood over the evidence. "
	f.Caption = gain + "The dual function, made of the constraints, stays on one side of it and touches it at the atoms."
	if len(e.unknowns) == 2 {
		f.Caption = gain + "The colour is how far the dual function, made of the constraints, stays clear of it; they touch at the atoms."
	}
	for _, d := range sides {
		end := d.of(e.found)
		if len(end.Atoms) == 0 {
			continue
		}
		problem.Direction, problem.Tolerance = d.direction, e.slack(end)/10
		problem.Bound = robust.Bound{Value: end.Value, LogEvidence: end.LogEvidence, Witness: e.atoms(end)}
		plot, ok := e.dualPlot(problem)
		if plot.Title = e.endTitle(d); ok && e.update(end, problem.Bound.Witness, 1) != nil {
			f.Plots = append(f.Plots, plot)
		} else {
			e.omit("No dual function is drawn for the %s end of %s: none was found that holds everywhere.", d.name, e.name)
		}
	}
	e.add(f)
}

// window returns the axis and the even grid on which an unknown is shown: around the atoms, within its range.
func (e *extremes) window(i, count int) (figure.Axis, []float64) {
	axis, v := e.axis(i), e.question.Graph.Domain()[i]
	axis.Log = axis.Log && len(e.unknowns) == 1
	at := coordinate(slices.Concat(e.atoms(&e.found.Lower), e.atoms(&e.found.Upper)), i)
	low, high := around(axis.Log, 0.35, at)
	if room := min(v.Range.Width(), 1+math.Abs(low)); low == high {
		low, high = low-room, high+room
	}
	low, high = max(low, v.Range.Lo), min(high, v.Range.Hi)
	switch grid := make([]float64, count); {
	case v.Integer:
		low, step := math.Ceil(low), math.Ceil((high-low+1)/float64(count))
		return axis, listOfEach(figure.Indices(int((high-low)/step)+1), func(k float64) float64 { return low + k*step })
	case axis.Log:
		return axis, slices.Concat(one(low), floats.LogSpan(grid, low, high)[1:count-1], one(high))
	default:
		return axis, floats.Span(grid, low, high)
	}
}

func (e *extremes) dualPlot(problem dual.Problem) (_ figure.Plot, ok bool) {
	atoms, domain := problem.Bound.Witness, problem.Graph.Domain()
	if len(domain) == 2 {
		return e.gapPlot(problem)
	}
	axis, x := e.window(0, 800)
	all := slices.Concat(x, probes(domain[0], coordinate(atoms, 0), 2000))
	slices.Sort(all)
	function := dual.Recover(problem, slices.Collect(slices.Chunk(all, 1)))
	if function == nil {
		return figure.Plot{}, false
	}
	x = slices.DeleteFunc(all, func(at float64) bool { return at < x[0] || at > x[len(x)-1] })
	gains, duals := make([]float64, len(x)), make([]float64, len(x))
	for k := range x {
		gains[k], duals[k] = function.At(x[k : k+1])
	}
	touches := listOfEach(atoms, func(a robust.Atom) float64 {
		gain, _ := function.At(a.At)
		return gain
	})
	plot := figure.Plot{X: axis, Y: figure.Axis{Label: "gain"}, Layers: []figure.Layer{
		{Label: "gain", X: x, Y: gains},
		{Mark: figure.Dashed, Label: "dual function", Colour: figure.Vermilion, X: x, Y: duals},
		{Mark: figure.Dots, Label: "atoms", Colour: figure.Black, X: coordinate(atoms, 0), Y: touches},
	}}
	if domain[0].Integer && len(x) < 100 {
		plot.Layers[0].Mark = figure.Rings
	}
	// Either curve may run far from where they touch, on its own side.
	low, high := figure.Extent(touches)
	if reach := 3 * (high - low); reach > problem.Tolerance {
		least, most := figure.Extent(gains, duals)
		plot.Y.Min, plot.Y.Max = around(false, 0.05, []float64{max(least, low-reach), min(most, high+reach)})
	}
	return plot, true
}

// gapPlot shows the distance between the dual function and the gain over two unknowns, in decades.
func (e *extremes) gapPlot(problem dual.Problem) (_ figure.Plot, ok bool) {
	const cells, decades = 120, 4
	atoms, domain := problem.Bound.Witness, problem.Graph.Domain()
	plane := func(xs, ys []float64) (points [][]float64) {
		for _, y := range ys {
			for _, x := range xs {
				points = append(points, []float64{x, y})
			}
		}
		return points
	}
	xAxis, xs := e.window(0, cells)
	yAxis, ys := e.window(1, cells)
	sparse := func(i int) []float64 {
		all := probes(domain[i], coordinate(atoms, i), 60)
		if len(all) <= cells {
			return all
		}
		kept := append(coordinate(atoms, i), all[len(all)-1])
		for k := 0; k < len(all); k += len(all) / cells {
			kept = append(kept, all[k])
		}
		return kept
	}
	shown := plane(xs, ys)
	function := dual.Recover(problem, slices.Concat(shown, plane(sparse(0), sparse(1))))
	if function == nil || len(xs) < 2 || len(ys) < 2 || xs[0] == xs[1] || ys[0] == ys[1] {
		return figure.Plot{}, false
	}
	gaps := listOfEach(shown, func(x []float64) float64 {
		gain, dual := function.At(x)
		return math.Log10(max(float64(problem.Direction)*(dual-gain), problem.Tolerance/100, 1e-290))
	})
	raster := &figure.Raster{Label: "log10 of the distance from the gain", Values: gaps, Columns: len(xs)}
	raster.Min, raster.Max = figure.Extent(gaps)
	raster.Min = max(raster.Min, raster.Max-decades)
	for axis, grid := range map[*figure.Axis][]float64{&xAxis: xs, &yAxis: ys} {
		half := (grid[1] - grid[0]) / 2
		axis.Min, axis.Max = grid[0]-half, grid[len(grid)-1]+half
	}
	return figure.Plot{X: xAxis, Y: yAxis, Raster: raster, Layers: []figure.Layer{
		{Mark: figure.Diamonds, Label: "atoms", Colour: figure.Vermilion, X: coordinate(atoms, 0), Y: coordinate(atoms, 1)},
	}}, true
}
