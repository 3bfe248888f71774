package build

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/atomicfile"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// A file that holds the Ignition config is a credential. The kernel and the rootfs are the base's own.
const (
	private fs.FileMode = 0o600
	public  fs.FileMode = 0o644
)

// SaveISO writes the ISO that the settings ask for to path. A minimal one that fetches its root file system from
// bootArtifactsBaseURL comes with that file, in artifactsDir. It returns the files written.
func (m *Media) SaveISO(ctx context.Context, path, artifactsDir string) ([]string, error) {
	if !m.cluster.Settings.Minimal {
		return []string{path}, m.write(path, private, func(f *os.File) error {
			// The payload is made while the kernel copies the base.
			_, err := m.base.SaveFull(ctx, f, func() (image.Payload, error) { return asset.Get(ctx, &m.run, payload) })
			return err
		})
	}
	iso, err := m.Minimal(ctx)
	if err != nil {
		return nil, err
	}
	written := []string{path}
	if m.cluster.BootArtifactsBaseURL.V != "" {
		pxe, err := m.PXE(ctx)
		if err != nil {
			return nil, err
		}
		written = append(written, filepath.Join(artifactsDir, m.Names.RootFS))
		if err := m.save(ctx, written[1], public, pxe.RootFS); err != nil {
			return nil, err
		}
	}
	return written, m.save(ctx, path, private, iso)
}

// SavePXE writes the files for a network boot into dir, and returns them.
func (m *Media) SavePXE(ctx context.Context, dir string) ([]string, error) {
	pxe, err := m.PXE(ctx)
	if err != nil {
		return nil, err
	}
	var written []string
	// The largest goes first, so that a full disk is most likely to leave the old set as it was.
	for _, file := range []struct {
		name    string
		mode    fs.FileMode
		content *image.Image
	}{{m.Names.RootFS, public, pxe.RootFS}, {m.Names.Initrd, private, pxe.Initrd}, {m.Names.Kernel, public, pxe.Kernel}} {
		path := filepath.Join(dir, file.name)
		if err := m.save(ctx, path, file.mode, file.content); err != nil {
			return nil, err
		}
		written = append(written, path)
	}
	if pxe.Script == nil {
		return written, nil
	}
	path := filepath.Join(dir, m.Names.Script)
	return append(written, path), atomicfile.WriteFile(path, pxe.Script, public)
}

func (m *Media) save(ctx context.Context, path string, mode fs.FileMode, content *image.Image) error {
	return m.write(path, mode, func(f *os.File) error { return content.Save(ctx, f) })
}

// write replaces path, unless that is one of the build's own inputs or lies among the secrets.
func (m *Media) write(path string, mode fs.FileMode, fill func(*os.File) error) error {
	// The secrets of a first build are made during the write, so their folder is refused by name.
	folder, _ := filepath.Abs(filepath.Dir(path))
	if auth, err := filepath.Abs(secrets.Path(m.cluster.Dir, "")); err == nil && folder == auth {
		return fmt.Errorf("the output %s would lie among the cluster's secrets: choose another with --output", path)
	}
	if target, err := os.Stat(path); err == nil {
		inputs, _ := filepath.Glob(secrets.Path(m.cluster.Dir, "*"))
		inputs = append(inputs, m.file, m.cluster.Settings.NodeBinary)
		for _, input := range slices.AppendSeq(inputs, maps.Keys(m.cluster.Sources)) {
			if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
				return fmt.Errorf("the output %s would replace the input %s: choose another with --output", path, input)
			}
		}
	}
	return atomicfile.Write(path, mode, fill)
}
