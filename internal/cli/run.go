package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/job"
)

func (a *app) runCommand() *cobra.Command {
	var input studyFlags
	var slots slotFlags
	command := &cobra.Command{
		Use:   "run STUDY",
		Short: "Solve a study here and print its result",
		Long: "Solve a study here and print its result. Ctrl-C pauses it, the same command resumes it,\n" +
			"and a finished study comes from the store at once.",
		Example: "  bipctl run examples/six-sigma.yaml --set 'constraints.variance=E[x^2] = 4'",
		Args:    takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := interruptible(command.Context())
			defer stop()
			if err := slots.check(); err != nil {
				return err
			}
			submission, err := input.load(args[0])
			if err != nil {
				return err
			}
			if ctx.Err() != nil {
				return fmt.Errorf("%w before any work was queued", errInterrupted)
			}
			// Where there is no store, there is no other worker to offer what is lacking.
			lacking := slots.lacking(submission)
			err = a.withClient(ctx, lacking == nil, func(c *client.Client) error {
				if lacking != nil && !c.Live() {
					return lacking
				}
				return a.work(ctx, c, slots, "the same command", func(options client.RunOptions) (job.Status, error) {
					defer stop()
					return c.Run(ctx, submission, options)
				})
			})
			if lacking != nil && errors.Is(err, client.ErrNoStore) {
				return lacking
			}
			return err
		},
	}
	input.declare(command.Flags())
	input.declareFresh(command.Flags())
	slots.declare(command.Flags())
	return command
}

// work shows the progress of solve, which uses this process's slots, and prints the
// result. If an interruption has paused the study instead, it names what resumes it.
func (a *app) work(ctx context.Context, c *client.Client, slots slotFlags, resumer string, solve func(client.RunOptions) (job.Status, error)) error {
	bar := a.newProgress()
	slots.CellArgs, slots.Progress = []string{cellName}, bar.show
	status, err := solve(slots.RunOptions)
	bar.clear()
	if status.Afresh != "" {
		a.notef("%s started afresh: %s", status.Name, status.Afresh)
	}
	if errors.Is(err, context.Canceled) && status.State == job.Paused {
		if a.json {
			_ = a.printStatus(status) // Main reports a failure to write.
		}
		return fmt.Errorf("%w: %s is paused at %s; %s resumes it", errInterrupted, status.Name, progressText(status), resumer)
	}
	if err == nil {
		machine.Shed()
		err = a.printResult(context.WithoutCancel(ctx), c, status)
	}
	if err != nil {
		return err
	}
	return verdict(status)
}

const cellName = "cell"

// cellCommand is the child process in which this program's slots run a task that may crash.
func cellCommand() *cobra.Command {
	return &cobra.Command{Use: cellName, Hidden: true, RunE: func(*cobra.Command, []string) error {
		return worker.RunCell(analysis.Engine(), slog.New(slog.DiscardHandler))
	}}
}
