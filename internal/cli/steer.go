package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/pkg/job"
)

func (a *app) submitCommand() *cobra.Command {
	var input studyFlags
	var wait bool
	command := &cobra.Command{
		Use:     "submit STUDY",
		Short:   "Queue a study for the workers and print its id",
		Example: "  bipctl submit examples/o-rings.yaml\n  bipctl submit examples/o-rings.yaml --wait --json > result.json",
		Args:    takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			submission, err := input.load(args[0])
			if err != nil {
				return err
			}
			return a.withClient(command.Context(), true, func(c *client.Client) error {
				status, err := c.Submit(command.Context(), submission)
				if err != nil {
					return err
				}
				if wait {
					return a.awaitResult(command.Context(), c, status.ID)
				}
				a.noteIfIdle(c, status)
				return a.print(status, "%s", status.ID)
			})
		},
	}
	input.declare(command.Flags())
	input.declareFresh(command.Flags())
	command.Flags().BoolVar(&wait, "wait", false, "wait for the workers, and print the result in place of the id")
	return command
}

// awaitResult prints a study's result once others have worked it out.
func (a *app) awaitResult(ctx context.Context, c *client.Client, id string) error {
	status, err := a.await(ctx, c, id)
	if err == nil {
		err = a.printResult(ctx, c, status)
	}
	return cmp.Or(err, verdict(status))
}

// noteIfIdle says so when work is queued in a store that nobody works on.
func (a *app) noteIfIdle(c *client.Client, status job.Status) {
	if status.State.Active() && !c.Live() {
		a.notef("%s is queued, but no coordinator is running; start `coordinator --store %s` and a worker, or solve it here with `bipctl resume %s --run --store %[2]s`",
			status.Name, a.store, status.ID)
	}
}

// printState writes one line on where a study stands after a command.
func (a *app) printState(c *client.Client, status job.Status) error {
	a.noteIfIdle(c, status)
	return a.print(status, "%s, %s: %s", status.Name, revisionText(status), status.State)
}

// verbCommand returns a command that applies one of the client's verbs to a study.
func (a *app) verbCommand(name, short string, verb func(*client.Client, context.Context, string) (job.Status, error)) *cobra.Command {
	return &cobra.Command{
		Use:     name + " ID",
		Short:   short,
		Example: "  bipctl " + name + " o-rings",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			status, err := verb(c, ctx, args[0])
			if err != nil {
				return err
			}
			return a.printState(c, status)
		}),
	}
}

func (a *app) pauseCommand() *cobra.Command {
	return a.verbCommand("pause", "Pause a study and keep its progress", (*client.Client).Pause)
}

func (a *app) cancelCommand() *cobra.Command {
	return a.verbCommand("cancel", "Stop a study and keep its finished results", (*client.Client).Cancel)
}

func (a *app) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "delete ID",
		Short:   "Remove a study with all its revisions",
		Example: "  bipctl delete o-rings && bipctl reclaim",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			status, err := c.Delete(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(status, "deleted %s (%s); `bipctl reclaim` frees its space", status.Name, status.ID)
		}),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	var here hereFlags
	command := &cobra.Command{
		Use:     "resume ID",
		Short:   "Continue a paused or cancelled study, or retry a failed one",
		Example: "  bipctl resume o-rings --run",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			if err := here.check(); err != nil {
				return err
			}
			status, err := c.Resume(ctx, args[0])
			if err != nil {
				return err
			}
			return a.finishHere(ctx, c, status, here)
		}),
	}
	here.declare(command)
	return command
}

// finishHere solves the newest revision of a study under --run, and otherwise says where it stands.
func (a *app) finishHere(ctx context.Context, c *client.Client, status job.Status, here hereFlags) error {
	if !here.run {
		return a.printState(c, status)
	}
	status, err := c.Resume(ctx, status.ID)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	resumer := fmt.Sprintf("`bipctl resume %s --run`", status.ID)
	return a.work(ctx, c, here.slotFlags, resumer, func(options client.RunOptions) (job.Status, error) {
		defer stop()
		return c.Work(ctx, status, options)
	})
}
