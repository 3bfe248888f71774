package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/output"
)

func init() {
	for _, parent := range []string{"create", "agent create"} {
		register(parent, newClusterManifests)
		register(parent, newAgentConfigTemplate)
	}
}

func newClusterManifests(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster-manifests",
		Short: "Write the ZTP manifests for install-config.yaml and agent-config.yaml",
		Long: `Write cluster-manifests/, and mirror/ if there are mirrors or a trust bundle. No file is replaced or deleted.
From then on, agentgen builds from those manifests and not from install-config.yaml.`,
		Args: cobra.NoArgs,
	}
	flags := manifest.Flags{InstallConfigOnly: true, Secrets: manifest.SecretsUnread}
	cmd.Flags().StringVar(&flags.Release, "release", "", "the release for the ClusterImageSet: a version such as 4.21.0, or a pull spec")
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.loadValid(cmd, flags)
		if err != nil {
			return err
		}
		files, err := manifest.Export(c.Cluster)
		if err != nil {
			return err
		}
		if c.FleetSite != "" {
			return exportSite(cmd, c.Cluster, files, *format)
		}
		paths, err := manifest.WriteExport(cmd.Context(), a.dir, files)
		if err != nil {
			return err
		}
		if !c.Release.OK() {
			a.log.Warn("no release is set, so there is no ClusterImageSet: give --release when you make the image")
		}
		a.log.Info("agentgen now builds from cluster-manifests/. Remove that folder to go back to install-config.yaml.")
		return listOutputs(cmd.OutOrStdout(), *format, paths)
	}
	return cmd
}

// exportSite writes the manifests among the site's outputs, since a fleet is not built from them.
func exportSite(cmd *cobra.Command, c *cluster.Cluster, manifests []manifest.File, format string) error {
	var files []output.File
	for _, m := range manifests {
		files = append(files, output.Bytes(filepath.Join(c.Dir, output.OwnFolder, m.Name), 0o600, m.Content))
	}
	written, err := output.For(c).Write(cmd.Context(), files...)
	if err != nil {
		return err
	}
	return listOutputs(cmd.OutOrStdout(), format, written)
}

func newAgentConfigTemplate(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "agent-config-template", Short: "Write a sample agent-config.yaml to fill in", Args: cobra.NoArgs}
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if path := manifest.Existing(a.dir, "agent-config"); path != "" {
			return manifest.ExistsError(path)
		}
		paths, err := manifest.WriteNew(cmd.Context(), a.dir, []manifest.File{{Name: "agent-config.yaml", Content: scaffold.AgentConfigTemplate}})
		if err != nil {
			return err
		}
		return listOutputs(cmd.OutOrStdout(), *format, paths)
	}
	return cmd
}
