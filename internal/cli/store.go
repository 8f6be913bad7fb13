package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy the store to a tar file, even while it is in use",
		Example: "  bipctl backup studies.tar",
		Args:    takes(1, 1),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
			size, err := c.Backup(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(render.Object{{Key: "file", Value: args[0]}, {Key: "bytes", Value: size}}, "wrote %s (%s)", args[0], sizeText(size))
		}),
	}
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check every record in the store",
		Example: "  bipctl verify --store /srv/bip",
		Args:    takes(0, 0),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, _ []string) error {
			audit, err := c.Verify(ctx)
			if err != nil {
				return err
			}
			audit.Faults = orEmpty(audit.Faults)
			err = a.print(audit, "checked %s, %s, %s and %s: %s", render.Count(audit.Revisions, "revision"), render.Count(audit.Answers, "answer"),
				render.Count(audit.Results, "task result"), render.Count(audit.Checkpoints, "checkpoint"), render.Count(len(audit.Faults), "fault"))
			if err != nil || len(audit.Faults) == 0 {
				return err
			}
			for _, fault := range audit.Faults {
				a.notef("%s", fault)
			}
			return fmt.Errorf("the store has %s; `bipctl reclaim` mends what it can, and failing that, restore a backup", render.Count(len(audit.Faults), "fault"))
		}),
	}
}

func (a *app) reclaimCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reclaim",
		Short:   "Free the space of results that no study uses",
		Example: "  bipctl reclaim",
		Args:    takes(0, 0),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, _ []string) error {
			freed, err := c.Reclaim(ctx)
			if err != nil {
				return err
			}
			return a.print(freed, "dropped %s; the store went from %s to %s",
				render.Count(freed.Results, "task result"), sizeText(freed.BytesBefore), sizeText(freed.BytesAfter))
		}),
	}
}

func (a *app) rotateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rotate",
		Short:   "Replace the credentials, so that old connect files stop working",
		Example: "  bipctl rotate --store /srv/bip",
		Args:    takes(0, 0),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, _ []string) error {
			if err := c.Rotate(ctx); err != nil {
				return err
			}
			return a.print(render.Object{{Key: "rotated", Value: true}},
				"the credentials are new; hand out fresh copies of connect.json and worker.json from the store's folder")
		}),
	}
}

func sizeText(bytes int64) string { return fmt.Sprintf("%.2f MB", float64(bytes)/1e6) }
