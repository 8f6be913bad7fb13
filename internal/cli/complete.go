package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
)

// completeArguments has a shell complete a command's first argument by what its usage calls it.
func (a *app) completeArguments(command *cobra.Command) {
	switch _, argument, _ := strings.Cut(command.Use, " "); argument {
	case "STUDY":
		command.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	case "ID", "A [B]":
		command.ValidArgsFunction = a.completeStudy
	}
}

// completeStudy offers the names of the stored studies, or nothing if the store cannot be reached.
func (a *app) completeStudy(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	_ = a.withClient(command.Context(), false, func(c *client.Client) error {
		statuses, err := c.List(command.Context())
		for _, status := range statuses {
			names = append(names, render.Safe(status.Name))
		}
		return err
	})
	slices.Sort(names)
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}
