package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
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
			old, err := c.Status(ctx, args[0], 0)
			if err != nil {
				return err
			}
			status, err := analysis.Adjust(ctx, c, args[0], old, file, input.Changes)
			if err != nil {
				return err
			}
			if status.Revision == old.Revision {
				a.notef("that changes nothing, so no revision is made")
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
