package blackbox

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// mostRefined is the number of a witness's atoms, the heaviest, around which a round takes samples.
const mostRefined = 16

// visit makes real calls at some atoms, in one batch for each site, and refines the table around them.
// It reports whether the emulator's slopes were in doubt there.
func (e *emulator) visit(atoms []robust.Atom, guesses [][]emulation, tolerance float64, around bool) (doubted bool, _ error) {
	atoms = slices.SortedStableFunc(slices.Values(atoms), func(a, b robust.Atom) int { return cmp.Compare(b.Weight, a.Weight) })
	for i, s := range e.sites {
		var points [][]float64
		for _, a := range atoms {
			if !slices.ContainsFunc(s.project(a.At), math.IsNaN) { // an unknown that is integrated out has no value
				points = append(points, a.At)
			}
		}
		samples, err := s.evaluate(points)
		if err != nil {
			return false, err
		}
		samples = made(samples)
		more, err := s.refine(samples[:min(len(samples), mostRefined)], guesses[i], tolerance, around)
		if doubted = doubted || more; err != nil {
			return false, err
		}
	}
	return doubted, nil
}

// exact reports whether the emulator is right at some atoms, to within its own rounding.
func (e *emulator) exact(atoms []robust.Atom, guesses [][]emulation) bool {
	for i, s := range e.sites {
		points := make([][]float64, len(atoms))
		for n, a := range atoms {
			points[n] = a.At
		}
		samples, _ := s.evaluate(points) // visit has made these calls
		if len(s.missed(made(samples), guesses[i], fitRounding, 0)) > 0 {
			return false
		}
	}
	return true
}

// confirm returns a discrete witness's bound as real calls give it, and reports whether they show it
// to be admissible: within the support, and within a share of each limit's size.
func confirm(q bounds.Question, b robust.Bound, logThreshold, slack float64) (robust.Bound, bool) {
	g, class := q.Graph, constraints.Of(q.Constraints)
	b.Value, b.LogEvidence = q.Under(b.Witness)
	admissible := !math.IsNaN(b.Value) && b.LogEvidence > math.Inf(-1) && !(b.LogEvidence < logThreshold-16*slack*max(1, math.Abs(logThreshold)))
	average := func(f formula.Node, of func(float64) float64) (mean float64) {
		values := g.Tape(f).Evaluator()
		for _, a := range b.Witness {
			mean += a.Weight * of(values.At(a.At)[0])
		}
		return mean
	}
	plain := func(y float64) float64 { return y }
	within := func(x, size, low, high float64) bool {
		return !math.IsNaN(x) && !(x < low-slack*size || x > high+slack*size)
	}
	for _, event := range class.Support {
		admissible = admissible && average(event, func(y float64) float64 { return 1 - y }) == 0
	}
	for _, m := range class.Moments {
		admissible = admissible && within(average(m.F, plain), average(m.F, math.Abs), m.Low, m.High)
	}
	for _, s := range class.Spreads {
		mean := average(s.F, plain)
		variance := average(s.F, func(y float64) float64 { return (y - mean) * (y - mean) })
		size := average(s.F, func(y float64) float64 { return (2*math.Abs(y-mean) + slack*math.Abs(y)) * math.Abs(y) })
		admissible = admissible && within(variance, size, s.Low, s.High)
	}
	return b, admissible
}
