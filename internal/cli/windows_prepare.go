package cli

import (
	"github.com/spf13/cobra"

	"agentgen/internal/windows"
	"agentgen/internal/windows/prepare"
	"agentgen/internal/windows/render"
)

func init() { register("windows", newWindowsPrepare) }

func newWindowsPrepare(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare [HOST...]",
		Short: "Write a PowerShell script for each Windows host",
		Long: "Write a PowerShell script for each Windows host, which sets its name, OpenSSH, the key and the firewall.\n" +
			"The key pair is made once, in auth/. The scripts hold only its public half. EKS makes its own hosts and needs none.",
	}
	w := newWindowsCommand(a, cmd, windows.OpenShift, windows.OpenCenter)
	write := w.outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if err := w.load(cmd); err != nil {
			return err
		}
		hosts, err := w.config.Pick(names)
		if err != nil {
			return err
		}
		key, err := w.ensureKey(cmd.Context())
		if err != nil {
			return err
		}
		var files []render.File
		for _, h := range hosts {
			script, err := prepare.Script(h, key.Public(), w.config.Ports(w.cluster, w.Target()))
			if err != nil {
				return err
			}
			files = append(files, render.File{Name: h.Name.V + ".ps1", Content: script})
		}
		if err := write("", files); err != nil {
			return err
		}
		a.log.Infof(`On each host, as administrator: powershell -ExecutionPolicy Bypass -File .\%s -Restart`, files[0].Name)
		return nil
	}
	return cmd
}
