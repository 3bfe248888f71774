package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	ignition "github.com/coreos/ignition/v2/config"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/output"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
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
	s.Strict, l.outside.mode, l.Elsewhere = flags.Strict, flags.Secrets, l.elsewhere
	if flags.PullSecret != "" {
		l.outside.pullSecret = l.secretFile(flags.PullSecret, diag.Pos{File: pullSecretFlag}, true)
	}
	if doc, _, found := l.topDocument("agentgen"); found {
		l.readSettings(doc)
		l.nameFiles(doc.Node)
	}
	if flags.Release != "" {
		s.Release = cluster.At(flags.Release, diag.Pos{File: releaseFlag})
	}
	s.BaseISO = cmp.Or(plan.Secret(flags.BaseISO), s.BaseISO, plan.Secret(strings.TrimPrefix(os.Getenv(baseISOVariable), "file://")))
	l.Secrets = slices.Concat(l.Secrets, redact.Find(string(s.BaseISO)), redact.Find(flags.Release), redact.Find(os.Getenv(releaseVariable)))
	l.settleAuthDir(flags)
	s.Output = cmp.Or(flags.Output, s.Output)
	s.NodeBinary = cmp.Or(flags.NodeBinary, s.NodeBinary)
	s.Mode = cmp.Or(flags.Mode, s.Mode, plan.ModeOpenShift)
	if flags.AutoInstall != nil {
		s.AutoInstall = *flags.AutoInstall
	}
	if flags.Minimal != nil {
		l.minimal = cluster.At(*flags.Minimal, diag.Pos{File: "--minimal"})
	}
	l.imagePolicy(l.policyOff)
	if !s.Mode.UsesEngine() {
		l.dropDayOne()
	}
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
	s.BaseISO = plan.Secret(o.Get("baseISO").File().V)
	if out := o.Get("output"); out.Given() && l.isShared(out.Pos.File) {
		out.Ignore("each site's image goes into its own folder")
	} else {
		s.Output = out.File().V
	}
	s.NodeBinary = o.Get("nodeBinary").File().V
	if l.authDir = o.Get("authDir").File(); l.authDir.OK() && l.isShared(l.authDir.Pos.File) {
		l.authDir.V = filepath.Join(l.authDir.V, l.site.Name)
	}
	l.readOutside(o.Get("secrets"))
	l.cabling = readCabling(o.Get("hosts"))
	l.minimal = o.Get("minimal").Bool()
	s.AutoInstall = o.Get("autoInstall").Bool().Or(s.AutoInstall).V
	s.NoConsoleForm = !o.Get("consoleForm").Bool().Or(true).V
	s.Mode = plan.Mode(o.Get("installMode").OneOf(plan.Modes...).V)
	s.KernelArguments = located.ListOf(o.Get("kernelArguments"), readKernelArgument).Values()
	s.Minimums = readEach(o.Get("minimums"), []string{"master", "worker", "arbiter", "sno"}, readMinimum)
	l.ignitionField = o.Get("ignition")
	s.RoleIgnition = readEach(l.ignitionField, []plan.Role{plan.Master, plan.Worker, plan.Arbiter}, l.ignitionFile)
	s.Engine.DataCollection = o.Get("engine").Get("dataCollection").Bool().V
	l.policyOff = o.Get("engine").Get("disableImagePolicy").Bool()
	s.Engine.Images = readEach(o.Get("engine").Get("images"), engine.Tags(), func(_ string, f field) string { return readPullSpec(f).V })
	l.dayOneFields = []field{o.Get("operators"), o.Get("roles")}
	l.readOperators(o.Get("operators"))
	l.readRoles(o.Get("roles"))
	if windows := o.Get("windows"); windows.Given() {
		s.Windows = windows.Node
	}
}

// settleAuthDir refuses a folder around the inputs, which its .gitignore would hide.
func (l *loader) settleAuthDir(flags Flags) {
	if flags.AuthDir != "" {
		l.authDir = cluster.At(flags.AuthDir, diag.Pos{File: "--auth-dir"})
	}
	l.c.Settings.AuthDir = cmp.Or(l.authDir.V, l.path(output.AuthFolder))
	if l.authDir.OK() && output.Holds(l.authDir.V, l.path("agentgen.yaml")) {
		l.Findings.Errorf(l.authDir.Pos, codes.InvalidValue, "the folder for the secrets, %s, holds the cluster's directory", l.authDir.V).
			WithValue(l.authDir.V).Fix("give the secrets a folder of their own")
	}
}

// nameFiles takes every value under n for the name of an input, so that no key that names one can be overlooked.
func (l *loader) nameFiles(n *yamltree.Node) {
	if n.IsNull() {
		return
	}
	l.c.Settings.Named = append(l.c.Settings.Named, cluster.Resolve(filepath.Dir(n.Pos.File), strings.TrimPrefix(n.Text, "file://")))
	for _, item := range n.Items {
		l.nameFiles(item)
	}
	for _, p := range n.Pairs {
		if !strings.EqualFold(p.Key, "output") {
			l.nameFiles(p.Value)
		}
	}
}

// KernelArgumentRule is IsKernelArgument in words.
const KernelArgumentRule = "no spaces, quotes or any of # ; & | $ \\ < > { }"

// IsKernelArgument refuses what a boot loader would read as syntax of its own.
func IsKernelArgument(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || r <= ' ' || strings.ContainsRune("#;&|$`'\"\\<>{}\x7f", r)
	})
}

func readKernelArgument(f field) cluster.Value[plan.Secret] {
	return located.Parsed(f, func(text string) (plan.Secret, bool) { return plan.Secret(text), IsKernelArgument(text) },
		f.MustBe("one kernel argument", "give each argument an item of its own, with "+KernelArgumentRule))
}

// readEach reads those of keys that a mapping gives. With none, the result is nil.
func readEach[K ~string, V any](f field, keys []K, read func(K, field) V) (values map[K]V) {
	for _, key := range keys {
		if value := f.Get(string(key)); value.Given() {
			if values == nil {
				values = map[K]V{}
			}
			values[key] = read(key, value)
		}
	}
	return values
}

// readMinimum completes a role's minimum from the defaults.
func readMinimum(role string, f field) plan.Minimum {
	usual := plan.DefaultMinimums()[role]
	return plan.Minimum{
		CPUs:      f.Get("cpus").Count().Or(usual.CPUs).V,
		MemoryMiB: f.Get("memoryMiB").Count().Or(usual.MemoryMiB).V,
		DiskGB:    f.Get("diskGB").Count().Or(usual.DiskGB).V,
	}
}

// ignitionFile reads and validates an Ignition config. Findings stand at its name, since its text is all secret.
func (l *loader) ignitionFile(_ plan.Role, f field) plan.Secret {
	path := f.File()
	if !path.OK() {
		return ""
	}
	name := located.Clip(f.Text().V)
	data, err := l.readFile(path.V)
	if err != nil {
		f.Errorf(codes.UnreadableFile, "cannot read %s: %v", name, err).
			WithValue(name).Fix("give the path of an Ignition file, relative to agentgen.yaml")
		return ""
	}
	text := yamltree.DecodeText(data)
	l.Secrets = append(l.Secrets, redact.Find(text)...)
	if _, report, err := ignition.Parse([]byte(text)); err != nil {
		why := err.Error()
		for _, e := range report.Entries {
			if e.Kind.IsFatal() && e.Context.Len() > 0 {
				why += "; see " + e.Context.String()
			}
		}
		f.Errorf(codes.InvalidIgnition, "%s is not a valid Ignition config: %s", name, why).
			WithValue(name).Fix("give Ignition JSON of spec 3; convert a Butane file with butane first")
	}
	return plan.Secret(text)
}
