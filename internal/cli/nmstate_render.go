package cli

import (
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/nmstatectl"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

func init() { register("nmstate", newNMStateRender) }

func newNMStateRender(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render FILE --output-dir DIR",
		Short: "Turn one NMState document into NetworkManager keyfiles",
		Long: "Turn one NMState document, bare or in an NMStateConfig, into DIR/*.nmconnection.\n" +
			"FILE may be - for standard input. Nothing is written when the document has an error.",
		Args: cobra.ExactArgs(1),
	}
	dir := cmd.Flags().String("output-dir", "", "where the keyfiles go")
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dir == "" {
			return exit.Usage.Errorf("--output-dir is needed: name a directory for the keyfiles")
		}
		file := args[0]
		data, err := parallel.Until(cmd.Context(), func() ([]byte, error) { return readDocument(file, cmd.InOrStdin()) })
		if err != nil {
			return exit.InvalidInput.Wrap(err)
		}
		config, findings := nmstatectl.Parse(cmd.Context(), file, data)
		source := &cluster.Cluster{Sources: map[string]plan.Secret{file: plan.Secret(yamltree.DecodeText(data))}, Harmless: new(cluster.Harmless)}
		source.Harmless.AddAll(config.Harmless...)
		docs, _ := yamltree.Parse(file, data) // Its findings are among those above.
		for _, doc := range docs {
			source.Secrets = append(source.Secrets, cluster.SecretsIn(doc)...)
		}
		a.hide(source.Redactor())
		if err := reportFindings(cmd.ErrOrStderr(), manifest.Annotate(source, findings)); err != nil {
			return err
		}
		var files []output.File
		for _, k := range config.Keyfiles {
			// NetworkManager ignores a keyfile that others can read.
			files = append(files, output.Bytes(filepath.Join(*dir, k.Name), 0o600, []byte(k.Content)))
		}
		paths, err := a.write(cmd, args, files...)
		if err != nil {
			return err
		}
		return listOutputs(cmd.OutOrStdout(), *format, paths)
	}
	return cmd
}

// readDocument reads a file, or standard input for "-". It stops just past the size that the parser refuses.
func readDocument(file string, in io.Reader) ([]byte, error) {
	if file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	return io.ReadAll(io.LimitReader(in, yamltree.MaxBytes+1))
}
