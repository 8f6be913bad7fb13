package posterior

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
)

// The posterior of a linear Gaussian study is solved once. If draws are needed, they come in blocks
// that run side by side, each of which keeps its sums. Only the first draws are kept themselves.

// Work is counted as in package gaussian.
const (
	batchWork, blockWork, defaultWork = 1e9, 2e8, 1e12
	// linearValues limits the numbers in the draws that are kept.
	linearValues = 1 << 22
)

// linearPlan is what the director must know of a solved study to ask for draws.
type linearPlan struct {
	// Block is the least number of draws that is worth a task, and Draws the default number in all.
	Block int `cbor:"1,keyasint"`
	Draws int `cbor:"2,keyasint"`
}

// linearModel returns the model of a study that a method would solve as linear and Gaussian, or nil.
// The error says why, if the method has no other way.
func linearModel(j *model.Joint, method string) (*linear.Model, error) {
	if !slices.Contains([]string{Auto, Exact, Cholesky, RTO}, method) {
		return nil, nil
	}
	m, err := linear.Recognise(j)
	if method == Auto || method == RTO {
		err = nil
	}
	return m, err
}

func (d *director) linear() error {
	task := Task{Kind: solvingLinear, Method: d.method(), Level: d.level(), Sampled: d.Sampled || d.Draws > 0}
	task.Few = task.Method == RTO && d.Draws > 0 && d.Draws < 100
	outcomes, ok, err := d.ask(task)
	if !ok {
		return err
	}
	plan := outcomes[0].Plan
	if d.Summary = outcomes[0].Summary; plan == nil {
		return nil
	}
	draws := cmp.Or(d.Draws, plan.Draws)
	var blocks []Task
	d.Schedule = nil
	for first := 0; first < draws; first = d.Schedule[len(d.Schedule)-1].End {
		// Blocks grow, so that their sums stay few. They end where they did before, so that those are reused.
		next := Segment{End: min(first+max(plan.Block, first/16), draws), Stride: 1}
		if i := len(d.Schedule); i < len(d.earlier.Schedule) && d.earlier.Plan != nil && *d.earlier.Plan == *plan {
			next.End = min(d.earlier.Schedule[i].End, draws)
		}
		d.Schedule = append(d.Schedule, next)
		blocks = append(blocks, Task{Kind: drawingLinear, Method: task.Method, Few: task.Few, Seed: d.Seed, First: first, Segment: next})
	}
	d.Plan = plan
	if outcomes, ok, err = d.ask(blocks...); !ok {
		return err
	}
	task.Seed = d.Seed
	var record Record
	for _, block := range outcomes {
		if task.Inputs = append(task.Inputs, *block.Sums); block.Kept != nil {
			record.Blocks = append(record.Blocks, *block.Kept)
		}
	}
	if outcomes, ok, err = d.ask(task); ok {
		d.Summary, d.Record = outcomes[0].Summary, record
	}
	return err
}

func joinBlocks(blocks []Ref, read func(Ref) ([]byte, error)) (*summary.Detail, error) {
	var all []byte
	for _, ref := range blocks {
		data, err := read(ref)
		if err != nil {
			return nil, err
		}
		all = append(all, data...)
	}
	detail := &summary.Detail{Stride: 1, Chains: make([]summary.Chain, 1)}
	return detail, detail.Chains[0].Values.UnmarshalBinary(all)
}

func keptLinear(dim int) int { return min(max(linearValues/dim, 1), mostKept) }

// solved returns the posterior, whose factorisation the tasks on a worker share.
func (w *Workspace) solved(ctx context.Context, t Task) (*linear.Posterior, error) {
	type key struct {
		method string
		few    bool
	}
	return share(w, key{t.Method, t.Few}, func() (*linear.Posterior, error) {
		m, err := linear.Recognise(w.Joint)
		if err != nil {
			return nil, err
		}
		m.FewDraws = t.Few
		return m.Solve(ctx, t.Method)
	})
}

// solveLinear gives the summary, from the sums in its inputs. If it has none and needs some, it gives a plan.
func (j *job) solveLinear(ctx context.Context) (Outcome, error) {
	p, err := j.solved(ctx, j.Task)
	if err != nil {
		return Outcome{}, err
	}
	if len(j.Inputs) == 0 {
		if j.evaluations = 1; !p.NeedsDraws() && !j.Task.Sampled {
			return Outcome{Summary: p.Summary(j.Task.Level, nil)}, nil
		}
		return Outcome{Plan: &linearPlan{Block: max(int(blockWork/p.Work), 8), Draws: min(max(int(defaultWork/p.Work)/100, 1), 100) * 100}}, nil
	}
	var all linear.Tally
	for _, data := range j.Inputs {
		var next linear.Tally
		if err := decoder.Unmarshal(data, &next); err != nil {
			return Outcome{}, err
		}
		all.Merge(&next)
	}
	s := p.Summary(j.Task.Level, &all)
	s.Sampling.Kept = min(all.Draws, keptLinear(j.Joint.Dim))
	draw := func(rng *rand.Rand, x []float64) error { return p.Sample(ctx, x, rng) }
	for i, statistic := range j.Joint.Quantities {
		if all.Quantities[i].Powers == nil { // It is exact.
			continue
		}
		if err := j.refine(ctx, statistic, &s.Quantities[i], draw); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{Summary: s}, nil
}

// linearDraws implements [Run] for one block of draws.
type linearDraws struct {
	*Workspace
	task      Task
	evaluator *model.Evaluator
	batch     []float64
	state     struct {
		Tally linear.Tally `cbor:"1,keyasint"`
		Kept  []byte       `cbor:"2,keyasint,omitempty"`
	}
	outcome Outcome
}

func (r *linearDraws) length() int { return r.task.Segment.End - r.task.First }

func (r *linearDraws) Step(ctx context.Context) (done bool, err error) {
	const batchValues, leastBatch = 1 << 15, 64
	p, err := r.solved(ctx, r.task)
	if err != nil {
		return false, err
	}
	t, dim := &r.state.Tally, r.Joint.Dim
	if t.First = r.task.First; r.evaluator == nil {
		r.evaluator = r.Joint.Evaluator()
	}
	// A batch stays in the cache if it can, but a large factor is read once for many draws.
	size := dim * min(max(batchValues/dim, leastBatch), max(int(batchWork/p.Work), 1), r.length()-t.Draws)
	first, kept := t.First+t.Draws, r.state.Kept
	room := max(min(keptLinear(dim), r.task.Segment.End)-first, 0) * dim
	if cap(kept) < len(kept)+8*room {
		kept = append(numeric.Bytes(make([]float64, len(kept)/8+room))[:0], kept...)
	}
	batch := numeric.Floats(kept[len(kept):][:8*min(size, room)]) // Draws that are kept are made in place.
	if size > room {
		r.batch = slices.Grow(r.batch[:0], size)[:size]
		batch = r.batch
	}
	if err := p.Sample(ctx, batch, streamOf(r.task.Seed, first)); err != nil {
		return false, err
	}
	p.Count(t, r.evaluator, batch)
	if r.state.Kept = kept[:len(kept)+8*min(size, room)]; size > room {
		copy(r.state.Kept[len(kept):], numeric.Bytes(batch))
	}
	if t.Draws < r.length() {
		return false, nil
	}
	if len(r.state.Kept) > 0 {
		r.outcome.Kept = new(r.Keep(r.state.Kept))
	}
	r.outcome.Sums, err = r.keep(t)
	return err == nil, err
}

// streamOf returns the random numbers of the batch that starts at a draw.
func streamOf(seed uint64, first int) *rand.Rand {
	scramble := rand.NewPCG(seed, uint64(first))
	return rand.New(rand.NewPCG(scramble.Uint64(), scramble.Uint64()))
}

func (r *linearDraws) Result() (Outcome, bool) { return r.outcome, false }
func (r *linearDraws) Progress() float64       { return float64(r.state.Tally.Draws) / float64(r.length()) }
func (r *linearDraws) Evaluations() int64      { return int64(r.state.Tally.Draws) }

func (r *linearDraws) MarshalBinary() ([]byte, error)    { return cbor.Marshal(r.state) }
func (r *linearDraws) UnmarshalBinary(data []byte) error { return decoder.Unmarshal(data, &r.state) }
