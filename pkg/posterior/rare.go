package posterior

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/smc"
	"github.com/bip/bip/pkg/study"
)

// isRare reports whether too few draws met an event to give its probability within a quarter of itself.
func isRare(statistic model.Statistic, q summary.Quantity) bool {
	return statistic.Event && statistic.Kind == model.Mean && !q.Vector && q.Error != nil && q.Value[0] < 4*q.Error[0]
}

// eventOf compiles the event of a quantity P[event] as a constraint, for its margins. It returns nil if it has none.
func eventOf(j *model.Joint, statistic model.Statistic) *sample.Rare {
	_, text, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(statistic.Text), "]"), "[")
	bare := *j.Study
	bare.Quantities, bare.NextExperiment = nil, study.NextExperiment{}
	bare.Constraints = []study.Constraint{{Entry: study.Entry{Name: statistic.Name, Text: text}}}
	parsed, err := model.Parse(&bare)
	if err != nil {
		return nil
	}
	other, err := parsed.Joint(j.Swept)
	if err != nil || len(other.Supports) != 1 || len(other.Supports[0].Margins) == 0 || equalityOf(other) != nil {
		return nil
	}
	return &sample.Rare{Event: other.Supports[0], Evaluator: other.Evaluator()}
}

// refine finds the probability of a rare event by particles that start from the draws. Where that
// would cost too much, or they disagree, the estimate from the draws stands, with its error.
func (j *job) refine(ctx context.Context, statistic model.Statistic, q *summary.Quantity, draw func(*rand.Rand, []float64) error) error {
	const blocks, least, mostDoubt, mostWork = 8, 1e-15, 0.5, 2e8
	size := sizeOf(j.Joint)
	if !isRare(statistic, *q) || (&choice{Dim: j.Joint.Dim, Size: size, External: len(j.Joint.Externals) > 0}).costly() {
		return nil
	}
	event := eventOf(j.Joint, statistic)
	if event == nil {
		return nil
	}
	space, err := j.space(sample.NUTS)
	if err != nil {
		return err
	}
	defer func() { j.evaluations += space.Evaluations() }()
	event.Draw, event.Least, event.Budget = draw, math.Log(least), mostWork/int64(size+200)
	logs := make([]float64, blocks)
	for block := range logs {
		var reached bool
		if logs[block], reached, err = space.LogProbability(ctx, event, j.Task.Seed, block); err != nil {
			return err
		}
		if !reached && block == 0 {
			if bound := math.Exp(logs[0]); q.Value[0] == 0 && bound < q.Error[0] {
				q.Error[0], q.Reason = bound, "it is so small that only its error, which is about a bound on it, was found"
			}
			return nil
		}
		event.Least, event.Budget = math.Inf(-1), max(event.Budget, 4*space.Evaluations()/int64(block+1))
		if !reached {
			return nil
		}
	}
	if log, doubt := smc.Evidence(logs); doubt < mostDoubt {
		// Moves that are fitted to few ancestors add a bias at each level, which the blocks share.
		const biasPerFold = 0.01
		q.Value[0], q.Error[0], q.Reason = math.Exp(log), math.Exp(log)*math.Hypot(doubt, biasPerFold*log), ""
	}
	return nil
}
