package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/dual"
)

// dualProblem returns the range as a problem over point masses, or says why it has no dual function to draw.
func (e *extremes) dualProblem() (_ *robust.Problem, obstacle string) {
	switch {
	case len(e.unknowns) > 2:
		return nil, "there are more than two unknowns"
	case e.question == nil || e.costly() || len(e.unknowns) == 2 && e.unimodal() != nil:
		return nil, "it would take calls of an external model, or long sums or integrals at every point"
	}
	e.question.LogThreshold = e.found.LogThreshold
	if problem := e.question.OverPoints(); problem != nil {
		return problem, ""
	}
	return nil, "a spread, a quantile or the evidence has none, and nor has a class with independence, limits on a density, or a spread about a free mean"
}

func (e *extremes) drawDuals() {
	problem, obstacle := e.dualProblem()
	if problem == nil {
		e.omit("No dual function is drawn for %s: %s.", e.name, obstacle)
		return
	}
	f := figure.Figure{Name: "dual-" + e.name, Title: "Why no prior takes " + e.name + " further"}
	f.Caption = "The dual function, made of the constraints, stays on one side of the gain and touches it at the atoms."
	draw := e.curvesPlot
	if len(e.unknowns) == 2 {
		f.Caption, draw = "The colour is how far the dual function, made of the constraints, stays clear of the gain; they touch at the atoms.", e.gapPlot
	}
	f.Caption += " The gain is the quantity less the bound, times the likelihood over the evidence"
	if class := constraints.Of(e.question.Constraints); class.Shapes != nil || class.Neighbourhoods != nil {
		f.Caption += ", averaged over the prior that a point stands for in this class"
	}
	f.Caption += "."
	for _, d := range sides {
		end := d.of(e.found)
		atoms := e.points(*problem, end)
		if atoms == nil {
			continue
		}
		if plot, ok := draw(*problem, dual.End{Direction: d.direction, Value: end.Value, Witness: atoms, Tolerance: e.slack(end) / 10}); ok {
			plot.Title = e.endTitle(d)
			f.Plots = append(f.Plots, plot)
		} else {
			e.omit("No dual function is drawn for the %s end of %s: none was found that holds everywhere.", d.name, e.name)
		}
	}
	e.add(f)
}

// points returns the atoms of a witness as a prior on the problem's points. Those of a
// contamination are only its free part, and those of a symmetric prior lie on both sides.
func (e *extremes) points(problem robust.Problem, end *end) []robust.Atom {
	atoms := e.atoms(end)
	total := floats.Sum(weightsOf(atoms))
	for k, atom := range atoms {
		atoms[k].Weight /= total
		for i, v := range problem.Graph.Domain() {
			atom.At[i] += 2 * (min(max(atom.At[i], v.Range.Lo), v.Range.Hi) - atom.At[i])
		}
	}
	return atoms
}

// window returns the axis and the even grid on which an unknown is shown: around the atoms, within its range.
func (e *extremes) window(problem robust.Problem, i, count int) (figure.Axis, []float64) {
	axis, v := e.axis(i), problem.Graph.Domain()[i]
	axis.Log = axis.Log && len(e.unknowns) == 1
	at := coordinate(slices.Concat(e.points(problem, &e.found.Lower), e.points(problem, &e.found.Upper)), i)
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

// curvesPlot shows the gain and the dual function along one unknown.
func (e *extremes) curvesPlot(problem robust.Problem, end dual.End) (_ figure.Plot, ok bool) {
	atoms, domain := end.Witness, problem.Graph.Domain()
	axis, x := e.window(problem, 0, 800)
	all := slices.Concat(x, probes(domain[0], coordinate(atoms, 0), 2000))
	slices.Sort(all)
	function := dual.Recover(problem, end, slices.Collect(slices.Chunk(all, 1)))
	if function == nil {
		return figure.Plot{}, false
	}
	x = slices.DeleteFunc(all, func(at float64) bool { return at < x[0] || at > x[len(x)-1] })
	gains, duals := make([]float64, len(x)), make([]float64, len(x))
	for k := range x {
		gains[k], duals[k] = function.At(x[k : k+1])
	}
	atoms = function.Touching()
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
	first, last := figure.Extent(coordinate(atoms, 0))
	from, _ := slices.BinarySearch(x, first)
	to, _ := slices.BinarySearch(x, last)
	low, high := figure.Extent(touches, duals[from:max(from, to)])
	if reach := 1.5 * (high - low); reach > end.Tolerance {
		least, most := figure.Extent(gains, duals)
		plot.Y.Min, plot.Y.Max = around(false, 0.05, []float64{max(least, low-reach), min(most, high+reach)})
	}
	return plot, true
}

// gapPlot shows the distance between the dual function and the gain over two unknowns, in decades.
func (e *extremes) gapPlot(problem robust.Problem, end dual.End) (_ figure.Plot, ok bool) {
	const cells, decades = 120, 4
	atoms, domain := end.Witness, problem.Graph.Domain()
	plane := func(xs, ys []float64) (points [][]float64) {
		for _, y := range ys {
			for _, x := range xs {
				points = append(points, []float64{x, y})
			}
		}
		return points
	}
	xAxis, xs := e.window(problem, 0, cells)
	yAxis, ys := e.window(problem, 1, cells)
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
	function := dual.Recover(problem, end, slices.Concat(shown, plane(sparse(0), sparse(1))))
	if function == nil || len(xs) < 2 || len(ys) < 2 || xs[0] == xs[1] || ys[0] == ys[1] {
		return figure.Plot{}, false
	}
	atoms = function.Touching()
	gaps := listOfEach(shown, func(x []float64) float64 {
		gain, dual := function.At(x)
		return math.Log10(max(float64(end.Direction)*(dual-gain), end.Tolerance/100, 1e-290))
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
