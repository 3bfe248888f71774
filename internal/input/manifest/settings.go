package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	ignition "github.com/coreos/ignition/v2/config"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// SettingsVersion is the format of agentgen.yaml that this release reads.
const SettingsVersion = 1

// The variables through which openshift-install takes another release and base ISO.
const (
	releaseVariable = "OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE"
	baseISOVariable = "OPENSHIFT_INSTALL_OS_IMAGE_OVERRIDE"
)

// settings reads agentgen.yaml, then applies the flags and the environment.
func (l *loader) settings(flags Flags) {
	s := &l.c.Settings
	s.AutoInstall = flags.Unattended
	if path := l.find("agentgen"); path != "" {
		doc, _ := l.document(path)
		l.readSettings(doc)
	}
	if flags.Release != "" {
		s.Release = cluster.At(flags.Release, diag.Pos{File: releaseFlag})
	}
	s.BaseISO = cmp.Or(flags.BaseISO, s.BaseISO, strings.TrimPrefix(os.Getenv(baseISOVariable), "file://"))
	s.Output = cmp.Or(flags.Output, s.Output)
	s.NodeBinary = cmp.Or(flags.NodeBinary, s.NodeBinary)
	s.Mode = cmp.Or(flags.Mode, s.Mode, plan.ModeOpenShift)
	if flags.AutoInstall != nil {
		s.AutoInstall = *flags.AutoInstall
	}
	if flags.Minimal != nil {
		l.minimal = cluster.At(*flags.Minimal, diag.Pos{File: "--minimal"})
	}
	s.Minimal = l.minimal.V
	if s.Mode.UsesEngine() && s.RoleIgnition != nil {
		l.ignitionField.Ignore("only the install mode os uses it")
		s.RoleIgnition = nil
	}
}

func (l *loader) readSettings(o field) {
	if v := o.Get("version").Count(); v.OK() && v.V != SettingsVersion {
		l.Findings.Errorf(v.Pos, codes.UnsupportedVersion, "agentgen.yaml has format version %d, and this agentgen reads version %d", v.V, SettingsVersion).
			Fix(`use a newer agentgen, or write "version: %d"`, SettingsVersion)
		o.Open()
		return
	}
	s := &l.c.Settings
	s.Release = o.Get("release").Text()
	s.BaseISO = l.resolve(o.Get("baseISO").Text().V)
	s.Output = l.resolve(o.Get("output").Text().V)
	s.NodeBinary = l.resolve(o.Get("nodeBinary").Text().V)
	l.minimal = o.Get("minimal").Bool()
	s.AutoInstall = o.Get("autoInstall").Bool().Or(s.AutoInstall).V
	s.Mode = plan.Mode(o.Get("installMode").OneOf(plan.Modes...).V)
	s.KernelArguments = located.ListOf(o.Get("kernelArguments"), readKernelArgument).Values()
	s.Minimums = readMinimums(o.Get("minimums"))
	l.ignitionField = o.Get("ignition")
	s.RoleIgnition = l.readRoleIgnition(l.ignitionField)
	s.Engine = readEngine(o.Get("engine"))
	if windows := o.Get("windows"); windows.Given() {
		s.Windows = windows.Node
	}
}

// resolve makes a path from agentgen.yaml relative to the directory. URLs and absolute paths stay as they are.
func (l *loader) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return l.path(path)
}

// readKernelArgument refuses what a boot loader would read as syntax of its own.
func readKernelArgument(f field) cluster.Value[string] {
	return located.Parsed(f, func(text string) (string, bool) {
		return text, !strings.ContainsFunc(text, func(r rune) bool {
			return r > unicode.MaxASCII || r <= ' ' || strings.ContainsRune("#;&|$`'\"\\<>{}\x7f", r)
		})
	}, f.MustBe("one kernel argument", "give each argument an item of its own, with no spaces, quotes or any of # ; & | $ \\ < > { }"))
}

// readMinimums completes each role that is given from the defaults.
func readMinimums(f field) map[string]plan.Minimum {
	var minimums map[string]plan.Minimum
	for _, role := range []string{"master", "worker", "arbiter", "sno"} {
		if m := f.Get(role); m.Given() {
			usual := plan.DefaultMinimums()[role]
			if minimums == nil {
				minimums = map[string]plan.Minimum{}
			}
			minimums[role] = plan.Minimum{
				CPUs:      m.Get("cpus").Count().Or(usual.CPUs).V,
				MemoryMiB: m.Get("memoryMiB").Count().Or(usual.MemoryMiB).V,
				DiskGB:    m.Get("diskGB").Count().Or(usual.DiskGB).V,
			}
		}
	}
	return minimums
}

func (l *loader) readRoleIgnition(f field) map[plan.Role]plan.Secret {
	var configs map[plan.Role]plan.Secret
	for _, role := range []plan.Role{plan.Master, plan.Worker, plan.Arbiter} {
		if name := f.Get(string(role)).Text(); name.OK() {
			if configs == nil {
				configs = map[plan.Role]plan.Secret{}
			}
			configs[role] = l.ignitionFile(name)
		}
	}
	return configs
}

// ignitionFile reads and validates an Ignition config. Findings stand at its name, since its text is all secret.
func (l *loader) ignitionFile(name cluster.Value[string]) plan.Secret {
	data, err := l.readFile(l.resolve(name.V))
	if err != nil {
		l.Findings.Errorf(name.Pos, codes.UnreadableFile, "cannot read %s: %v", located.Clip(name.V), err).
			WithValue(located.Clip(name.V)).Fix("give the path of an Ignition file, relative to agentgen.yaml")
		return ""
	}
	text := yamltree.DecodeText(data)
	if _, report, err := ignition.Parse([]byte(text)); err != nil {
		why := err.Error()
		for _, e := range report.Entries {
			if e.Kind.IsFatal() && e.Context.Len() > 0 {
				why += "; see " + e.Context.String()
			}
		}
		l.Findings.Errorf(name.Pos, codes.InvalidIgnition, "%s is not a valid Ignition config: %s", name.V, why).
			WithValue(name.V).Fix("give Ignition JSON of spec 3; convert a Butane file with butane first")
	}
	return plan.Secret(text)
}

func readEngine(f field) plan.Engine {
	e := plan.Engine{DataCollection: f.Get("dataCollection").Bool().V}
	for _, tag := range engine.Tags() {
		if spec := readPullSpec(f.Get("images").Get(tag)); spec.OK() {
			if e.Images == nil {
				e.Images = map[string]string{}
			}
			e.Images[tag] = spec.V
		}
	}
	return e
}
