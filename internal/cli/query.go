package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/query"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

func (a *app) queryCommand() *cobra.Command {
	var csv bool
	var columns []string
	command := &cobra.Command{
		Use:   "query [FILTER]",
		Short: "Find results across studies, revisions and sweep points",
		Example: "  bipctl query 'bounds.tail.upper.value > 0.01'\n" +
			"  bipctl query 'latest and at.k >= 3' --fields name,at.k,bounds.tail.upper.outer --csv",
		Args: takes(0, 1),
		PreRunE: func(*cobra.Command, []string) error {
			if csv && a.json {
				return job.Invalidf("--csv and --json exclude each other; choose one")
			}
			return nil
		},
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			list, err := c.List(ctx)
			if err != nil {
				return err
			}
			survey, revisions := c.Survey(list), make([]analysis.Revision, len(list))
			for i, status := range list {
				if revisions[i], err = analysis.LoadOutline(ctx, survey, status); err != nil {
					return err
				}
				revisions[i].Study.Data = nil // No field reads it, and a study may have no outline.
			}
			q, err := query.New(strings.Join(args, ""), columns, revisions)
			switch {
			case err != nil:
				return err
			case a.json:
				return render.JSON(a.out, rowStream(q))
			case csv:
				return writeRows(q, render.NewCSV(a.out, q.Columns...))
			}
			return writeRows(q, render.NewTable(a.out, "", q.Columns...))
		}),
	}
	command.Flags().BoolVar(&csv, "csv", false, "print CSV")
	command.Flags().StringSliceVar(&columns, "fields", nil, "show these `FIELDS`, separated by commas")
	return command
}

func writeRows(q *query.Query, rows render.Rows) error {
	if err := q.Each(func(row []any) error { return rows.Add(row...) }); err != nil {
		return err
	}
	return rows.Close()
}

// rowStream gives each row as an object whose keys are the columns.
func rowStream(q *query.Query) render.Stream {
	return func(add func(any) error) error {
		object := make(render.Object, len(q.Columns))
		return q.Each(func(row []any) error {
			for i, cell := range row {
				object[i] = render.Member{Key: q.Columns[i], Value: cell}
			}
			return add(object)
		})
	}
}
