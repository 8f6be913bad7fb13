package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/diff"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff A [B]",
		Short: "Compare two studies or revisions: their entries and their results",
		Long: "Compare two studies or revisions: their entries and their results.\n" +
			"Each is an ID, or ID@N for its revision N. One alone is compared with the revision before it.",
		Example: "  bipctl diff o-rings\n  bipctl diff o-rings@1 o-rings@3",
		Args:    takes(1, 2),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			after, err := statusAt(ctx, c, args[len(args)-1])
			if err != nil {
				return err
			}
			var before job.Status
			switch {
			case len(args) == 2:
				before, err = statusAt(ctx, c, args[0])
			case after.Revision == 1:
				err = job.Invalidf("%s has no revision before its first; name a second study to compare it with", after.Name)
			default:
				before, err = c.Status(ctx, after.ID, after.Revision-1)
			}
			if err != nil {
				return err
			}
			var pair [2]analysis.Revision
			for i, status := range []job.Status{before, after} {
				if pair[i], err = analysis.Load(ctx, c, status); err != nil {
					return err
				}
			}
			if a.json {
				return render.JSON(a.out, diffObject(pair[0], pair[1]))
			}
			return a.writeDiff(pair[0], pair[1])
		}),
	}
}

// statusAt reads ID or ID@N. A study whose name ends that way needs its own @N.
func statusAt(ctx context.Context, c *client.Client, ref string) (job.Status, error) {
	var revision revisionFlag
	if at := strings.LastIndex(ref, "@"); at >= 0 && revision.parse(ref[at+1:]) == nil {
		ref = ref[:at]
	}
	return c.Status(ctx, ref, int(revision))
}

func diffObject(before, after analysis.Revision) render.Object {
	members := func(change diff.Change) render.Object {
		return render.Object{{Key: "path", Value: change.Path}, {Key: "a", Value: change.A}, {Key: "b", Value: change.B}}
	}
	inputs := []any{}
	for _, change := range diff.Inputs(before.Study, after.Study) {
		inputs = append(inputs, members(change))
	}
	return render.Object{
		{Key: "a", Value: before.Status},
		{Key: "b", Value: after.Status},
		{Key: "inputs", Value: inputs},
		{Key: "results", Value: render.Stream(func(add func(any) error) error {
			return diff.Results(before, after, func(at render.Object, change diff.Change) error {
				return add(append(members(change), render.Member{Key: "at", Value: at}))
			})
		})},
	}
}

func (a *app) writeDiff(before, after analysis.Revision) error {
	for i, status := range []job.Status{before.Status, after.Status} {
		fmt.Fprintf(a.out, "%c: %s, %s: %s (%s)\n", 'A'+i, render.Safe(status.Name), revisionText(status), status.State, status.ID)
	}
	inputs := a.newChangeTable("entry", "The entries are the same.")
	for _, change := range diff.Inputs(before.Study, after.Study) {
		if err := inputs.add(nil, change); err != nil {
			return err
		}
	}
	if err := inputs.close(); err != nil {
		return err
	}
	results := a.newChangeTable("result", "The results agree within their tolerance.")
	if err := diff.Results(before, after, results.add); err != nil {
		return err
	}
	return results.close()
}

// changeTable is a table of changes, or a sentence if there are none.
type changeTable struct {
	app     *app
	table   *render.Table
	ifEmpty string
}

func (a *app) newChangeTable(heading, ifEmpty string) *changeTable {
	fmt.Fprintln(a.out)
	return &changeTable{app: a, table: render.NewTable(a.out, "", heading, "A", "B"), ifEmpty: ifEmpty}
}

func (t *changeTable) add(at render.Object, change diff.Change) error {
	t.ifEmpty = ""
	label := ""
	for _, axis := range at {
		label += fmt.Sprintf("%s = %v, ", axis.Key, axis.Value)
	}
	return t.table.Add(label+change.Path, change.A, change.B)
}

func (t *changeTable) close() error {
	if t.ifEmpty == "" {
		return t.table.Close()
	}
	_, err := fmt.Fprintln(t.app.out, t.ifEmpty)
	return err
}
