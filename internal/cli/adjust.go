package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

func (a *app) adjustCommand() *cobra.Command {
	var input studyFlags
	var file string
	var here hereFlags
	command := &cobra.Command{
		Use:   "adjust ID",
		Short: "Change a study, as a new revision",
		Long: "Change a running, paused or finished study, as a new revision. The old revisions are kept.\n" +
			"Tasks that the change does not touch are reused, and the others start from the old search.",
		Example: "  bipctl adjust o-rings --off slope_spread --run\n  bipctl diff o-rings",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			if err := here.check(); err != nil {
				return err
			}
			status, err := c.Status(ctx, args[0], 0)
			if err != nil {
				return err
			}
			old, err := analysis.Load(ctx, c, status)
			if err != nil {
				return err
			}
			var changed *study.Study
			if file != "" {
				changed, err = study.Load(file, input.Changes)
			} else {
				changed, err = old.Study.Apply(input.Changes)
			}
			if err != nil {
				return err
			}
			if file == "" && changed.Name != status.Name {
				return job.Invalidf("--set name: a study keeps its name in every revision; use `bipctl submit STUDY --set name=...` for a study of another name")
			}
			changed.Name = status.Name
			submission, err := input.submission(changed)
			if err != nil {
				return err
			}
			if file != "" {
				submission.Note = job.Note("--file", file, submission.Note)
			}
			if submission.Key == old.Study.Hash() {
				a.notef("that changes nothing, so no revision is made")
			} else if status, err = c.Adjust(ctx, args[0], status.Revision, submission); err != nil {
				return err
			}
			return a.finishHere(ctx, c, status, here)
		}),
	}
	input.declare(command.Flags())
	command.Flags().StringArrayVar(&input.On, "on", nil, "switch the constraint `NAME` back on")
	command.Flags().StringVar(&file, "file", "", "take the whole study from the file `STUDY`")
	command.MarkFlagsOneRequired("set", "off", "on", "file")
	here.declare(command)
	return command
}
