// Package dual recovers, from an extreme prior, the function that shows it to be extreme.
//
// Let v be the posterior mean of q under that prior, and let a point's gain be (q − v) times its
// likelihood over that prior's evidence. Another prior goes above v only if its mean gain is
// positive. None does if a combination of the constrained functions, whose mean no admissible
// prior can raise above 0, lies above the gain everywhere. That is the dual function, and it
// touches the gain at the atoms. At the lower end the signs are reversed.
//
// It is found and checked at points, so it illustrates a proof and is none itself.
package dual

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/simplex"
)

// End is one end of the range of a problem, whose constraints are moments and support constraints.
type End struct {
	// Direction is -1 for the lower end and +1 for the upper.
	Direction int
	Value     float64
	Witness   []robust.Atom
	// Tolerance is how far the gain may pass the dual function, in the quantity's units.
	Tolerance float64
}

// Function is a dual function. It serves one goroutine.
type Function struct {
	end         End
	evaluator   *formula.Evaluator
	logEvidence float64
	rows        []row
	// The function is the sum of the prices times a point's column, times the direction.
	prices, column []float64
}

// A row is one limit on a moment: the mean of sign times the moment's function less limit is at most 0.
type row struct {
	moment      int
	sign, limit float64
	equality    bool
}

// The outputs of the evaluator, which the moments' functions follow.
const (
	supportOutput = iota
	likelihoodOutput
	quantityOutput
	firstMoment
)

// Recover returns a dual function that holds at the points and touches the gain at the atoms,
// or nil if it finds none. It adds nodes to the graph.
func Recover(p robust.Problem, end End, points [][]float64) *Function {
	class := constraints.Of(p.Constraints)
	outputs := []formula.Node{p.Graph.All(class.Support), p.LogLikelihood, p.Quantity}
	f := &Function{end: end}
	for j, m := range class.Moments {
		if outputs = append(outputs, m.F); m.High < math.Inf(1) {
			f.rows = append(f.rows, row{j, 1, m.High, m.Low == m.High})
		}
		if m.Low > math.Inf(-1) && m.Low != m.High {
			f.rows = append(f.rows, row{j, -1, m.Low, false})
		}
	}
	f.evaluator, f.column = p.Graph.Tape(outputs...).Evaluator(), make([]float64, 1+len(f.rows))
	witness, logs := make([]float64, len(f.column)), []float64{math.Inf(-1)}
	for _, atom := range end.Witness {
		points, logs = append(slices.Clip(points), atom.At), append(logs, math.Log(atom.Weight)+f.evaluator.At(atom.At)[likelihoodOutput])
		f.gain(atom.At)
		floats.AddScaled(witness, atom.Weight, f.column)
	}
	f.logEvidence = floats.LogSumExp(logs)
	if !f.solve(witness, points) || !(f.prices[0] <= end.Tolerance) {
		return nil
	}
	var clearance float64
	for _, atom := range end.Witness {
		gain, dual := f.At(atom.At)
		clearance += atom.Weight * math.Abs(dual-gain)
	}
	if !(clearance <= 2*end.Tolerance) {
		return nil
	}
	return f
}

// solve finds the prices as the duals of the best prior on the points, and reports whether they hold
// at all of them. It starts from the witness's mean column, whose gain is 0, and a slack for each row.
func (f *Function) solve(witness []float64, points [][]float64) bool {
	program := simplex.New(len(witness))
	program.Append()[0] = 1
	for i, r := range f.rows {
		program.Append()[1+i] = 1
		if program.Basis[1+i], program.Barred[1+i] = 1+i, r.equality; !r.equality {
			program.Column(0)[1+i] = min(witness[1+i], 0)
		}
	}
	for _, x := range points {
		if gain := f.gain(x); !math.IsNaN(gain + 0*floats.Sum(f.column)) {
			copy(program.Append(), f.column)
			program.Cost[program.Len()-1] = float64(f.end.Direction) * gain
		}
	}
	holds := program.Solve()
	for j := 0; j < program.Len() && holds; j++ {
		gain, size := program.Reduced(j)
		holds = program.Barred[j] || gain <= 1e-9*size || j >= len(witness) && gain <= f.end.Tolerance
	}
	f.prices = program.Duals
	return holds
}

// gain is NaN outside the support. It also sets the column: 1, and then the value of each row.
func (f *Function) gain(x []float64) float64 {
	const mostLog, most = 300, 1e200
	out := f.evaluator.At(x)
	f.column[0] = 1
	for i, r := range f.rows {
		f.column[1+i] = r.sign * (out[firstMoment+r.moment] - r.limit)
	}
	if out[supportOutput] != 1 {
		return math.NaN()
	}
	return max(-most, min((out[quantityOutput]-f.end.Value)*math.Exp(min(out[likelihoodOutput]-f.logEvidence, mostLog)), most))
}

// At returns the gain and the dual function at a point. Both are NaN where no prior may go.
func (f *Function) At(x []float64) (gain, dual float64) {
	if gain = f.gain(x); math.IsNaN(gain) {
		return gain, gain
	}
	return gain, float64(f.end.Direction) * floats.Dot(f.prices, f.column)
}

// Touching returns the atoms of the witness, but for any so light that the function need not touch the gain there.
func (f *Function) Touching() []robust.Atom {
	return slices.DeleteFunc(slices.Clone(f.end.Witness), func(atom robust.Atom) bool {
		gain, dual := f.At(atom.At)
		return math.Abs(dual-gain) > 10*f.end.Tolerance+1e-3*math.Abs(gain)
	})
}
