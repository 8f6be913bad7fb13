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
		if err := a.printResult(ctx, c, status); err != nil || !status.Finished() && status.State != job.Failed {
			return err
		}
		return verdict(status)
	})
	revision.declare(command.Flags())
	command.Flags().IntVar(&point, "point", 0, "print point `N` of a sweep in full, counting from 0")
	return command
}

func (a *app) printResult(ctx context.Context, c *client.Client, status job.Status) error {
	revision, err := analysis.LoadOutline(ctx, c, status)
	if err != nil {
		return err
	}
	if a.json {
		return revision.WriteJSON(a.out)
	}
	if a.writeHead(status); len(revision.Study.Sweep) > 0 {
		return a.writeSweep(revision)
	}
	point, err := revision.Point(0)
	if err != nil {
		return err
	}
	return point.Write(a.out)
}

func (a *app) printPoint(ctx context.Context, c *client.Client, status job.Status, index int) error {
	revision, err := analysis.LoadOutline(ctx, c, status)
	if err != nil {
		return err
	}
	point, err := revision.Point(index)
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

func (a *app) writeHead(status job.Status) {
	state := string(status.State)
	if !status.Finished() {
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
