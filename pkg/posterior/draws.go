package posterior

import (
	"cmp"
	"context"
	"encoding"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
)

type resumable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// walker makes the draws of one chain. Its methods are as those of [sample.Chain].
type walker interface {
	resumable
	Step(ctx context.Context) (drawn bool, err error)
	X() []float64
	LogDensity() float64
	Warmup() int
	Stats() sample.Stats
	Evaluations() int64
}

func newWalker(w *Workspace, t Task) (walker, error) {
	sampler, err := w.sampler(sample.Method(t.Method))
	if err != nil {
		return nil, err
	}
	if t.Method == string(sample.SMC) {
		return &blockWalker{Block: sampler.Block(t.Seed, t.Chain, t.Segment.End)}, nil
	}
	found, err := w.atlas()
	if err != nil {
		return nil, err
	}
	options := sample.Options{Seed: t.Seed, Index: t.Chain, Acceptance: t.Acceptance, Brief: t.Brief}
	if len(found.Hills) == 0 {
		return sampler.Chain(options), nil
	}
	space, err := w.space(found.Method)
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(t.Seed, startStream+uint64(t.Chain)))
	if !t.Jump {
		options.Start = found.start(t.Chain%len(found.Hills), space, rng, w.Joint.Dim)
		return sampler.Chain(options), space.Err()
	}
	const manyHills = 8
	chains := make([]*sample.Chain, len(found.Hills))
	for i := range chains {
		options.Index, options.Brief, options.Reversible = t.Chain*len(chains)+i, t.Brief || len(chains) > manyHills, true
		options.Start = found.start(i, space, rng, w.Joint.Dim)
		chains[i] = sampler.Chain(options)
	}
	return newJumper(w.Joint, found, space, chains, t.Seed, t.Chain), space.Err()
}

// start returns a point of the study's unknowns on a hill. Unless that is rough, it is scattered about the top, but not far down.
func (a *atlas) start(hill int, space *sample.Space, rng *rand.Rand, dim int) []float64 {
	h := &a.Hills[hill]
	z, x := slices.Clone(h.Centre), make([]float64, dim)
	if !a.Rough {
		h.draw(rng, z)
		for range 64 { // enough halvings to end at the centre
			if space.LogDensity(z, nil) > h.height()-float64(len(z))-5 {
				break
			}
			for i, centre := range h.Centre {
				z[i] = centre + (z[i]-centre)/2
			}
		}
	}
	space.ToX(x, z)
	return x
}

// blockWalker implements [walker]. It tempers a block of particles, and then gives them one by one.
type blockWalker struct {
	*sample.Block
	// given is 0 until the tempering has ended, and then 1 more than the particles given.
	given uint64
}

func (b *blockWalker) Step(ctx context.Context) (bool, error) {
	if b.given > 0 {
		b.given++
		return true, nil
	}
	done, err := b.Block.Step(ctx)
	if done {
		b.given = 1
	}
	return false, err
}

func (b *blockWalker) X() []float64 {
	x, _ := b.Draw(int(b.given) - 2)
	return x
}

func (b *blockWalker) LogDensity() float64 {
	_, logDensity := b.Draw(int(b.given) - 2)
	return logDensity
}

func (*blockWalker) Warmup() int         { return 0 }
func (*blockWalker) Stats() sample.Stats { return sample.Stats{Acceptance: math.NaN()} }

func (b *blockWalker) MarshalBinary() ([]byte, error) {
	data, err := b.Block.MarshalBinary()
	return binary.LittleEndian.AppendUint64(data, b.given), err
}

func (b *blockWalker) UnmarshalBinary(data []byte) error {
	cut := len(data) - 8
	b.given = binary.LittleEndian.Uint64(data[cut:])
	return b.Block.UnmarshalBinary(data[:cut])
}

// drawRun implements [Run] for one segment of a chain, or one block of particles.
type drawRun struct {
	*Workspace
	walker  walker
	end     int
	stretch stretch
	// warmed counts the steps of warm-up since the run began or was resumed.
	warmed int
	// inherited counts the evaluations of the earlier segments.
	inherited int64
	kept      *Ref
}

func beginDraws(w *Workspace, t Task) (Run, error) {
	walker, err := newWalker(w, t)
	if err != nil {
		return nil, err
	}
	r := &drawRun{Workspace: w, walker: walker, end: t.Segment.End}
	s := &r.stretch
	if len(w.Inputs) == 1 {
		s.Tally.Mean, s.Tally.Squares = make([]float64, w.Joint.Dim), make([]float64, w.Joint.Dim)
	} else if err := r.UnmarshalBinary(w.Inputs[1]); err != nil {
		return nil, err
	}
	s.From, s.Stride, r.inherited = s.Tally.Draws, t.Segment.Stride, s.Tally.Evaluations
	s.Draws = summary.Chain{Values: make([]float64, 0, (r.end/s.Stride-s.From/s.Stride)*w.Joint.Dim)}
	return r, nil
}

func (r *drawRun) Step(ctx context.Context) (done bool, err error) {
	if size := sizeOf(r.Joint); size > 20_000 || len(r.Joint.Externals) > 0 {
		err = r.moveOnce(ctx)
	} else {
		err = r.moveOften(context.WithoutCancel(ctx), 400_000/int64(size+50))
	}
	s := &r.stretch
	if err != nil || s.Tally.Draws < r.end {
		return false, err
	}
	if block, ok := r.walker.(*blockWalker); ok {
		s.State, s.Tally.LogEvidence = nil, block.LogEvidence()
	} else if s.State, err = r.walker.MarshalBinary(); err != nil {
		return false, err
	}
	r.count()
	r.kept, err = r.keep(s)
	return err == nil, err
}

// moveOnce makes one move that may be long. If that is cut short, the walker goes back to where it was.
func (r *drawRun) moveOnce(ctx context.Context) error {
	before, err := r.walker.MarshalBinary()
	if err != nil {
		return err
	}
	if err = r.move(ctx); err != nil {
		return cmp.Or(r.walker.UnmarshalBinary(before), err)
	}
	return nil
}

// moveOften makes quick moves, until they have cost about so many evaluations.
func (r *drawRun) moveOften(ctx context.Context, evaluations int64) (err error) {
	limit := r.walker.Evaluations() + evaluations
	for moves := int64(0); err == nil && r.stretch.Tally.Draws < r.end && moves+r.walker.Evaluations() < limit; moves++ {
		err = r.move(ctx)
	}
	return err
}

// move steps the walker, and adds any draw to the stretch.
func (r *drawRun) move(ctx context.Context) error {
	drawn, err := r.walker.Step(ctx)
	if !drawn || err != nil {
		r.warmed++
		return err
	}
	s, x := &r.stretch, r.walker.X()
	if (s.Tally.Draws+1)%s.Stride == 0 {
		logDensity := r.walker.LogDensity()
		if err := ctx.Err(); err != nil { // That may have called a simulator.
			return err
		}
		if divergences := r.walker.Stats().Divergences; divergences > s.Marked {
			s.Draws.Divergent, s.Marked = append(s.Draws.Divergent, len(s.Draws.LogDensity)), divergences
		}
		s.Draws.Values, s.Draws.LogDensity = append(s.Draws.Values, x...), append(s.Draws.LogDensity, logDensity)
	}
	s.Tally.add(x)
	return nil
}

// count brings the walker's own counts into the tally.
func (r *drawRun) count() {
	t, stats := &r.stretch.Tally, r.walker.Stats()
	t.Divergences, t.Saturated, t.Accepted, t.Evaluations = stats.Divergences, stats.Saturated, stats.Acceptance*float64(t.Draws), r.walker.Evaluations()
}

func (r *drawRun) Result() (Outcome, bool) {
	// The plan reads every outcome again at each stage, so a large field sends no moments.
	const mostSketched = 4096
	r.count()
	t := r.stretch.Tally
	if len(t.Mean) > mostSketched {
		t.Mean, t.Squares = nil, nil
	}
	return Outcome{Kept: r.kept, Tally: &t}, t.Draws > 0
}

func (r *drawRun) Progress() float64 {
	if block, ok := r.walker.(*blockWalker); ok {
		return block.Progress()
	}
	s, warmup := &r.stretch, 0
	if s.From == 0 {
		warmup = r.walker.Warmup()
	}
	done := min(r.warmed, warmup)
	if s.Tally.Draws > 0 {
		done = warmup + s.Tally.Draws - s.From
	}
	return float64(done) / float64(warmup+r.end-s.From)
}

func (r *drawRun) Evaluations() int64 { return r.walker.Evaluations() - r.inherited }

func (r *drawRun) MarshalBinary() (_ []byte, err error) {
	s := r.stretch
	if s.State, err = r.walker.MarshalBinary(); err != nil {
		return nil, err
	}
	return cbor.Marshal(s)
}

func (r *drawRun) UnmarshalBinary(data []byte) error {
	r.stretch = stretch{}
	if err := decoder.Unmarshal(data, &r.stretch); err != nil {
		return err
	}
	return r.walker.UnmarshalBinary(r.stretch.State)
}
