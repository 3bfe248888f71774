package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"agentgen/internal/follow"
	"agentgen/internal/follow/kube"
	"agentgen/internal/shared/exit"
	"agentgen/internal/windows"
	"agentgen/internal/windows/join"
)

func init() { register("windows", newWindowsJoin) }

type windowsJoin struct {
	*windowsCommand
	kube                       kube.Options
	dryRun, noWait, replaceKey bool
	timeout                    time.Duration
	format                     *string
}

func newWindowsJoin(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join",
		Short: "Tell the running cluster about its Windows workers",
		Long: `Tell the running cluster about its Windows workers. It is safe to run again, and removes nothing.

  openshift   applies the key Secret, windows-instances and a RuntimeClass, and waits for the nodes
  opencenter  sets Calico's strict affinity and taints the Windows nodes
  eks         turns on Windows IPAM`,
		Args: cobra.NoArgs,
	}
	j := &windowsJoin{windowsCommand: newWindowsCommand(a, cmd, allTargets...), format: formatFlag(cmd, "text", "json")}
	flags := cmd.Flags()
	flags.StringVar(&j.kube.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: DIR/auth/kubeconfig for openshift, then $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&j.kube.Context, "context", "", "the kubeconfig's context, instead of its current one")
	flags.BoolVar(&j.dryRun, "dry-run", false, "print the objects, without the key, and contact no cluster")
	flags.BoolVar(&j.noWait, "no-wait", false, "openshift: do not wait for the nodes")
	flags.DurationVar(&j.timeout, "timeout", time.Hour, "openshift: how long to wait for the nodes")
	flags.BoolVar(&j.replaceKey, "replace-key", false, "openshift: replace a different key that the operator already has")
	cmd.RunE = j.run
	return cmd
}

func (j *windowsJoin) run(cmd *cobra.Command, _ []string) error {
	if j.timeout <= 0 {
		return exit.Usage.Errorf("--timeout must be more than zero; --no-wait does not wait at all")
	}
	if err := j.load(cmd); err != nil {
		return err
	}
	if _, err := j.config.Pick(nil); err != nil && j.Target() == windows.OpenShift {
		return err
	}
	out := cmd.OutOrStdout()
	if j.dryRun {
		return j.preview(out)
	}
	client, err := j.connect()
	if err != nil {
		return err
	}
	defer client.Close()
	changes := []join.Change{}
	err = j.join(cmd.Context(), &join.Joiner{Client: client, Config: j.config, Log: j.log, OnChange: func(c join.Change) {
		if changes = append(changes, c); *j.format == "text" {
			fmt.Fprintln(out, c)
		}
	}})
	if *j.format == "json" {
		return cmp.Or(err, writeJSON(out, map[string]any{"ok": err == nil, "changes": changes}))
	}
	return err
}

func (j *windowsJoin) connect() (*kube.Client, error) {
	if j.Target() == windows.OpenShift {
		follow.PreferOwnKubeconfig(&j.kube, j.cluster)
	}
	client, err := kube.Open(j.kube)
	if err != nil {
		return nil, fmt.Errorf("%w (--kubeconfig and --context choose another)", err)
	}
	j.log.Infof("Using the cluster at %s", client.Server())
	return client, nil
}

func (j *windowsJoin) join(ctx context.Context, joiner *join.Joiner) error {
	switch j.Target() {
	case windows.EKS:
		return joiner.EKS(ctx)
	case windows.OpenCenter:
		return joiner.OpenCenter(ctx)
	}
	key, err := j.ensureKey(ctx)
	if err != nil {
		return err
	}
	if err := joiner.OpenShift(ctx, key, j.replaceKey); err != nil || j.noWait {
		return err
	}
	return joiner.Wait(ctx, j.timeout)
}

func (j *windowsJoin) preview(out io.Writer) error {
	objects := join.Preview(j.config, j.Target())
	if *j.format == "json" {
		return writeJSON(out, map[string]any{"objects": objects})
	}
	text := "# Joining merges these fields into the cluster's objects and keeps the rest. Applying this output would not.\n"
	for _, object := range objects {
		doc, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		text += "---\n" + string(doc)
	}
	_, err := io.WriteString(out, text)
	return err
}
