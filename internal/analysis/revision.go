package analysis

import (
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
