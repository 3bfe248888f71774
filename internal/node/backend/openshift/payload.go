package openshift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// payload is what the release image says of itself.
type payload struct {
	engine.Release
	version   string
	multiArch bool
	// images are pull specs by payload tag, with the plan's replacements.
	images map[string]string
}

// readPayload reads a pulled release image. It runs nothing from the image, and needs no oc.
func readPayload(ctx context.Context, sys *system, p *plan.Plan) (*payload, error) {
	out, err := sys.run(ctx, "podman", "image", "mount", p.Release.Image)
	if err != nil {
		return nil, err
	}
	// An image that stays mounted does no harm.
	defer func() { _, _ = sys.run(ctx, "podman", "image", "unmount", p.Release.Image) }()
	return parsePayload(sys.path(strings.TrimSpace(out)), p.Engine.Images)
}

func parsePayload(root string, replacements map[string]string) (*payload, error) {
	var metadata struct {
		Version  string
		Metadata map[string]any
	}
	var references struct {
		Spec struct {
			Tags []struct {
				Name string
				From struct{ Name string }
			}
		}
	}
	if err := readReleaseFile(root, "release-metadata", &metadata); err != nil {
		return nil, err
	}
	if err := readReleaseFile(root, "image-references", &references); err != nil {
		return nil, err
	}
	release, ok := engine.ParseRelease(metadata.Version)
	if !ok {
		return nil, fmt.Errorf("its version, %q, is not a version number", metadata.Version)
	}
	pl := &payload{
		Release: release, version: metadata.Version, images: map[string]string{},
		multiArch: metadata.Metadata["release.openshift.io/architecture"] == "multi",
	}
	for _, tag := range references.Spec.Tags {
		pl.images[tag.Name] = tag.From.Name
	}
	maps.Copy(pl.images, replacements)
	return pl, nil
}

func readReleaseFile(root, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(root, "release-manifests", name))
	if os.IsNotExist(err) {
		return fmt.Errorf("it has no /release-manifests/%s", name)
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("reading /release-manifests/%s: %w", name, err)
	}
	return nil
}

// missingImages lists the engine's tags that have no usable pull spec.
func (pl *payload) missingImages() (tags []string) {
	for _, tag := range engine.Tags() {
		if !imagePattern.MatchString(pl.images[tag]) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// resolve puts the release's image of oc into a manifest that asks for it.
func (pl *payload) resolve(manifest string) (string, error) {
	cli := pl.images["cli"]
	if strings.Contains(manifest, plan.CLIImage) && !imagePattern.MatchString(cli) {
		return "", errors.New("it needs the image cli, which the release does not have")
	}
	return strings.ReplaceAll(manifest, plan.CLIImage, cli), nil
}

// spell returns an architecture as the engine writes it. Newer swaggers list aarch64, but POST /clusters refuses it.
func spell(arch string) string {
	if arch == "aarch64" {
		return "arm64"
	}
	return arch
}

// architecture is the payload's own, given that of the hosts.
func (pl *payload) architecture(hosts string) string {
	if pl.multiArch {
		return "multi"
	}
	return spell(hosts)
}
