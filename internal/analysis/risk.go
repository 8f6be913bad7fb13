package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/risk"
	"github.com/bip/bip/pkg/study"
)

const (
	riskName          = "risk"
	defaultReplicates = 1000
)

var riskAnalysis = analysis{
	name:  riskName,
	asked: func(s *study.Study) bool { return s.Risk.Listed },
	check: func(in *instance) error {
		_, _, err := riskOptions(in, 1)
		return err
	},
	summary: func(s *study.Study) string {
		return "The error of each estimator, over the data that " + truthText(s) + " could give."
	},
	follow:     followRisk,
	newFinding: func() finding { return new(riskFinding) },
	fields:     riskFields,
}

func truthText(s *study.Study) string {
	switch len(s.Risk.Truth) {
	case 0:
		return "the prior"
	case len(s.Unknowns):
		return "the truth"
	}
	return "the truth and the prior"
}

func riskOptions(in *instance, size int) (*model.Joint, risk.Options, error) {
	j, err := in.joint()
	if err != nil {
		return nil, risk.Options{}, err
	}
	options, err := risk.OptionsOf(j)
	options.Size = size
	return j, options, err
}

func followRisk(s *study.Study, shared blobs) sequel {
	needed := jointStudy(s)
	needed.Risk = study.Risk{Truth: s.Risk.Truth, Level: s.Risk.Level}
	t := shared.operations(needed)
	return func(l *ledger) (finding, error) {
		found := &riskFinding{}
		for _, size := range slices.Concat([]int{1}, s.Risk.Sizes) {
			at, err := askRisk(l, t, s, size)
			if err != nil {
				return nil, err
			}
			found.Sizes = append(found.Sizes, at)
		}
		return found, nil
	}
}

func askRisk(l *ledger, t *template, s *study.Study, size int) (found sizeRisk, err error) {
	exact := exactRiskOperation.ask(l, t, size)
	if found.Risks, err = exact.value(); found.Risks != nil || err != nil || !exact.done {
		return found, err
	}
	tallies := make([]risk.Tally, len(risk.Estimators(s)))
	for _, block := range replicateBlocks(size, cmp.Or(s.Risk.Replicates, defaultReplicates)) {
		more, err := replicateOperation.ask(l, t, block).value()
		if err != nil {
			return found, err
		}
		mergeTallies(tallies, more)
	}
	if found.Replicates = tallies[0].Count + tallies[0].Failed; found.Replicates > 0 {
		for _, tally := range tallies {
			found.Risks = append(found.Risks, tally.Risk())
		}
	}
	return found, nil
}

func mergeTallies(tallies, later []risk.Tally) {
	for i, tally := range later {
		tallies[i].Merge(tally)
	}
}

var exactRiskOperation = newStep("risk.exact", func(ctx context.Context, w *workspace, size int) ([]risk.Risk, error) {
	j, options, err := riskOptions(w.instance, size)
	if err != nil {
		return nil, err
	}
	return risk.Exact(ctx, j, options)
})

// replicates is a run of them, from First up to End.
type replicates struct {
	Size  int `cbor:"1,keyasint"`
	First int `cbor:"2,keyasint"`
	End   int `cbor:"3,keyasint"`
}

// replicateBlocks cuts at the same places whatever the count, so that more replicates
// reuse the earlier ones. Blocks grow with their distance from the start, to stay few.
func replicateBlocks(size, count int) (blocks []replicates) {
	for first := 0; first < count; {
		length := 10 * int(math.Pow10(max(int(math.Log10(float64(first+1)))-2, 0)))
		blocks = append(blocks, replicates{size, first, min(first+length, count)})
		first += length
	}
	return blocks
}

var replicateOperation = newOperation("risk.replicates", func(w *workspace, block replicates) (stepper[[]risk.Tally], error) {
	j, options, err := riskOptions(w.instance, block.Size)
	if err != nil {
		return nil, err
	}
	run := &replicateRun{block: block, state: replicateState{Tallies: make([]risk.Tally, len(risk.Estimators(j.Study)))}}
	run.simulation, err = risk.NewSimulation(j, options)
	return run, err
})

// replicateRun implements [stepper], with a replicate at each step.
type replicateRun struct {
	simulation *risk.Simulation
	block      replicates
	state      replicateState
}

type replicateState struct {
	Done        int
	Evaluations int64
	Tallies     []risk.Tally
}

func (r *replicateRun) Step(ctx context.Context) (bool, error) {
	r.simulation.Evaluations = r.state.Evaluations
	tallies, err := r.simulation.Replicate(ctx, r.block.First+r.state.Done)
	if err != nil {
		return false, err
	}
	mergeTallies(r.state.Tallies, tallies)
	r.state.Done, r.state.Evaluations = r.state.Done+1, r.simulation.Evaluations
	return r.block.First+r.state.Done == r.block.End, nil
}

func (r *replicateRun) Result() ([]risk.Tally, bool)      { return r.state.Tallies, r.state.Done > 0 }
func (r *replicateRun) MarshalBinary() ([]byte, error)    { return encode(r.state), nil }
func (r *replicateRun) UnmarshalBinary(data []byte) error { return decode(data, &r.state) }
func (r *replicateRun) Evaluations() int64                { return r.state.Evaluations }

func (r *replicateRun) Progress() float64 {
	return float64(r.state.Done) / float64(r.block.End-r.block.First)
}
