package cli

import (
	"bytes"

	"github.com/spf13/cobra"

	"agentgen/internal/media/build"
	"agentgen/internal/output"
)

func init() {
	register("", newGraph)
	register("agent", newGraph)
}

func newGraph(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "graph", Short: "Print the asset graph behind an image", Args: cobra.NoArgs}
	format := formatFlag(cmd, "dot", "mermaid", "json")
	file := cmd.Flags().String("output-file", "", "write the graph to this file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var out bytes.Buffer
		switch graph := build.Graph(); *format {
		case "dot":
			out.WriteString(graph.DOT())
		case "mermaid":
			out.WriteString(graph.Mermaid())
		default:
			if err := writeJSON(&out, map[string]any{"assets": graph}); err != nil {
				return err
			}
		}
		if *file != "" {
			_, err := a.write(cmd, nil, output.Bytes(*file, 0o644, out.Bytes()))
			return err
		}
		_, err := out.WriteTo(cmd.OutOrStdout())
		return err
	}
	return cmd
}
