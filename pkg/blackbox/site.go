package blackbox

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/scatter"
)

type sample = scatter.Sample

// A site is one call in the formulas, as a function of the variables that reach it. Its points
// lie in the cube [-1, 1]ⁿ, which stands for their ranges. The space of its arguments would be
// smaller, but may hold inputs that no unknowns give.
type site struct {
	table
	call      *model.Call
	variables []int
	axes      []axis
	sequence  golden
	// all counts the graph's variables.
	all int
	// inputs gives the arguments, and gate the part of the support that can be told without a call.
	inputs, gate *formula.Evaluator
	// formulas holds those of both.
	formulas []formula.Node
	// trends holds one for each piece of the survey.
	trends map[pieceKey]*trend
}

// A table is all that real calls have shown of a site. Its slices are only appended to, so a
// copy of it keeps its state.
type table struct {
	// Survey depends on the simulator and the ranges alone, so other questions ask for the same calls.
	Survey []sample
	// Drawn counts the points of the survey's sequence that have been tried, and Fresh the last ones sampled.
	Drawn, Fresh int
	// Error is the worst relative error with which the survey predicted those.
	Error float64
	// Scouted says that the search between the survey's points has been made.
	Scouted bool
	// Rounding is the relative error with which the outputs are printed.
	Rounding float64
	// Root applies to the outputs that have no break.
	Root   root
	Breaks []breakLine
	// Local holds the samples that were taken for a witness.
	Local []sample
}

func newSite(g *formula.Graph, call *model.Call) *site {
	s := &site{call: call, all: len(g.Domain()), inputs: g.Tape(call.Inputs...).Evaluator(), trends: map[pieceKey]*trend{}}
	s.Error = math.Inf(1)
	for i, v := range g.Domain() {
		if g.Variables(call.Outputs[0]).Has(i) {
			s.variables, s.axes = append(s.variables, i), append(s.axes, newAxis(v))
		}
	}
	s.sequence = newGolden(s.dim())
	return s
}

func (s *site) dim() int { return len(s.variables) }

// project returns the point of the cube for the values of all variables.
func (s *site) project(x []float64) []float64 {
	u := make([]float64, s.dim())
	for j, i := range s.variables {
		u[j] = s.axes[j].coordinate(x[i])
	}
	return u
}

// lift returns values for all variables, within their ranges, as near as can be to u.
func (s *site) lift(u []float64) []float64 {
	x := make([]float64, s.all)
	for j, i := range s.variables {
		x[i] = s.axes[j].value(u[j])
	}
	return x
}

// extremes returns x with the site's variables moved to where each of the first outputs is least and greatest.
func (s *site) extremes(x []float64) (points [][]float64) {
	for k := range min(len(s.call.Outputs), mostOutputs) {
		for _, end := range s.ends(k) {
			moved, lifted := slices.Clone(x), s.lift(end.X)
			for _, i := range s.variables {
				moved[i] = lifted[i]
			}
			points = append(points, moved)
		}
	}
	return points
}

// ends returns the survey's samples with the least and the greatest of one output.
func (s *site) ends(k int) [2]sample {
	byValue := func(a, b sample) int { return cmp.Compare(a.Y[k], b.Y[k]) }
	return [2]sample{slices.MinFunc(s.Survey, byValue), slices.MaxFunc(s.Survey, byValue)}
}

// place returns the point that a call for u is made at.
func (s *site) place(u []float64) []float64 { return s.project(s.lift(u)) }

func (s *site) admits(x []float64) bool { return s.gate.At(x)[0] == 1 }

// evaluate makes real calls, in one batch, at values of all variables. A sample has no Y where
// the support or the arguments rule a call out.
func (s *site) evaluate(points [][]float64) ([]sample, error) {
	inputs := rows(len(points), len(s.call.Inputs))
	for i, x := range points {
		if s.admits(x) {
			copy(inputs[i], s.inputs.At(x))
		} else {
			inputs[i] = []float64{math.NaN()}
		}
	}
	outputs, err := s.call.Evaluate(inputs)
	samples := make([]sample, len(points))
	for i, x := range points {
		samples[i] = sample{X: s.project(x), Y: outputs[i]}
	}
	return samples, err
}

// sample is evaluate at points of the cube.
func (s *site) sample(points [][]float64) ([]sample, error) {
	lifted := make([][]float64, len(points))
	for i, u := range points {
		lifted[i] = s.lift(u)
	}
	return s.evaluate(lifted)
}

// rows returns so many slices of a length, in one piece of memory.
func rows(count, length int) [][]float64 {
	all, storage := make([][]float64, count), make([]float64, count*length)
	for i := range all {
		all[i] = storage[i*length:][:length:length]
	}
	return all
}

func made(samples []sample) []sample {
	return slices.DeleteFunc(samples, func(s sample) bool { return s.Y == nil })
}

func distance(a, b []float64) float64 { return math.Sqrt(squaredDistance(a, b)) }

func squaredDistance(a, b []float64) (sum float64) {
	for j, x := range a {
		sum += float64((x - b[j]) * (x - b[j]))
	}
	return sum
}

// nearest returns the distance from u to the nearest of some samples, and its index.
func nearest(samples []sample, u []float64) (least float64, index int) {
	least = math.Inf(1)
	for i := range samples {
		if square := squaredDistance(samples[i].X, u); square < least {
			least, index = square, i
		}
	}
	return math.Sqrt(least), index
}

// crowded reports whether any of some samples is within a gap of u.
func crowded(samples []sample, u []float64, gap float64) bool {
	for i := range samples {
		if x := samples[i].X; math.Abs(x[0]-u[0]) <= gap && distance(x, u) <= gap {
			return true
		}
	}
	return false
}

// thinned leaves out each sample that is near a later one which is kept.
func thinned(samples []sample, gap float64) (kept []sample) {
	for _, s := range slices.Backward(samples) {
		if !crowded(kept, s.X, gap) {
			kept = append(kept, s)
		}
	}
	return kept
}

// along returns u + step·direction.
func along(u []float64, step float64, direction []float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(u)), u, step, direction)
}

func between(a, b []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(a)), 0.5, along(a, 1, b))
}

// star returns the points that are a step from u along each axis, or two if that is all the range allows.
func (s *site) star(u []float64, step float64) (points [][]float64) {
	for j := range u {
		for _, move := range [2]float64{-step, step} {
			v := slices.Clone(u)
			if math.Abs(v[j]+move) > 1 {
				move *= -2
			}
			v[j] += move
			points = append(points, s.place(v))
		}
	}
	return points
}
