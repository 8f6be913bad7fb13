package bounds

import (
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/robust"
)

// witnessBudget is enough to find a prior, where its proof is not needed.
const witnessBudget = 30_000

// greatestVariance returns the greatest variance over a task's class, which is convex.
func (s *Search) greatestVariance(t task) (robust.Range, error) {
	centre := t.centre
	t.centre, t.threshold = nil, nil // the threshold is among the moments by now
	v := s.newVarianceSearch(t, upper)
	b, err := v.greatest(centre)
	r := robust.Range{Lower: unfinished, Upper: b, BestLogEvidence: b.LogEvidence}
	if empty, ok := errors.AsType[emptyError](err); ok {
		r.Conflict, err = empty.Conflict, nil
	}
	return r, err
}

// greatest finds the centre about which the greatest mean square is least. That bounds every
// variance and, if the class is convex, a mixture of two witnesses attains it. The search begins
// at the given centre, and leaves the last one there.
func (v *varianceSearch) greatest(centre *float64) (robust.Bound, error) {
	const roughest, mostRounds = 1e-3, 40
	convex := v.task.class.Independence == nil
	// No variance seems to pass seems, and none can pass limit.
	seems, limit := math.Inf(1), math.Inf(1)
	var members []member
	var centres []float64
	tolerance := max(v.finest(), roughest)
	for round := 0; round < mostRounds && !v.spent(); round++ {
		b, found, err := v.about(*centre, tolerance)
		if err != nil {
			return v.best, err
		}
		if b.Status == robust.Unbounded && math.IsInf(seems, 1) { // one finite mean square bounds them all
			return b, nil
		}
		if limit = min(limit, upper.limit(b)); b.Status == robust.Converged {
			seems = min(seems, b.Value*(1+tolerance))
		}
		if seems = min(seems, limit); math.IsNaN(found.mean) {
			break
		}
		members, centres = append(members, found), append(centres, *centre)
		next := widestMixture(members)
		if seems-v.best.Value <= v.allowed() || math.Sqrt(seems) <= 1e-13*math.Abs(*centre) {
			break
		}
		if seems-next.Value <= v.allowed()/2 {
			if convex && hasWitness(next.Bound) {
				v.offer(next)
			}
			*centre = next.mean
			break
		}
		before := tolerance
		gap := min(1, 1-next.Value/min(seems, b.Value*(1+tolerance)))
		tolerance = max(v.finest(), min(tolerance, gap*gap/16))
		if guess, ok := secant(centres, members); ok {
			next.mean = guess
		}
		if step := next.mean - *centre; tolerance == before && step*step <= 1e-4*v.allowed() {
			break
		}
		*centre = next.mean
	}
	closed := func() bool { return seems-v.best.Value <= v.allowed() || v.spent() }
	if !closed() && !math.IsNaN(v.best.LogEvidence) {
		if err := v.holdMean(*centre, closed); err != nil {
			return v.best, err
		}
	}
	settled := seems-v.best.Value <= 1e-4*v.best.Value || math.Sqrt(seems) <= 1e-13*math.Abs(*centre)
	return v.judged(upper, v.best, limit, v.allowed(), !v.spent() && (settled || !convex)), nil
}

// secant estimates the centre that is its own witness's mean. It reports false unless the last
// centre came much nearer to that than any before, as it does where witnesses move smoothly.
func secant(centres []float64, members []member) (centre float64, ok bool) {
	last := len(centres) - 1
	miss := func(i int) float64 { return members[i].mean - centres[i] }
	nearest := 0
	for i := range last {
		if math.Abs(miss(i)) < math.Abs(miss(nearest)) {
			nearest = i
		}
	}
	// The mean falls as the centre rises, so the answer lies between the two.
	share := (centres[last] - centres[nearest]) / (miss(nearest) - miss(last))
	return centres[last] + share*miss(last), math.Abs(miss(last)) < math.Abs(miss(nearest))/2 && 0 < share && share <= 1
}

// widestMixture returns the mixture of two members that has the greatest variance.
func widestMixture(members []member) member {
	var first, second member
	var share float64
	widest := math.Inf(-1)
	for i, a := range members {
		for _, b := range members[:i+1] {
			square, s := (a.mean-b.mean)*(a.mean-b.mean), 1.0
			if square > 0 {
				s = max(0, min(1, 0.5+(a.Value-b.Value)/(2*square)))
			}
			if variance := s*a.Value + (1-s)*b.Value + s*(1-s)*square; variance > widest {
				first, second, share, widest = a, b, s, variance
			}
		}
	}
	mixture := member{mixWitnesses(first.Bound, second.Bound, share), second.mean + share*(first.mean-second.mean)}
	mixture.Value = widest
	return mixture
}

// mixWitnesses returns the prior under whose posterior a's has the given share, and b's the rest.
// It has no witness unless both are made of atoms, and floating point can hold the weights.
func mixWitnesses(a, b robust.Bound, share float64) robust.Bound {
	odds := math.Log(share/(1-share)) + b.LogEvidence - a.LogEvidence
	weights, mixed := [2]float64{1 / (1 + math.Exp(-odds)), 1 / (1 + math.Exp(odds))}, unfinished
	if atomsOf(a) == nil || atomsOf(b) == nil || !(min(weights[0], weights[1]) > 1e-200) {
		return mixed
	}
	mixed.LogEvidence = a.LogEvidence + math.Log(weights[0]/share)
	for i, part := range [2]robust.Bound{a, b} {
		for _, atom := range atomsOf(part) {
			mixed.Witness = append(mixed.Witness, robust.Atom{Weight: weights[i] * atom.Weight, At: atom.At})
		}
	}
	slices.SortStableFunc(mixed.Witness, func(a, b robust.Atom) int { return slices.Compare(a.At, b.At) })
	if mixed.Witness = mergeTwins(mixed.Witness); a.Description != nil {
		mixed.Witness, mixed.Description = nil, &robust.Description{Text: a.Description.Text, Base: a.Description.Base, Atoms: mixed.Witness}
	}
	return mixed
}

// mergeTwins joins neighbouring atoms that are at one point.
func mergeTwins(atoms []robust.Atom) (merged []robust.Atom) {
	for _, a := range atoms {
		if last := len(merged) - 1; last >= 0 && slices.Compare(merged[last].At, a.At) == 0 {
			merged[last].Weight += a.Weight
		} else {
			merged = append(merged, a)
		}
	}
	return merged
}

// holdMean seeks witnesses where mixing cannot give them: among the priors whose posterior mean
// is the centre and, if the class is not convex, among those with other means.
func (v *varianceSearch) holdMean(centre float64, closed func() bool) error {
	g := v.question.Graph
	// negated returns minus the greatest variance of a posterior with this mean.
	negated := func(mean float64) (float64, error) {
		logUnit := v.best.LogEvidence
		b, _, err := v.about(mean, v.finest(), derived{
			constraints.Moment{F: g.Mul(g.Sub(v.f.Node, g.Const(mean)), v.scaledLikelihood(logUnit))},
			"(f - mean_#)*likelihood/exp(log_unit_#)", map[string]float64{"mean": mean, "log_unit": logUnit},
		})
		if errors.As(err, new(emptyError)) || errors.Is(err, robust.ErrNoEvidence) || isThin(err) {
			return math.Inf(1), nil
		}
		return -upper.reach(b), err
	}
	if v.question.family(v.task.class) != densities { // whose every witness is an integral
		v.task.budget = witnessBudget
	}
	if v.task.rough = true; v.task.threshold != nil {
		inner := *v.task.threshold
		inner.necessary, v.task.threshold = inner.sufficient, &inner
	}
	if _, err := negated(centre); err != nil || closed() || v.task.class.Independence == nil {
		return err
	}
	means, _, err := v.means(v.finest())
	if err != nil || means.IsEmpty() {
		return err
	}
	return goldenSection(means, v.tolerance, closed, negated)
}
