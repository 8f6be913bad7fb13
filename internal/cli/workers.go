package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

func (a *app) workersCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "workers",
		Short:   "List the workers, what each runs and its rate",
		Example: "  bipctl workers --connect connect.json",
		Args:    takes(0, 0),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, _ []string) error {
			workers, err := c.Workers(ctx)
			if err != nil {
				return err
			}
			if !c.Live() {
				a.notef("no coordinator is running, so there are no workers")
			}
			if a.json {
				for i, w := range workers {
					workers[i].Tags, workers[i].Models, workers[i].Running = orEmpty(w.Tags), orEmpty(w.Models), orEmpty(w.Running)
				}
				return render.JSON(a.out, orEmpty(workers))
			}
			table := render.NewTable(a.out, "", "name", "busy", "tags", "models", "tasks", "tasks/s", "joined", "running")
			for _, w := range workers {
				err := table.Add(w.Name, fmt.Sprintf("%d of %d", len(w.Running), w.Slots), strings.Join(w.Tags, ","), strings.Join(w.Models, ","),
					w.Finished, strconv.FormatFloat(w.Rate, 'f', 1, 64), timeText(w.Joined), runningText(w))
				if err != nil {
					return err
				}
			}
			return table.Close()
		}),
	}
}

func runningText(worker job.WorkerStatus) string {
	var studies []string
	for _, slot := range worker.Running {
		studies = append(studies, fmt.Sprintf("%s@%d", slot.Name, slot.Revision))
	}
	slices.Sort(studies)
	studies = slices.Compact(studies)
	if worker.Draining {
		studies = append(studies, "(draining)")
	}
	return strings.Join(studies, " ")
}

func (a *app) drainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "drain WORKER",
		Short:   "Have a worker save its progress, hand back its tasks and exit",
		Example: "  bipctl drain node7-4211",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.Drain(ctx, args[0]); err != nil {
				return err
			}
			return a.print(render.Object{{Key: "name", Value: args[0]}, {Key: "draining", Value: true}}, "%s is draining", args[0])
		}),
	}
}
