// Package cli is agentgen's command line. Each command has a file of its own, which registers it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
	"agentgen/internal/shared/version"
)

// app is what every command shares.
type app struct {
	// dir is --dir.
	dir string
	// authDir is --auth-dir.
	authDir string
	fleetState
	// log writes to standard error.
	log *logrus.Logger
	// secrets are those of the arguments, and of what has been read. mu guards them.
	mu      sync.Mutex
	secrets []*redact.Redactor
}

type registration struct {
	parent string
	build  func(*app) *cobra.Command
}

var registered []registration

// register adds a command under parent: "" for the top, or a key of groups.
func register(parent string, build func(*app) *cobra.Command) {
	registered = append(registered, registration{parent, build})
}

// groups are the commands that only hold others.
var groups = map[string]string{
	"agent":          "The commands under openshift-install's spelling, with its file names",
	"agent create":   "Write an image or manifests under openshift-install's file names",
	"agent wait-for": "Follow an install",
	"create":         "Write an image, PXE files or manifests",
	"nmstate":        "Work with NMState documents",
	"rotate":         "Replace secrets",
	"wait-for":       "Follow an install",
	"windows":        "Prepare, check and join Windows workers",
}

// Main runs the command line and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Should anything not honour the first Ctrl-C, a later one ends the process. Some shells send the first one twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })

	// Large inputs make much garbage, and the collector would otherwise let the heap grow to twice what is in use.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 400<<20))
	return run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{log: logrus.StandardLogger()}
	a.hide(redact.New(nil, redact.Find(strings.Join(args, "\n"))...))
	stdout, stderr = cleared{a, stdout, (*redact.Redactor).Data}, cleared{a, stderr, (*redact.Redactor).Message}
	a.log.SetOutput(stderr)
	a.log.SetFormatter(plainFormatter{})
	// Whatever fails before a command starts to run is wrong usage.
	running := false
	root := newRoot(a)
	root.SetArgs(args)
	printed := &watched{Writer: stdout}
	root.SetOut(printed)
	root.SetErr(stderr)
	onRun(root, func() { running = true })

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	class := exit.Of(err)
	if !running {
		class = exit.Usage
	}
	a.log.Error(err)
	if wantsJSON(args) && !printed.used {
		_ = writeJSON(stdout, newFailure(err, class)) // The exit code is the first failure's.
	}
	if class == exit.Usage {
		a.log.Infof("See '%s --help'.", cmd.CommandPath())
	}
	return int(class)
}

func newRoot(a *app) *cobra.Command {
	var level string
	root := &cobra.Command{
		Use:           "agentgen",
		Short:         "Make one bootable ISO for a whole OpenShift cluster",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          knownSubcommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		PersistentPreRunE: func(*cobra.Command, []string) error {
			parsed, err := logrus.ParseLevel(level)
			if err != nil {
				return fmt.Errorf("--log-level %q: use debug, info, warn or error", level)
			}
			a.log.SetLevel(parsed)
			return nil
		},
	}
	root.SetVersionTemplate("agentgen {{.Version}}\n")
	root.PersistentFlags().StringVar(&a.dir, "dir", ".", "the cluster's directory")
	root.PersistentFlags().StringVar(&a.authDir, "auth-dir", "", "where the cluster's secrets are kept (default DIR/auth)")
	root.PersistentFlags().StringSliceVar(&a.sites, "site", nil, "in a fleet, the site with this `NAME`, or those that match it, as in 'store*' (repeatable)")
	root.PersistentFlags().StringVar(&level, "log-level", "info", "debug, info, warn or error")
	for _, r := range registered {
		group(root, r.parent).AddCommand(r.build(a))
	}
	root.SetFlagErrorFunc(subcommandFirst)
	explainStrayDirectory(root)
	a.repeatForSites(root)
	a.addCompletions(root)
	return root
}

// group finds or makes the command at path.
func group(root *cobra.Command, path string) *cobra.Command {
	parent := root
	words := strings.Fields(path)
	for i, word := range words {
		next, _, err := parent.Find([]string{word})
		if err != nil || next == parent {
			next = &cobra.Command{
				Use:   word,
				Short: groups[strings.Join(words[:i+1], " ")],
				Args:  knownSubcommand,
				RunE: func(cmd *cobra.Command, _ []string) error {
					return exit.Usage.Errorf("%s needs one of: %s", cmd.CommandPath(), prose.List(subcommands(cmd)))
				},
			}
			parent.AddCommand(next)
		}
		parent = next
	}
	return parent
}

// onRun calls started just before any command under cmd runs.
func onRun(cmd *cobra.Command, started func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(c *cobra.Command, args []string) error {
			started()
			return run(c, args)
		}
	}
	for _, c := range cmd.Commands() {
		onRun(c, started)
	}
}

// plainFormatter prints a log entry as one plain line.
type plainFormatter struct{}

func (plainFormatter) Format(e *logrus.Entry) ([]byte, error) {
	if e.Level == logrus.InfoLevel {
		return []byte(e.Message + "\n"), nil
	}
	return []byte(e.Level.String() + ": " + e.Message + "\n"), nil
}
