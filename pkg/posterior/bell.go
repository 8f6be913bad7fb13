package posterior

import (
	"context"
	"math"
	"slices"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// mayBeBell reports whether the lattice rule is worth a try. Few rows seldom make a bell, and cost little anyhow.
func mayBeBell(j *model.Joint) bool {
	const leastRows = 20
	unscaled := slices.ContainsFunc(j.Blocks, func(b model.Block) bool { return !b.Prior.Normalised })
	return j.Dim <= mostIntegrated && sizeOf(j)-j.Dim >= leastRows && !j.Altered && len(j.Externals)+len(j.Supports) == 0 &&
		!hasPointMasses(j) && integersOf(j) == nil && (!unscaled || !hasEvidence(j))
}

// findBell tries the lattice rule about the top of one climb, and then about any higher one that a full search finds.
func (in *integrator) findBell(ctx context.Context) error {
	if !mayBeBell(in.Joint) {
		return nil
	}
	j := in.Joint.Condensed()
	heap, evaluator := quadrature.Heap{LogDensity: j.LogPosterior.Node()}, j.Evaluator()
	defer func() { in.evaluations += int64(evaluator.Evaluations) }()
	if !j.LogConcave() {
		heap.Audited = j.Uncancelled().Node()
	}
	lows, highs := j.Ranges()
	for i := range j.Dim {
		heap.Ranges = append(heap.Ranges, interval.Interval{Lo: lows[i], Hi: highs[i]})
	}
	const rise = 1e-3
	tried := math.Inf(-1)
	for _, starts := range [2]int{1, 0} {
		top, err := fit.Solve(ctx, j, fit.Options{Method: fit.MAP, Starts: starts, Brief: true, Evaluator: evaluator})
		if err != nil { // The adaptive rule names any fault.
			continue
		}
		if height := evaluator.LogPosterior(top.Estimate, nil); height > tried+rise {
			bell, evaluations, err := quadrature.FindBell(ctx, heap, top.Estimate)
			if in.bell, in.evaluations, tried = bell, in.evaluations+evaluations, height; bell != nil || err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// describeBell adds one scalar of a bell to the summary.
func (in *integrator) describeBell(scalar int) {
	spread := in.bell.Marginals[scalar]
	m := &marginal{share: 1, spread: spread, nodes: spread.Nodes()}
	mean, variance := m.moments()
	in.mass = spread.Mass
	in.add(scalar, m, mean, variance)
}
