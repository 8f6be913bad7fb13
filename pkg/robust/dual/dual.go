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

// Problem is one end of a range, over a class of moments and support constraints.
type Problem struct {
	Graph                   *formula.Graph
	LogLikelihood, Quantity formula.Node
	Moments                 []constraints.Moment
	Support                 []formula.Node
	Bound                   robust.Bound
	// Direction is -1 for the lower end and +1 for the upper.
	Direction int
	// Tolerance is how far the gain may pass the dual function, in the quantity's units.
	Tolerance float64
}

// Function is a dual function. It serves one goroutine.
type Function struct {
	Problem
	evaluator *formula.Evaluator
	// means holds each moment's mean under the witness.
	means []float64
	// The function is constant plus prices times the moments' functions less means, all times Direction.
	constant float64
	prices   []float64
}

// The outputs of the evaluator, which the moments' functions follow.
const (
	supportOutput = iota
	likelihoodOutput
	quantityOutput
	firstMoment
)

// Recover returns a dual function that holds at the points and touches the gain at the atoms, or nil if it finds none.
func Recover(p Problem, points [][]float64) *Function {
	outputs := []formula.Node{p.Graph.All(p.Support), p.LogLikelihood, p.Quantity}
	for _, m := range p.Moments {
		outputs = append(outputs, m.F)
	}
	f := &Function{Problem: p, evaluator: p.Graph.Tape(outputs...).Evaluator(), means: make([]float64, len(p.Moments)), prices: make([]float64, len(p.Moments))}
	sizes := make([]float64, len(p.Moments))
	for _, atom := range p.Bound.Witness {
		points = append(slices.Clip(points), atom.At)
		for j, g := range f.evaluator.At(atom.At)[firstMoment:] {
			f.means[j], sizes[j] = f.means[j]+atom.Weight*g, sizes[j]+atom.Weight*math.Abs(g)
		}
	}
	if !f.solve(points, sizes) || !(f.constant <= p.Tolerance) {
		return nil
	}
	for _, x := range points {
		if gain, dual := f.At(x); float64(p.Direction)*(gain-dual) > p.Tolerance+1e-6*math.Abs(dual) {
			return nil
		}
	}
	return f
}

// solve finds the prices as the duals of the best prior on the points. It starts from a column that
// stands for the witness, whose gain is 0. A moment that is at neither limit gets no price.
func (f *Function) solve(points [][]float64, sizes []float64) bool {
	rows := 1 + len(f.Moments)
	program := simplex.New(rows)
	for i := range rows {
		program.Append()[i], program.Basis[i], program.Barred[i] = 1, i, i > 0
	}
	for j, m := range f.Moments {
		for k, limit := range [2]float64{m.Low, m.High} {
			// A mean that is not held from below can be made up by a slack, and likewise from above.
			if !(math.Abs(f.means[j]-limit) <= 1e-7*sizes[j]) {
				program.Append()[1+j] = float64(1 - 2*k)
			}
		}
	}
	for _, x := range points {
		gain, moments := f.gain(x)
		if floats.Sub(moments, f.means); math.IsNaN(gain) || math.IsNaN(0*floats.Sum(moments)) {
			continue
		}
		column := program.Append()
		column[0], program.Cost[program.Len()-1] = 1, float64(f.Direction)*gain
		copy(column[1:], moments)
	}
	ok := program.Solve()
	f.constant, f.prices = program.Duals[0], program.Duals[1:]
	return ok
}

// gain also returns the moments' functions, until the next call. It is NaN outside the support.
func (f *Function) gain(x []float64) (gain float64, moments []float64) {
	const mostLog = 300
	out := f.evaluator.At(x)
	if out[supportOutput] != 1 || math.IsInf(out[quantityOutput], 0) {
		return math.NaN(), out[firstMoment:]
	}
	return (out[quantityOutput] - f.Bound.Value) * math.Exp(min(out[likelihoodOutput]-f.Bound.LogEvidence, mostLog)), out[firstMoment:]
}

// At returns the gain and the dual function at a point. Both are NaN where no prior may go.
func (f *Function) At(x []float64) (gain, dual float64) {
	gain, moments := f.gain(x)
	if math.IsNaN(gain) {
		return gain, gain
	}
	floats.Sub(moments, f.means)
	return gain, float64(f.Direction) * (f.constant + floats.Dot(f.prices, moments))
}
