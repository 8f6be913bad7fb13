package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

func (a *app) statusCommand() *cobra.Command {
	var revision revisionFlag
	command := &cobra.Command{
		Use:     "status ID",
		Short:   "Say where a study stands",
		Example: "  bipctl status o-rings --json",
		Long:    "Say where a study stands. An ID is an id, a unique prefix of one, or a name.",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			status, err := c.Status(ctx, args[0], int(revision))
			if err != nil {
				return err
			}
			return a.printStatus(status)
		}),
	}
	revision.declare(command.Flags())
	return command
}

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "wait ID",
		Short:   "Show a study's progress until it ends",
		Example: "  bipctl wait o-rings && bipctl result o-rings",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			status, err := a.await(ctx, c, args[0])
			if err == nil {
				err = a.printStatus(status)
			}
			if err != nil {
				return err
			}
			return verdict(status)
		}),
	}
}

// await shows a study's progress until it ends. Ctrl-C leaves it running.
func (a *app) await(ctx context.Context, c *client.Client, ref string) (job.Status, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	bar := a.newProgress()
	defer bar.clear()
	status, err := c.Wait(ctx, ref, bar.show)
	if errors.Is(err, context.Canceled) {
		err = fmt.Errorf("%w; the study goes on", errInterrupted)
	}
	return status, err
}

func (a *app) listCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the stored studies",
		Example: "  bipctl list --all",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			var list []job.Status
			err := a.withClient(command.Context(), false, func(c *client.Client) (err error) {
				list, err = c.List(command.Context())
				return err
			})
			if errors.Is(err, client.ErrNoStore) {
				a.notef("%s", err)
			} else if err != nil {
				return err
			}
			return a.printList(slices.DeleteFunc(list, func(s job.Status) bool { return !all && s.Revision != s.Revisions }))
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list every revision, not only the newest")
	return command
}

func (a *app) printList(list []job.Status) error {
	if a.json {
		return render.JSON(a.out, orEmpty(list))
	}
	table := render.NewTable(a.out, "", "id", "name", "revision", "state", "progress", "updated", "note")
	for _, s := range list {
		if err := table.Add(s.ID, s.Name, s.Revision, string(s.State), progressText(s), timeText(s.Updated), s.Note); err != nil {
			return err
		}
	}
	return table.Close()
}

func (a *app) printStatus(status job.Status) error {
	if a.json {
		return render.JSON(a.out, status)
	}
	var failure, retries string
	if status.Failure != nil {
		failure = status.Failure.Cause
	}
	if status.Retries > 0 {
		retries = render.Count(status.Retries, "attempt") + " ended in a crash"
	}
	fmt.Fprintf(a.out, "%s, %s\n", render.Safe(status.Name), revisionText(status))
	table := render.NewTable(a.out, "  ")
	for _, row := range [][2]string{
		{"id", status.ID},
		{"state", string(status.State)},
		{"waiting", status.Waiting},
		{"failure", failure},
		{"progress", progressText(status)},
		{"work", workText(status.Work)},
		{"retries", retries},
		{"requires", strings.Join(status.Requires, ", ")},
		{"models", modelsText(status.Models)},
		{"changes", status.Note},
		{"afresh", status.Afresh},
		{"created", timeText(status.Created)},
		{"updated", timeText(status.Updated)},
	} {
		if row[1] == "" {
			continue
		}
		if err := table.Add(row[0], row[1]); err != nil {
			return err
		}
	}
	return table.Close()
}

func modelsText(models []job.Model) string {
	var names []string
	for _, m := range models {
		names = append(names, m.String())
	}
	return strings.Join(slices.Compact(names), ", ")
}

func revisionText(status job.Status) string {
	if status.Revision == status.Revisions {
		return fmt.Sprintf("revision %d", status.Revision)
	}
	return fmt.Sprintf("revision %d of %d", status.Revision, status.Revisions)
}

// workText sums up the work on the points that have an answer.
func workText(work job.Work) string {
	if work.Tasks == 0 && work.Evaluations == 0 {
		return "nothing is finished yet"
	}
	return fmt.Sprintf("%s, %d reused, %s, %s s", render.Count(work.Tasks, "task"), work.Reused,
		render.Count(work.Evaluations, "evaluation"), strconv.FormatFloat(work.Seconds, 'f', 3, 64))
}

func timeText(t time.Time) string { return t.Local().Format(time.DateTime) }
