package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/input/schema"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

func init() { register("", newSchema) }

func newSchema(*app) *cobra.Command {
	return &cobra.Command{
		Use:   "schema " + strings.Join(schema.Names, "|"),
		Short: "Print the JSON Schema of an input file, for an editor",
		Long: `Print the JSON Schema of install-config.yaml, agent-config.yaml or agentgen.yaml. An editor that uses
yaml-language-server completes and explains the keys of a file whose first line names its schema, as init writes it:

  # yaml-language-server: $schema=./.schemas/agent-config.json`,
		Example:   "  agentgen schema agent-config > .schemas/agent-config.json",
		ValidArgs: schema.Names,
		RunE: func(cmd *cobra.Command, args []string) error {
			name := strings.TrimSuffix(strings.Join(args, " "), ".yaml")
			if !slices.Contains(schema.Names, name) {
				return exit.Usage.Errorf("name one of: %s", prose.List(schema.Names))
			}
			_, err := cmd.OutOrStdout().Write(schema.JSON(name))
			return err
		},
	}
}
