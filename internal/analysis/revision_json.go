package analysis

import (
	"io"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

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
