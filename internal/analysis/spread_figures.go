package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// A spread is an extreme prior of one unknown that is not discrete, cut into cells.
type spread struct {
	*description
	// atoms holds its point masses, and rays the far ends of its uniform parts, which begin at mode.
	atoms, rays []robust.Atom
	mode        float64
	// prior gives the log-prior and whether the support holds, and likelihood the log-likelihood.
	prior, likelihood *formula.Evaluator
	// scaled is set if the prior is the study's times a factor, rather than a mixture.
	scaled bool
}

// spreadPlot draws a described prior of one continuous unknown, if its cells give the end's value.
func (e *extremes) spreadPlot(end *end) (_ []figure.Plot, caption string) {
	q := e.question
	if end.Description == nil || q == nil || len(e.unknowns) != 1 || q.Graph.Domain()[0].Integer || e.costly() {
		return nil, ""
	}
	support := q.Graph.All(constraints.Of(q.Constraints).Support)
	s := spread{description: end.Description, atoms: e.atoms(end), prior: q.Graph.Tape(q.LogPrior, support).Evaluator(), likelihood: q.Graph.Tape(q.LogLikelihood).Evaluator()}
	_, s.scaled = s.Numbers["high"]
	// What is narrower than a hair is drawn as an atom.
	edges, hair := coordinate(s.atoms, 0), 1e-9*min(q.Graph.Domain()[0].Range.Width(), 1)
	if shape := e.unimodal(); shape != nil {
		atMode := func(a robust.Atom) bool {
			return math.Abs(a.At[0]-shape.Centre) <= max(hair, 1e-12*math.Abs(shape.Centre))
		}
		s.mode, s.rays, edges = shape.Centre, slices.DeleteFunc(slices.Clone(s.atoms), atMode), append(edges, shape.Centre)
		s.atoms = slices.DeleteFunc(s.atoms, func(a robust.Atom) bool { return !atMode(a) })
	}
	for _, stretch := range s.Raised {
		edges = append(edges, stretch[:]...)
	}
	edges = s.refined(probes(q.Graph.Domain()[0], edges, 1000))
	cells := slices.Concat(s.cells(edges), s.atoms)
	posterior := e.update(end, cells, 10)
	if posterior == nil {
		return nil, ""
	}
	plot, series := figure.Plot{X: e.axis(0), Y: figure.Axis{Label: "density"}}, [][]float64{weightsOf(cells), posterior}
	caption = "The density of the prior that reaches each end, and of its posterior."
	if len(e.Study.Likelihood) == 0 {
		series, caption = series[:1], "The density of the prior that reaches each end."
	}
	if len(s.atoms) > 0 {
		plot.Y.Label, caption = "probability up to here", "The cumulative probability under the prior that reaches each end; a jump is an atom."
	}
	var bulk []float64
	for i, masses := range series {
		x, y := cumulative(coordinate(cells, 0), masses)
		for _, level := range []float64{0.002, 0.998} {
			k, _ := slices.BinarySearch(y, level)
			bulk = append(bulk, x[min(k, len(x)-1)])
		}
		if len(s.atoms) == 0 {
			x, y = nil, nil
			for k, mass := range masses {
				x, y = append(x, edges[k], edges[k+1]), append(y, mass/(edges[k+1]-edges[k]), mass/(edges[k+1]-edges[k]))
			}
		}
		plot.Layers = append(plot.Layers, figure.Layer{Mark: []figure.Mark{figure.Line, figure.Dashed}[i], Label: []string{"prior", "posterior"}[i], Colour: figure.Colour(i), X: x, Y: y})
	}
	if low, high := figure.Extent(bulk); high-low <= hair && !plot.X.Log {
		bulk = []float64{low - 1e8*hair, high + 1e8*hair}
	}
	plot.X.Min, plot.X.Max = around(plot.X.Log, 0.08, bulk)
	return []figure.Plot{plot}, caption
}

// cumulative returns the steps of the distribution function of some masses.
func cumulative(at, masses []float64) (x, y []float64) {
	order, total := make([]int, len(at)), 0.0
	floats.ArgsortStable(at, order)
	for k, i := range order {
		x, y = append(x, at[k], at[k]), append(y, total, total+masses[i])
		total += masses[i]
	}
	return x, y
}

// cells returns the middle and the prior's mass of each cell.
func (s *spread) cells(edges []float64) []robust.Atom {
	cells, logs := make([]robust.Atom, len(edges)-1), make([]float64, len(edges)-1)
	for k := range cells {
		cells[k].At = one((edges[k] + edges[k+1]) / 2)
		out := s.prior.At(cells[k].At)
		if logs[k] = out[0] + math.Log((edges[k+1]-edges[k])*s.factor(cells[k].At[0])); out[1] != 1 || math.IsNaN(logs[k]) {
			logs[k] = math.Inf(-1)
		}
	}
	base, logTotal := s.Base, floats.LogSumExp(logs)
	if s.scaled {
		base = 1
	}
	for k := range cells {
		if base > 0 {
			cells[k].Weight = base * math.Exp(logs[k]-logTotal)
		}
		for _, ray := range s.rays {
			if x, far := cells[k].At[0], ray.At[0]; min(s.mode, far) < x && x < max(s.mode, far) {
				cells[k].Weight += ray.Weight * (edges[k+1] - edges[k]) / math.Abs(far-s.mode)
			}
		}
	}
	return cells
}

// factor returns what the study's prior is multiplied by at x.
func (s *spread) factor(x float64) float64 {
	if !s.scaled {
		return 1
	}
	var weight float64
	for _, name := range slices.Sorted(maps.Keys(s.Numbers)) {
		if strings.HasPrefix(name, "weight_") {
			weight += s.Numbers[name]
		}
	}
	level := "low"
	if slices.ContainsFunc(s.Raised, func(stretch [2]float64) bool { return stretch[0] <= x && x <= stretch[1] }) {
		level = "high"
	}
	return s.Base + cmp.Or(weight, 1)*s.Numbers[level]
}

// refined cuts the cells that hold much of the prior or of the posterior, until none does.
func (s *spread) refined(edges []float64) []float64 {
	const rounds, parts, share = 10, 4, 1.0 / 500
	likelihoods := map[float64]float64{} // most cells outlast a round
	for range rounds {
		cells := s.cells(edges)
		logs := listOfEach(cells, func(a robust.Atom) float64 {
			if a.Weight == 0 {
				return math.Inf(-1)
			}
			if _, known := likelihoods[a.At[0]]; !known {
				likelihoods[a.At[0]] = s.likelihood.At(a.At)[0]
			}
			return math.Log(a.Weight) + likelihoods[a.At[0]]
		})
		logEvidence := floats.LogSumExp(logs)
		heavy := func(k int) bool { return cells[k].Weight > share || math.Exp(logs[k]-logEvidence) > share }
		for k := range cells {
			if heavy(k) || heavy(max(k-1, 0)) || heavy(min(k+1, len(cells)-1)) {
				edges = append(edges, floats.Span(make([]float64, parts+1), edges[k], edges[k+1])[1:parts]...)
			}
		}
		if len(edges) == len(cells)+1 {
			break
		}
		slices.Sort(edges)
		edges = slices.Compact(edges)
	}
	return edges
}

// probes returns rising values within a variable's range: about so many evenly spaced, and others
// at every scale of distance from each mark, which reach far along a range without an end.
func probes(v formula.Variable, marks []float64, even int) []float64 {
	marks = slices.DeleteFunc(append(marks, v.Range.Lo, v.Range.Hi), func(x float64) bool { return !figure.Finite(x) })
	if len(marks) == 0 {
		marks = one(0)
	}
	low, high := figure.Extent(marks)
	values, length := append(floats.Span(make([]float64, even), low, high), marks...), cmp.Or(high-low, math.Abs(high), 1)
	for _, mark := range marks {
		for distance := 1e-7 * length; distance < 1e4*length; distance *= 1.5 {
			values = append(values, mark-distance, mark+distance)
		}
	}
	for i := range values {
		if v.Integer {
			values[i] = math.Round(values[i])
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(x float64) bool { return !v.Range.Contains(x) })
}
