package analysis

import (
	"context"
	"iter"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// Revision is one revision of a stored study, with a way to read its results.
type Revision struct {
	Status job.Status
	Study  *study.Study
	// Answers yields the answers that there are, in the order of their points.
	Answers iter.Seq2[job.Answer, error]
	// Bulk reads a part of an answer that is stored by itself.
	Bulk job.BlobReader

	lists blobs
}

// A Source is a store, or the way to its owner.
type Source interface {
	Spec(ctx context.Context, ref string, revision int) ([]byte, error)
	Outline(ctx context.Context, ref string, revision int) ([]byte, error)
	Input(ctx context.Context, hash job.Hash) ([]byte, error)
	Answers(ctx context.Context, ref string, revision int) iter.Seq2[job.Answer, error]
	Bulk(ctx context.Context, hash job.Hash) ([]byte, error)
}

// Load reads the study of a revision. Its answers are read as they are asked for.
func Load(ctx context.Context, source Source, status job.Status) (Revision, error) {
	return load(ctx, source, status, source.Spec)
}

// LoadOutline is [Load] for a caller that does not need the long lists of numbers in a study.
func LoadOutline(ctx context.Context, source Source, status job.Status) (Revision, error) {
	return load(ctx, source, status, source.Outline)
}

func load(ctx context.Context, source Source, status job.Status, read func(context.Context, string, int) ([]byte, error)) (Revision, error) {
	spec, err := read(ctx, status.ID, status.Revision)
	if err != nil {
		return Revision{}, err
	}
	lists := blobs{}
	s, err := lists.readSpec(spec, func(hash job.Hash) ([]byte, error) { return source.Input(ctx, hash) })
	return Revision{
		Status: status, Study: s, lists: lists, Answers: source.Answers(ctx, status.ID, status.Revision),
		Bulk: func(hash job.Hash) ([]byte, error) { return source.Bulk(ctx, hash) },
	}, err
}

// Answered yields the points that have an answer or a best result so far. It
// ends at the first error.
func (r Revision) Answered() iter.Seq2[*Point, error] {
	return func(yield func(*Point, error) bool) {
		asked := analysesOf(r.Study)
		for answer, err := range r.Answers {
			var point *Point
			if err == nil {
				point, err = readAnswer(r.Study, answer)
			}
			if err == nil {
				if point.asked = asked; point.Partial {
					point.State = r.unfinished(job.Running)
				}
			}
			if !yield(point, err) || err != nil {
				return
			}
		}
	}
}

// Points is like [Revision.Answered], but also yields the points that have nothing yet.
func (r Revision) Points() iter.Seq2[*Point, error] {
	return func(yield func(*Point, error) bool) {
		next, asked := 0, analysesOf(r.Study)
		fillTo := func(end int) bool {
			for ; next < end; next++ {
				if !yield(&Point{Index: next, State: r.unfinished(job.Queued), study: r.Study, asked: asked}, nil) {
					return false
				}
			}
			next++
			return true
		}
		for point, err := range r.Answered() {
			if err != nil {
				yield(nil, err)
				return
			}
			if !fillTo(point.Index) || !yield(point, nil) {
				return
			}
		}
		fillTo(r.Study.Sweep.Count())
	}
}

// Point returns one point, counted from 0.
func (r Revision) Point(index int) (*Point, error) {
	count := r.Study.Sweep.Count()
	if index >= 0 && index < count {
		for point, err := range r.Points() {
			if err != nil || point.Index == index {
				return point, err
			}
		}
	}
	return nil, job.Invalidf("%s has no point %d; give a number from 0 to %d", r.Status.Name, index, count-1)
}

// unfinished returns the state of a point without an answer: that of its
// revision if that stands still, or else the given one.
func (r Revision) unfinished(state job.State) job.State {
	switch r.Status.State {
	case job.Paused, job.Cancelled:
		return r.Status.State
	case job.Failed: // it was given up, through no fault of this point
		return job.Cancelled
	}
	return state
}
