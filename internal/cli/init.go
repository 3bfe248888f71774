package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/input/sheet"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

func init() { register("", newInit) }

// initCommand is one run of init.
type initCommand struct {
	*app
	cmd       *cobra.Command
	options   scaffold.Options
	questions []scaffold.Question
	// answers holds each flag as typed. They are parsed late, because the flag package would echo a misplaced secret.
	answers map[string]*[]string
	sheet   string
	reading sheet.Options
	// interview is nil unless questions were asked.
	interview *scaffold.Interview
	// fleet is nil unless the sheet is a fleet's.
	fleet  *fleetSheet
	mirror initMirror
}

func newInit(a *app) *cobra.Command {
	c := &initCommand{app: a, answers: map[string]*[]string{}, cmd: &cobra.Command{
		Use:   "init",
		Short: "Start a cluster's directory, from flags, questions or a sheet of hosts",
		Long: `Write a commented install-config.yaml, agent-config.yaml and agentgen.yaml. On a terminal, init asks for what the
flags leave open. It checks the result first, writes nothing if that has an error, and never replaces a file.
Later, --update takes a revised sheet into the directory.

With --hosts, the hosts come from a CSV file or a workbook, with headings such as hostname, role, MAC, Mgmt IP, gateway, DNS,
VLAN, bond mode, disk, Storage IP and iDRAC IP. init prints how it read each column, and --column overrules that.
If install-config.yaml is already there, or --hosts is all you give, only agent-config.yaml is written.

A sheet with a site column makes a fleet: one cluster for each site, named after it.

With --mirror, oc-mirror's results give the mirrors, the catalogs and the release. That works on a cluster that exists, too.`,
		Example: `  agentgen init --dir prod1 --name prod1 --base-domain example.com --release 4.21.0 --hosts hosts.csv \
    --api-vip 192.0.2.5 --ingress-vip 192.0.2.6 --pull-secret pull-secret.json --ssh-key ~/.ssh/id_ed25519.pub`,
		Args: cobra.NoArgs,
	}}
	c.questions = c.options.Questions()
	flags := c.cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.sheet, "hosts", "", "a CSV or .xlsx `file` with a row for each host")
	flags.StringVar(&c.reading.Sheet, "sheet", "", "the `name` of the worksheet, where several list hosts")
	flags.StringArrayVar(&c.reading.Columns, "column", nil, "read a column otherwise: `HEADING=FIELD`, or HEADING=ignore")
	for _, q := range c.questions {
		c.answers[q.Flag] = new([]string)
		flags.Var(answerFlag{c.answers[q.Flag], q.Type}, q.Flag, q.Help)
	}
	c.mirror.addFlags(flags)
	format := formatFlag(c.cmd, "text", "json")
	update := flags.Bool("update", false, "take a revised sheet into the directory: show the changes, ask, and keep all else")
	yes := flags.Bool("yes", false, "with --update, do not ask")
	c.cmd.RunE = func(*cobra.Command, []string) error {
		for _, q := range c.questions {
			if err := q.Answer(*c.answers[q.Flag]); err != nil {
				return exit.Usage.Errorf("--%s: %v", q.Flag, err)
			}
		}
		if *update {
			return c.update(*format, *yes)
		}
		err := c.create(*format)
		if err != nil && c.interview != nil && c.interview.Flags() != "" {
			fmt.Fprintf(c.cmd.ErrOrStderr(), "To keep your answers, add these to the command: %s\n", c.interview.Flags())
		}
		return err
	}
	return c.cmd
}

func (c *initCommand) create(format string) error {
	if only, err := c.readMirror(); err != nil {
		return err
	} else if only {
		return c.addMirror(format)
	}
	if err := c.gather(); err != nil {
		return err
	}
	if c.fleet != nil {
		return c.writeFleet(format)
	}
	return c.write(format)
}

// answerFlag collects a flag's values as text.
type answerFlag struct {
	values *[]string
	kind   string
}

func (f answerFlag) String() string { return "" }
func (f answerFlag) Type() string   { return f.kind }

func (f answerFlag) Set(value string) error {
	*f.values = append(*f.values, value)
	return nil
}

// gather fills in the options from the directory, the flags, the sheet and the terminal.
func (c *initCommand) gather() error {
	answered := c.cmd.Flags().Changed
	interactive := term.IsTerminal(int(os.Stdin.Fd()))
	describesCluster := slices.ContainsFunc([]string{
		"name", "base-domain", "architecture", "control-planes", "workers", "api-vip", "ingress-vip", "pull-secret", "ssh-key", "mirror",
	}, answered)
	existing, err := c.load(c.cmd, manifest.Flags{})
	if err != nil {
		return err
	}
	if c.sheet != "" {
		if err := c.readSheet(c.sheet); err != nil {
			return err
		}
	}
	if c.fleet != nil {
		return c.askAboutFleet()
	}
	onlyHosts := c.sheet != "" && !describesCluster && (existing.Form != "" || c.options.Name == "" || c.options.BaseDomain == "")
	if err := c.options.ChooseFiles(existing.Cluster, onlyHosts, interactive); err != nil {
		return err
	}
	missing := scaffold.Missing(c.questions, c.options.Answered)
	if len(missing) == 0 {
		return nil
	}
	if !interactive {
		return exit.Usage.Errorf("there is no terminal to ask on: give %s", strings.Join(missing, ", "))
	}
	c.interview = scaffold.NewInterview(os.Stdin, c.cmd.ErrOrStderr())
	if c.sheet == "" {
		if err := c.interview.AskForSheet(c.cmd.Context(), c.readSheet); err != nil {
			return err
		}
	}
	if c.fleet != nil {
		return c.askAboutFleet()
	}
	// A mistake that no answer can mend is shown before the questions.
	if err := c.report(c.options.Settled(c.check())); err != nil {
		return err
	}
	return c.interview.Ask(c.cmd.Context(), c.options.Checked(c.questions, c.check), c.options.Answered)
}

// check returns what is wrong with the answers so far.
func (c *initCommand) check() diag.List {
	draft, findings := scaffold.New(c.options)
	if findings.HasErrors() {
		return findings
	}
	// If the directory cannot be read, the last step says so.
	result, _ := c.load(c.cmd, manifest.Flags{Drafts: draft.Files})
	return draft.Trace(c.dir, result.Findings)
}

func (c *initCommand) readSheet(path string) error {
	data, err := scaffold.ReadFile(path)
	if err != nil {
		return exit.InvalidInput.Errorf("%s: %w", path, err)
	}
	s, findings := sheet.Read(path, data, c.reading)
	c.printColumns(s)
	if sites := s.Sites(); c.wantsFleet(sites) {
		// Its findings come with those of the whole fleet.
		c.fleet, c.options.Hosts = &fleetSheet{path, data, sites}, s.Hosts
		return nil
	}
	options := c.options
	if options.Hosts = s.Hosts; !findings.HasErrors() {
		findings = append(findings, options.TakeClusterColumns()...)
	}
	if err := c.report(findings); err != nil {
		return err
	}
	c.options = options
	return nil
}

func (c *initCommand) printColumns(s *sheet.Sheet) {
	if len(s.Columns) == 0 {
		return
	}
	w := tabwriter.NewWriter(c.cmd.ErrOrStderr(), 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "The columns of %s are read as:\n", prose.Line(s.Name))
	for _, column := range s.Columns {
		fmt.Fprintf(w, "  %d\t%.60s\t%s\n", column.Number, prose.Line(column.Heading()), column.Meaning())
	}
	_ = w.Flush()
}

// report prints findings about the sheet, with no source lines.
func (c *initCommand) report(findings diag.List) error {
	return reportFindings(c.cmd.ErrOrStderr(), scaffold.Fold(manifest.Annotate(&cluster.Cluster{}, findings), c.options.Hosts))
}

func (c *initCommand) write(format string) error {
	mirror, options, err := c.fitMirror()
	if err != nil {
		return err
	}
	draft, findings := scaffold.New(options)
	if err := c.report(findings); err != nil {
		return err
	}
	files := slices.Concat(draft.Files, mirror.Files)
	result, err := c.load(c.cmd, manifest.Flags{Drafts: files})
	if err != nil {
		return err
	}
	own, others := mirror.Review(c.dir, result.Cluster, result.Findings)
	findings = append(scaffold.Fold(draft.Trace(c.dir, others), c.options.Hosts), own...)
	if err := reportFindings(c.cmd.ErrOrStderr(), findings); err != nil {
		if c.interview != nil {
			// One slip must not cost every other answer.
			if changed, askErr := c.interview.Again(c.cmd.Context(), findings); changed && askErr == nil {
				return c.write(format)
			}
		}
		return fmt.Errorf("%w, so nothing was written", err)
	}
	paths, err := manifest.WriteNew(c.cmd.Context(), c.dir, slices.Concat(files, draft.Schemas(c.dir), draft.Records(c.dir, c.options, c.reading)))
	if err != nil {
		return err
	}
	// The list is of the files to edit.
	if err := listOutputs(c.cmd.OutOrStdout(), format, paths[:len(files)]); err != nil {
		return err
	}
	c.sayWhatIsLeft(mirror, result.Release.V)
	dir := c.dir
	if strings.ContainsAny(dir, " '()&;") {
		dir = `"` + dir + `"`
	}
	switch {
	case result.Form == "":
		c.log.Info("The directory still needs an install-config.yaml. Given --name and --base-domain, init writes both files.")
	case !c.options.HostsOnly && c.options.PullSecret == "":
		c.log.Warnf("paste your pull secret into %s, then run: agentgen validate --dir %s", paths[0].Path, dir)
	default:
		c.log.Infof("Next: agentgen plan --dir %[1]s, then agentgen create image --dir %[1]s", dir)
	}
	return nil
}
