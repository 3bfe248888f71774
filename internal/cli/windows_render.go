package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/windows"
	"agentgen/internal/windows/render"
)

func init() { register("windows", newWindowsRender) }

func newWindowsRender(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Write the files that add Windows workers to a cluster",
		Long: `Write the files that add Windows workers to a cluster, and say what to do with them.

  opencenter  the Ansible inventory, requirements and playbook, and the OpenTofu variables
  eks         a CloudFormation template for the managed node group and its role
  openshift   the overlay and the operator's objects, for a cluster that was installed without them`,
		Args: cobra.NoArgs,
	}
	w := newWindowsCommand(a, cmd, allTargets...)
	write := w.outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := w.load(cmd); err != nil {
			return err
		}
		out, err := w.render(cmd.Context())
		if err != nil {
			return err
		}
		if err := write(string(w.Target()), out.Files); err != nil {
			return err
		}
		a.log.Info(strings.TrimSpace(out.Steps))
		return nil
	}
	return cmd
}

func (w *windowsCommand) render(ctx context.Context) (render.Output, error) {
	switch w.Target() {
	case windows.EKS:
		return render.EKS(w.config)
	case windows.OpenShift:
		return render.OpenShift(w.config, w.cluster)
	}
	if _, err := w.config.Pick(nil); err != nil {
		return render.Output{}, err
	}
	key, err := w.ensureKey(ctx)
	if err != nil {
		return render.Output{}, err
	}
	return render.OpenCenter(w.config, key)
}
