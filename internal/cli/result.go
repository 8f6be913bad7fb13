package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

func (a *app) resultCommand() *cobra.Command {
	var revision revisionFlag
	var point int
	command := &cobra.Command{
		Use:     "result ID",
		Short:   "Print a study's result, or its best so far",
		Example: "  bipctl result o-rings --revision 1 --json",
		Args:    takes(1, 1),
	}
	command.RunE = a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
		status, err := c.Status(ctx, args[0], int(revision))
		if err != nil {
			return err
		}
		if command.Flags().Changed("point") {
			return a.printPoint(ctx, c, status, point)
		}
		if err := a.printResult(ctx, c, status); err != nil || !finished(status) && status.State != job.Failed {
			return err
		}
		return verdict(status)
	})
	revision.declare(command.Flags())
	command.Flags().IntVar(&point, "point", 0, "print point `N` of a sweep in full, counting from 0")
	return command
}

// finished reports whether the revision's work has run to its end, well or badly.
func finished(status job.Status) bool {
	return status.State.Answered() || status.State == job.Failed && status.Progress.Done == status.Progress.Total
}

func loadRevision(ctx context.Context, c *client.Client, status job.Status) (analysis.Revision, error) {
	return readRevision(ctx, c, status, c.Spec)
}

// readRevision is loadRevision with a choice of how much of the study to read.
func readRevision(ctx context.Context, c *client.Client, status job.Status, read func(context.Context, string, int) ([]byte, error)) (analysis.Revision, error) {
	spec, err := read(ctx, status.ID, status.Revision)
	if err != nil {
		return analysis.Revision{}, err
	}
	s, err := analysis.ReadSpec(spec)
	return analysis.Revision{
		Status: status, Study: s, Answers: c.Answers(ctx, status.ID, status.Revision),
		Bulk: func(hash job.Hash) ([]byte, error) { return c.Bulk(ctx, hash) },
	}, err
}

func (a *app) printResult(ctx context.Context, c *client.Client, status job.Status) error {
	revision, err := loadRevision(ctx, c, status)
	if err != nil {
		return err
	}
	if len(revision.Study.Sweep) == 0 {
		point, err := pointOf(revision, 0)
		if err != nil {
			return err
		}
		if a.json {
			return render.JSON(a.out, append(resultHead(status), point.Members()...))
		}
		a.writeHead(status)
		return point.Write(a.out)
	}
	if a.json {
		return render.JSON(a.out, append(resultHead(status), render.Member{Key: "sweep", Value: sweepStream(revision)}))
	}
	a.writeHead(status)
	return a.writeSweep(revision)
}

func (a *app) printPoint(ctx context.Context, c *client.Client, status job.Status, index int) error {
	revision, err := loadRevision(ctx, c, status)
	if err != nil {
		return err
	}
	point, err := pointOf(revision, index)
	if err != nil {
		return err
	}
	if a.json {
		err = render.JSON(a.out, point.Object())
	} else {
		a.writeHead(status)
		if len(revision.Study.Sweep) > 0 {
			fmt.Fprintf(a.out, "Point %d: %s\n", index, render.Safe(revision.Study.Sweep.Describe(index)))
		}
		err = point.Write(a.out)
	}
	if err == nil && (point.State == job.Failed || point.State == job.Infeasible) {
		err = fmt.Errorf("the state of point %d is %s", index, point.State)
	}
	return err
}

func pointOf(revision analysis.Revision, index int) (*analysis.Point, error) {
	count := revision.Study.Sweep.Count()
	if index >= 0 && index < count {
		for point, err := range revision.Points() {
			if err != nil || point.Index == index {
				return point, err
			}
		}
	}
	return nil, job.Invalidf("%s has no point %d; give a number from 0 to %d", revision.Status.Name, index, count-1)
}

func resultHead(status job.Status) render.Object {
	head := render.Object{
		{Key: "id", Value: status.ID},
		{Key: "name", Value: status.Name},
		{Key: "revision", Value: status.Revision},
		{Key: "state", Value: string(status.State)},
		{Key: "partial", Value: !finished(status)},
		{Key: "progress", Value: status.Progress},
		{Key: "work", Value: status.Work},
	}
	if status.Failure != nil {
		head = append(head, render.Member{Key: "error", Value: status.Failure.Cause})
	}
	return head
}

func sweepStream(revision analysis.Revision) render.Stream {
	return func(add func(any) error) error {
		for point, err := range revision.Points() {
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

func (a *app) writeHead(status job.Status) {
	state := string(status.State)
	if !finished(status) {
		state += " at " + progressText(status)
	}
	fmt.Fprintf(a.out, "%s, %s: %s\n", render.Safe(status.Name), revisionText(status), state)
	fmt.Fprintf(a.out, "id %s; %s\n", status.ID, workText(status.Work))
}

// writeSweep writes a row for each point that has anything to show.
func (a *app) writeSweep(revision analysis.Revision) error {
	fmt.Fprintf(a.out, "\n%s\n\n", analysis.Summary(revision.Study))
	fields := slices.Concat(analysis.AxisFields(revision.Study), analysis.MainFields(revision.Study))
	header := []string{"point"}
	for _, field := range fields {
		header = append(header, field.Heading)
	}
	table := render.NewTable(a.out, "", append(header, "state")...)
	var row []any
	for point, err := range revision.Answered() {
		if err != nil {
			return err
		}
		row = append(row[:0], point.Index)
		for _, field := range fields {
			row = append(row, field.Value(point))
		}
		state := string(point.State)
		if remark := point.Remark(); remark != "" {
			state += ": " + remark
		}
		if err := table.Add(append(row, state)...); err != nil {
			return err
		}
	}
	if err := table.Close(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(a.out, "\nFor a point in full: bipctl result %s --revision %d --point N\n", revision.Status.ID, revision.Status.Revision)
	return err
}
