package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/ocmirror"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// initMirror is the part of init that takes oc-mirror's results.
type initMirror struct {
	dir, caFile string
	ca          []byte
	results     *ocmirror.Results
	// existing is what the directory held before.
	existing *cluster.Cluster
}

func (m *initMirror) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&m.dir, "mirror", "", "the `folder` of oc-mirror's results: cluster-resources, or version 1's results-N")
	flags.StringVar(&m.caFile, "mirror-ca", "", "the PEM `file` of the authority that signed the mirror's certificate")
}

// readMirror comes before any question. It reports whether the mirror is all that there is to add, to a cluster that exists.
func (c *initCommand) readMirror() (only bool, err error) {
	m := &c.mirror
	if !c.cmd.Flags().Changed("mirror") {
		if c.cmd.Flags().Changed("mirror-ca") {
			return false, exit.Usage.Errorf("--mirror-ca needs --mirror")
		}
		return false, nil
	}
	if c.cmd.Flags().Changed("mirror-ca") {
		if m.ca, err = scaffold.ReadFile(m.caFile); err != nil {
			return false, exit.Usage.Errorf("--mirror-ca: %v", err)
		}
	}
	var findings diag.List
	m.results, findings = ocmirror.Read(cmp.Or(m.dir, "."))
	if err := c.report(findings); err != nil {
		return false, err
	}
	site, err := c.load(c.cmd, manifest.Flags{})
	if err != nil {
		return false, err
	}
	m.existing, only = site.Cluster, site.Form != ""
	c.cmd.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		only = only && (!f.Changed || f.Name == "mirror" || f.Name == "mirror-ca" || f.Name == "format")
	})
	return only, nil
}

// fitMirror chooses the release that the options or the directory ask for, and returns the options with it.
// Without --mirror it adds nothing.
func (c *initCommand) fitMirror() (*ocmirror.Addition, scaffold.Options, error) {
	m, options := &c.mirror, c.options
	if m.results == nil {
		return new(ocmirror.Addition), options, nil
	}
	asked := cluster.At(c.options.Release, diag.Pos{File: "--release"})
	if asked.V == "" && m.existing.Release.OK() {
		asked = m.existing.Release
	}
	added, findings := m.results.Add(m.existing, asked, cmp.Or(c.options.Architecture, m.existing.Architecture()), m.ca)
	options.Release = added.Release
	return added, options, c.report(findings)
}

// addMirror adds the mirror's files to a cluster that exists.
func (c *initCommand) addMirror(format string) error {
	added, _, err := c.fitMirror()
	if err != nil {
		return err
	}
	site, err := c.load(c.cmd, manifest.Flags{Drafts: added.Files, Secrets: manifest.SecretsIfThere})
	if err != nil {
		return err
	}
	own, others := added.Review(c.dir, site.Cluster, site.Findings)
	if err := reportFindings(c.cmd.ErrOrStderr(), append(own, others...)); err != nil {
		return fmt.Errorf("%w, so nothing was written", err)
	}
	paths, err := manifest.WriteNew(c.cmd.Context(), c.dir, added.Files)
	if err != nil {
		return err
	}
	c.sayWhatIsLeft(added, site.Release.V)
	return listOutputs(c.cmd.OutOrStdout(), format, paths)
}

// sayWhatIsLeft lists what the user must still do. release is the one that the directory now names.
func (c *initCommand) sayWhatIsLeft(added *ocmirror.Addition, release string) {
	for _, why := range added.LeftOut {
		c.log.Infof("Left out %s", prose.Printable(why))
	}
	if added.Release != "" && added.Release != release {
		c.log.Infof("To install exactly what was mirrored, put this in agentgen.yaml: release: %s", added.Release)
	}
}
