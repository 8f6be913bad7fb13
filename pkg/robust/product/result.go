package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// mostAtoms is the size beyond which a witness is given by its marginals.
const mostAtoms = 4096

// Result returns the range, or the best so far.
func (s *search) Result() robust.Range {
	r := robust.Range{Lower: s.bound(lower), Upper: s.bound(upper), BestLogEvidence: s.BestLogEvidence, Evaluations: s.evaluations}
	if math.IsInf(r.BestLogEvidence, -1) {
		r.BestLogEvidence = math.NaN()
	}
	if s.Phase == finished && !s.Met && (s.Empty || s.part < s.starts()) {
		r.Conflict = &robust.Conflict{Proven: s.Empty}
	}
	return r
}

// Points returns the atoms of the best priors so far, as a start for a search on a
// similar problem. Each atom of each marginal is in one of them.
func (s *search) Points() (points [][]float64) {
	for _, b := range s.Best {
		for k := 0; b.Prior != nil && slices.ContainsFunc(b.Prior.Marginals, func(m marginal) bool { return k < len(m) }); k++ {
			x := make([]float64, len(s.axes))
			for f, m := range b.Prior.Marginals {
				s.put(x, f, m[k%len(m)].At)
			}
			points = append(points, x)
		}
	}
	return points
}

func (s *system) put(x []float64, f int, at []float64) {
	for j, i := range s.factors[f].variables {
		x[i] = at[j]
	}
}

func (s *search) bound(side goal) robust.Bound {
	b, sign := s.Best[side], float64(2*int(side)-1)
	if s.Run != nil && s.Goal == side && s.leads(s.Run) {
		b.Prior = s.Run.Best
	}
	result := robust.Bound{Value: math.NaN(), Outer: b.Outer, LogEvidence: math.NaN(), Status: robust.Searching}
	if math.IsInf(b.Outer, 0) || s.Empty {
		result.Outer = math.NaN()
	}
	if s.Phase == finished {
		result.Status = robust.Stopped
	}
	if b.Prior == nil {
		return result
	}
	if b.Runaway && s.Phase == finished && math.IsNaN(result.Outer) {
		result.Status = robust.Unbounded
		return result
	}
	total := &b.Prior.Total
	result.Value, result.LogEvidence = max(s.ownRange.Lo, min(s.ownRange.Hi, total.Mean))+0, total.LogEvidence+0
	result.Witness, result.Description = s.witness(b.Prior.Marginals)

	needed := s.options.Tolerance * math.Abs(result.Value)
	if math.Abs(result.Value) <= s.options.Tolerance*total.MeanSize { // 0 by cancellation
		needed = s.options.Tolerance * total.MeanSize
	}
	gap := sign * (result.Outer - result.Value)
	if gap < 0 { // the witness meets the moments only to rounding
		result.Outer = result.Value
	}
	switch {
	case s.Phase != finished:
	case math.Abs(gap) <= needed:
		result.Status = robust.Certified
	case b.Gain <= needed && !(gap < 0) && !(s.overflowed && !s.endless && math.IsNaN(gap)):
		result.Status = robust.Converged
	}
	return result
}

// witness multiplies out the marginals, or describes them if that would be long.
func (s *search) witness(marginals []marginal) ([]robust.Atom, *robust.Description) {
	whole, count := make([]marginal, len(marginals)), 1
	for f, m := range marginals {
		for _, im := range s.images(nil, f, m) {
			whole[f] = whole[f].with(im.Atom)
		}
		slices.SortFunc(whole[f], func(a, b robust.Atom) int { return slices.Compare(a.At, b.At) })
		count = min(count*len(whole[f]), mostAtoms+1)
	}
	extend := func(from []robust.Atom, f int) (longer []robust.Atom) {
		for _, a := range from {
			for _, b := range whole[f] {
				x := slices.Clone(a.At)
				s.put(x, f, b.At)
				longer = append(longer, robust.Atom{Weight: a.Weight * b.Weight, At: x})
			}
		}
		return longer
	}
	blank := []robust.Atom{{Weight: 1, At: slices.Repeat([]float64{math.NaN()}, len(s.axes))}}
	if atoms := blank; count <= mostAtoms {
		for f := range whole {
			atoms = extend(atoms, f)
		}
		return atoms, nil
	}
	var apart []robust.Atom
	for f := range whole {
		apart = append(apart, extend(blank, f)...)
	}
	return nil, &robust.Description{
		Text:  "The product of independent marginals. Each atom belongs to the marginal of the unknowns that it gives values for.",
		Atoms: apart,
	}
}
