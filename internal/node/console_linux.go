package node

import (
	"context"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"agentgen/internal/node/console"
	"agentgen/internal/node/host"
	"agentgen/internal/node/server"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// runConsole is what the getty unit of the terminal tty runs in agetty's place. The unit starts it again when it ends.
func runConsole(ctx context.Context, m *host.Machine, tty string) error {
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err == nil {
		// The unit's standard input is the terminal, open for writing too.
		err = (&console.Console{Machine: m, Tick: time.Second, Service: patchOwnService}).Run(ctx, os.Stdin)
		_ = term.Restore(int(os.Stdin.Fd()), cooked) // The next unit resets the terminal anyway.
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		slog.Warn("Cannot use the console, and offering its login prompt", "error", err)
	}
	// systemd must start agetty itself, or SELinux would not give it the domain from which people can log in.
	// The timeout brings the status back when nobody does.
	signal.Ignore(syscall.SIGHUP)
	argv := []string{"--quiet", "--wait", "--collect"}
	for property := range strings.FieldsSeq("StandardInput=tty-force StandardOutput=tty TTYReset=yes TTYVHangup=yes SendSIGHUP=yes IgnoreSIGPIPE=no KillMode=process") {
		argv = append(argv, "--property="+property)
	}
	argv = append(argv, "--property=TTYPath=/dev/"+tty, "--property=UtmpIdentifier="+tty,
		"/sbin/agetty", "--noclear", "--noissue", "--keep-baud", "--timeout", "60", tty, os.Getenv("TERM"))
	_, _ = m.Run(ctx, "systemd-run", argv...) // It fails at that timeout, and whenever a login does.
	return nil
}

// patchOwnService sends an edit to the service on this host, through the socket that only root can open.
func patchOwnService(ctx context.Context, p *plan.Plan, patch api.SettingsPatch) error {
	client, err := api.NewClient("localhost", p.Auth.TLSCert, "")
	if err != nil {
		return err
	}
	client = client.Through(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", server.ConsoleSocket(plan.StateDir))
	})
	defer client.Close()
	_, err = client.PatchSettings(ctx, patch)
	return err
}
