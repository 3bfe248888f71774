// Package configimage is the versioned file that brings a cluster to hosts that booted the generic image, and the rule
// for which hosts may take it.
package configimage

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

// Version is the format that this release writes.
const Version = 1

// The names, which no later format may change. Label and FileName fit a FAT file system too.
const (
	ISOName  = "agentconfig.noarch.iso"
	Label    = "AGENTGENCFG"
	FileName = "agentgen.gz"
	// UpstreamLabel is that of openshift-install's config image.
	UpstreamLabel = "agent_configimage"
	// Unit waits for the config image. Only a generic image has it.
	Unit = "agentgen-config.service"
)

// maxSize limits the unpacked file.
const maxSize = 256 << 20

// Like every error here, these read as the end of a sentence about the config image.
var (
	ErrUpstream = errors.New("it is openshift-install's config image, which only that program's images can use: make one with 'agentgen create config-image'")
	ErrDamaged  = errors.New("it is damaged or cut short: copy it again")
)

// Config is the file's content.
type Config struct {
	Version int `json:"version"`
	// MadeBy is the version of agentgen.
	MadeBy string `json:"madeBy"`
	// KernelArguments are those that the cluster's own ISO would add. A host must have booted with them.
	KernelArguments []string `json:"kernelArguments,omitempty"`
	// NeedsOVS is set when a host's address is on Open vSwitch.
	NeedsOVS bool       `json:"needsOVS,omitempty"`
	Plan     *plan.Plan `json:"plan"`
}

// Encode returns the file: JSON in gzip, whose checksum shows a bad copy.
func (c *Config) Encode() ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(w).Encode(c), w.Close())
	return packed.Bytes(), err
}

// Decode reads the file. A generic image may be years older than the file, so a setting that is unknown here is an error.
func Decode(file io.Reader) (*Config, error) {
	packed, err := gzip.NewReader(file)
	if err != nil {
		return nil, ErrDamaged
	}
	data, err := io.ReadAll(io.LimitReader(packed, maxSize))
	var head struct {
		Version int
		MadeBy  string
	}
	if err != nil || json.Unmarshal(data, &head) != nil || head.Version < 1 {
		return nil, ErrDamaged
	}
	newer := func(format string, args ...any) (*Config, error) {
		return nil, fmt.Errorf("it was made by agentgen %s and %s: make both images with the same agentgen", head.MadeBy, fmt.Sprintf(format, args...))
	}
	if head.Version > Version {
		return newer("has format version %d, while this one reads up to %d", head.Version, Version)
	}
	var c Config
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&c)
	// Other messages of the decoder may quote a secret.
	switch name, unknown := strings.CutPrefix(fmt.Sprint(err), "json: unknown field "); {
	case unknown:
		return newer("has the setting %s, which this one does not know", name)
	case err != nil || c.Plan == nil || c.Plan.Version < 1:
		return nil, ErrDamaged
	case c.Plan.Version > plan.Version:
		return newer("has a plan of version %d, while this one reads up to %d", c.Plan.Version, plan.Version)
	case !slices.Contains(plan.Modes, string(c.Plan.Mode)):
		return newer("has the install mode %q, which this one does not take", c.Plan.Mode)
	}
	return &c, nil
}

// Boot is what only another boot can change about a host.
type Boot struct {
	Architecture string
	// Base is the live ISO's label, and empty when the host did not boot from one.
	Base            string
	KernelArguments []string
}

// Check says why a host that booted so cannot run the cluster.
func (c *Config) Check(b Boot) error {
	p, base := c.Plan, engine.ParseBase(b.Base)
	overrides, _ := engine.ReadOverrides(&p.Cluster) // The loader writes only overrides that parse.
	gap, _ := base.Gap(p.Release.Version, overrides.OSImageStream)
	missing := slices.DeleteFunc(slices.Clone(c.KernelArguments), func(arg string) bool { return slices.Contains(b.KernelArguments, arg) })
	switch fips := slices.Contains(b.KernelArguments, plan.FIPSArgument); {
	case p.Cluster.Architecture != b.Architecture:
		return fmt.Errorf("the cluster is %s and this host is %s: give the host its own cluster's config image", p.Cluster.Architecture, b.Architecture)
	case gap.Blocks && p.Mode.UsesEngine():
		return fmt.Errorf("%s. Name another release, or boot a generic image made from this release's base", gap.Message)
	case c.NeedsOVS && base.LacksOVS():
		return fmt.Errorf("a host's address needs Open vSwitch, and the base ISO %s has none: put the address on the NIC, bond or VLAN itself", b.Base)
	case p.Cluster.FIPS && !fips:
		return fmt.Errorf("the cluster needs FIPS, which only a boot can turn on: boot a generic image made with %s", Flags(missing))
	case len(missing) > 0:
		return fmt.Errorf("the cluster has kernel arguments that this host did not boot with: boot a generic image made with %s", Flags(missing))
	case fips && !p.Cluster.FIPS && !slices.Contains(c.KernelArguments, plan.FIPSArgument):
		return errors.New("this host booted in FIPS mode, and the cluster has no FIPS: set fips in install-config.yaml, or boot a generic image without fips=1")
	}
	return nil
}

// Flags returns those with which "create image --unconfigured" adds kernel arguments, less what is secret in them.
func Flags(arguments []string) string {
	var flags []string
	for _, argument := range arguments {
		flags = append(flags, "--kernel-argument "+redact.Mask(argument))
	}
	return strings.Join(flags, " ")
}
