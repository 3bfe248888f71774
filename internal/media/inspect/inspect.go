// Package inspect describes a live ISO or a config image. It shows only what it knows to be harmless, so a secret that it has never
// heard of stays hidden too.
package inspect

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"agentgen/internal/media/configiso"
	"agentgen/internal/media/ignition"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/image"
)

// Report is the output of "agentgen inspect --format json".
type Report struct {
	Size         int64  `json:"size"`
	VolumeID     string `json:"volumeID"`
	Architecture string `json:"architecture"`
	Minimal      bool   `json:"minimal"`
	// HasMinimal is set if a minimal ISO can be made from this one's base.
	HasMinimal      bool     `json:"hasMinimal"`
	Customised      bool     `json:"customised"`
	KernelArguments []string `json:"kernelArguments,omitempty"`
	// InitramfsProfiles name the keyfiles that apply before the root file system is there.
	InitramfsProfiles []string  `json:"initramfsProfiles,omitempty"`
	Ignition          *Ignition `json:"ignition,omitempty"`
	// Generic is set for an image whose hosts wait for a config image, and ConfigImage for one of those. The hosts must
	// have booted with its KernelArguments.
	Generic     bool `json:"generic,omitempty"`
	ConfigImage bool `json:"configImage,omitempty"`
	// Node is set for an image that agentgen made to boot, and Plan for one that holds a cluster.
	Node *Node `json:"node,omitempty"`
	Plan *Plan `json:"plan,omitempty"`
	// Credentials name those in the kernel arguments and in the plan.
	Credentials []string `json:"credentials,omitempty"`

	// MadeBy is the version of that agentgen, if the image says.
	MadeBy string `json:"madeBy,omitempty"`

	// Whole is the plan with its secrets.
	Whole *plan.Plan `json:"-"`
	// Secrets is the set that clears the report.
	Secrets *redact.Redactor `json:"-"`
}

// Ignition sums up the config.
type Ignition struct {
	Version string   `json:"version"`
	Size    int      `json:"size"`
	Files   []string `json:"files,omitempty"`
	Units   []string `json:"units,omitempty"`
}

// Node is the agentgen-node that an image carries.
type Node struct {
	Architecture string `json:"architecture"`
	Size         int64  `json:"size"`
	SHA256       string `json:"sha256"`
}

// Read reads any kind of image. A config image has no Contents but for its size, label, architecture and kernel arguments.
func Read(path string) (*Report, *image.Contents, error) {
	config, err := configiso.Read(path)
	if err == nil {
		return describeConfig(path, config)
	} else if !errors.Is(err, configiso.ErrOther) {
		return nil, nil, err
	}
	contents, err := image.ReadFile(path)
	if err != nil {
		return nil, nil, exit.InvalidInput.Wrap(err)
	}
	r, err := Describe(contents)
	if err != nil {
		err = exit.InvalidInput.Errorf("%s: %w", path, err)
	}
	return r, contents, err
}

func describeConfig(path string, config *configimage.Config) (*Report, *image.Contents, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	c := &image.Contents{Size: info.Size(), VolumeID: configimage.Label, Architecture: config.Plan.Cluster.Architecture}
	c.Payload.KernelArgs = config.KernelArguments
	r, err := Describe(c)
	if err != nil {
		return nil, nil, err
	}
	r.ConfigImage, r.MadeBy = true, config.MadeBy
	r.showPlan(config.Plan, nil) // A plan lists the secrets of its own kernel arguments.
	return r, c, nil
}

// Describe reports on what was read from a live ISO.
func Describe(c *image.Contents) (*Report, error) {
	r := &Report{
		Size: c.Size, VolumeID: c.VolumeID, Architecture: c.Architecture,
		Minimal: c.Minimal, HasMinimal: c.HasMinimal, Customised: c.Customised,
	}
	var inArguments []plan.Secret
	for _, arg := range c.Payload.KernelArgs {
		// Any user of a host can read its kernel arguments, so they are shown but for what is secret in them.
		r.KernelArguments = append(r.KernelArguments, redact.Mask(arg))
		if found := redact.Find(arg); len(found) > 0 {
			name, _, _ := strings.Cut(redact.Mask(arg), "=")
			r.Credentials, inArguments = append(r.Credentials, "the kernel argument "+name), append(inArguments, found...)
		}
	}
	r.Secrets = redact.New(nil, inArguments...)
	for _, k := range c.Payload.Keyfiles {
		r.InitramfsProfiles = append(r.InitramfsProfiles, k.Name)
		if len(redact.Find(string(k.Content))) > 0 {
			r.Credentials = append(r.Credentials, "network secrets in "+k.Name)
		}
	}
	if c.Payload.Ignition == nil {
		return r, nil
	}
	config, err := parseConfig(c.Payload.Ignition)
	if err != nil {
		return nil, err
	}
	r.Ignition = &Ignition{Version: config.Ignition.Version, Size: len(c.Payload.Ignition)}
	for _, unit := range config.Systemd.Units {
		r.Ignition.Units = append(r.Ignition.Units, unit.Name)
		r.Generic = r.Generic || unit.Name == configimage.Unit
	}
	for _, f := range config.Storage.Files {
		r.Ignition.Files = append(r.Ignition.Files, f.Path)
		switch f.Path {
		case plan.Path:
			err = r.readPlan(f, inArguments)
		case ignition.MadeByPath:
			r.MadeBy, err = readMadeBy(f)
		case plan.NodeBinary:
			r.Node, err = readNode(f)
		}
		if err != nil {
			return nil, fmt.Errorf("%s in the Ignition config: %w", f.Path, err)
		}
	}
	return r, nil
}

func readMadeBy(f file) (string, error) {
	content, err := f.open()
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(content, 100))
	return strings.TrimSpace(string(text)), err
}

func readNode(f file) (*Node, error) {
	content, err := f.open()
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	header := make([]byte, 20)
	n, _ := io.ReadFull(io.TeeReader(content, hash), header) // A short file is no ELF, and other errors come again.
	rest, err := io.Copy(hash, content)
	if err != nil {
		return nil, err
	}
	node := &Node{Architecture: "unknown", Size: int64(n) + rest, SHA256: hex.EncodeToString(hash.Sum(nil))}
	if strings.HasPrefix(string(header), elf.ELFMAG) {
		switch elf.Machine(binary.LittleEndian.Uint16(header[18:])) {
		case elf.EM_X86_64:
			node.Architecture = "x86_64"
		case elf.EM_AARCH64:
			node.Architecture = "aarch64"
		}
	}
	return node, nil
}
