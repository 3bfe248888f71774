package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	ignition "github.com/coreos/ignition/v2/config"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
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
		l.ignitionField.ignore("only the install mode os uses it")
		s.RoleIgnition = nil
	}
}

func (l *loader) readSettings(doc field) {
	head := doc.openObject("version")
	if v := head.get("version").count(); v.OK() && v.V != SettingsVersion {
		l.findings.Errorf(v.Pos, codes.UnsupportedVersion, "agentgen.yaml has format version %d, and this agentgen reads version %d", v.V, SettingsVersion).
			Fix(`use a newer agentgen, or write "version: %d"`, SettingsVersion)
		return
	}
	o := head.object(`version release baseISO output minimal autoInstall installMode nodeBinary kernelArguments
		minimums ignition engine windows`)
	s := &l.c.Settings
	s.Release = o.get("release").text()
	s.BaseISO = l.resolve(o.get("baseISO").text().V)
	s.Output = l.resolve(o.get("output").text().V)
	s.NodeBinary = l.resolve(o.get("nodeBinary").text().V)
	l.minimal = o.get("minimal").boolean()
	s.AutoInstall = o.get("autoInstall").boolean().Or(s.AutoInstall).V
	s.Mode = plan.Mode(o.get("installMode").oneOf(plan.Modes...).V)
	s.KernelArguments = listOf(o.get("kernelArguments"), field.kernelArgument).Values()
	s.Minimums = readMinimums(o.get("minimums"))
	l.ignitionField = o.get("ignition")
	s.RoleIgnition = l.readRoleIgnition(l.ignitionField)
	s.Engine = readEngine(o.get("engine"))
	if windows := o.get("windows"); windows.given() {
		s.Windows = windows.node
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

// kernelArgument refuses what a boot loader would read as syntax of its own.
func (f field) kernelArgument() cluster.Value[string] {
	return parsed(f, func(text string) (string, bool) {
		return text, !strings.ContainsFunc(text, func(r rune) bool {
			return r > unicode.MaxASCII || r <= ' ' || strings.ContainsRune("#;&|$`'\"\\<>{}\x7f", r)
		})
	}, f.mustBe("one kernel argument", "give each argument an item of its own, with no spaces, quotes or any of # ; & | $ \\ < > { }"))
}

// readMinimums completes each role that is given from the defaults.
func readMinimums(f field) map[string]plan.Minimum {
	o := f.object("master worker arbiter sno")
	var minimums map[string]plan.Minimum
	for _, role := range o.keys {
		if given := o.get(role); given.given() {
			m, usual := given.object("cpus memoryMiB diskGB"), plan.DefaultMinimums()[role]
			if minimums == nil {
				minimums = map[string]plan.Minimum{}
			}
			minimums[role] = plan.Minimum{
				CPUs:      m.get("cpus").count().Or(usual.CPUs).V,
				MemoryMiB: m.get("memoryMiB").count().Or(usual.MemoryMiB).V,
				DiskGB:    m.get("diskGB").count().Or(usual.DiskGB).V,
			}
		}
	}
	return minimums
}

func (l *loader) readRoleIgnition(f field) map[plan.Role]plan.Secret {
	o := f.object("master worker arbiter")
	var configs map[plan.Role]plan.Secret
	for _, role := range o.keys {
		if name := o.get(role).text(); name.OK() {
			if configs == nil {
				configs = map[plan.Role]plan.Secret{}
			}
			configs[plan.Role(role)] = l.ignitionFile(name)
		}
	}
	return configs
}

// ignitionFile reads and validates an Ignition config. Findings stand at its name, since its text is all secret.
func (l *loader) ignitionFile(name cluster.Value[string]) plan.Secret {
	data, err := l.readFile(l.resolve(name.V))
	if err != nil {
		l.findings.Errorf(name.Pos, codes.UnreadableFile, "cannot read %s: %v", clip(name.V), err).
			WithValue(clip(name.V)).Fix("give the path of an Ignition file, relative to agentgen.yaml")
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
		l.findings.Errorf(name.Pos, codes.InvalidIgnition, "%s is not a valid Ignition config: %s", name.V, why).
			WithValue(name.V).Fix("give Ignition JSON of spec 3; convert a Butane file with butane first")
	}
	return plan.Secret(text)
}

func readEngine(f field) plan.Engine {
	o := f.object("images dataCollection")
	engine := plan.Engine{DataCollection: o.get("dataCollection").boolean().V}
	images := o.get("images").object(`agent-installer-api-server agent-installer-node-agent agent-installer-orchestrator
		agent-installer-csr-approver`)
	for _, tag := range images.keys {
		if spec := images.get(tag).pullSpec(); spec.OK() {
			if engine.Images == nil {
				engine.Images = map[string]string{}
			}
			engine.Images[tag] = spec.V
		}
	}
	return engine
}
