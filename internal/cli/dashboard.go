package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
)

func (a *app) dashboardCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs a browser in to the dashboard",
		Long: "Print a link that signs one browser in to the dashboard of `coordinator --http`. It works once,\n" +
			"within five minutes. From another machine, first forward its port: ssh -L 8080:127.0.0.1:8080 HOST.",
		Example: "  coordinator --http :8080 &\n  bipctl dashboard",
		Args:    takes(0, 0),
		RunE: a.onStore(func(ctx context.Context, c *client.Client, _ []string) error {
			link, err := c.Dashboard(ctx)
			if err != nil {
				return err
			}
			return a.print(render.Object{{Key: "link", Value: link}}, "%s", link)
		}),
	}
}
