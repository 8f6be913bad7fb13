package analysis

import (
	"context"
	"io"
	"iter"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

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

// WriteJSON writes the whole result as one object.
func (r Revision) WriteJSON(out io.Writer) error {
	if len(r.Study.Sweep) > 0 {
		return render.JSON(out, append(resultHead(r.Status), render.Member{Key: "sweep", Value: r.sweepStream()}))
	}
	point, err := r.Point(0)
	if err != nil {
		return err
	}
	return render.JSON(out, append(resultHead(r.Status), point.Members()...))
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

func resultHead(status job.Status) render.Object {
	head := render.Object{
		{Key: "id", Value: status.ID},
		{Key: "name", Value: status.Name},
		{Key: "revision", Value: status.Revision},
		{Key: "state", Value: string(status.State)},
		{Key: "partial", Value: !status.Finished()},
		{Key: "progress", Value: status.Progress},
		{Key: "work", Value: status.Work},
	}
	if status.Failure != nil {
		head = append(head, render.Member{Key: "error", Value: status.Failure.Cause})
	}
	return head
}

func (r Revision) sweepStream() render.Stream {
	return func(add func(any) error) error {
		for point, err := range r.Points() {
			if err == nil {
				err = add(point.Object())
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}
