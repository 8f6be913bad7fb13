package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of study files, for an editor",
		Long: "Print the JSON Schema of study files. An editor uses it to complete, explain and check keys\n" +
			"if the study starts with this line:\n\n  # yaml-language-server: $schema=study.schema.json",
		Example: "  bipctl schema > study.schema.json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.out, schema.Study)
			return err
		},
	}
}
