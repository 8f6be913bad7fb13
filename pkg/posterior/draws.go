package posterior

import (
	"cmp"
	"context"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/posterior/summary"
)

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
	// mark is where the run goes back to if a move is cut short.
	mark *mark
}

// mark is a recent state of a run. Saving the walker costs too much to do before every move.
type mark struct {
	stretch stretch
	// age counts the moves and the evaluations since.
	age int64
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
	err = r.advance(ctx)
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

// advance makes a few moves. If one is cut short, the run goes back to its mark. That repeats no
// call of a simulator, whose results are saved.
func (r *drawRun) advance(ctx context.Context) (err error) {
	work := max(400_000/int64(sizeOf(r.Joint)+50), 1)
	oldest := max(8*work, 256)
	if len(r.Joint.Externals) > 0 {
		work, oldest = 1, 64
	}
	if r.mark == nil || r.mark.age >= oldest {
		r.mark = &mark{stretch: r.stretch}
		s := &r.mark.stretch
		s.Tally.Mean, s.Tally.Squares = slices.Clone(s.Tally.Mean), slices.Clone(s.Tally.Squares)
		if s.State, err = r.walker.MarshalBinary(); err != nil {
			return err
		}
	}
	var spent int64
	for first, moves := r.walker.Evaluations(), int64(1); spent < work && r.stretch.Tally.Draws < r.end; moves++ {
		if err := r.move(ctx); err != nil {
			r.stretch, r.mark = r.mark.stretch, nil
			return cmp.Or(r.walker.UnmarshalBinary(r.stretch.State), err)
		}
		spent = moves + r.walker.Evaluations() - first
	}
	r.mark.age += spent
	return nil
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
	r.stretch, r.mark = stretch{}, nil
	if err := decoder.Unmarshal(data, &r.stretch); err != nil {
		return err
	}
	return r.walker.UnmarshalBinary(r.stretch.State)
}
