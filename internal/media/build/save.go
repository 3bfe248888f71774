package build

import (
	"context"
	"fmt"
	"io"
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

// Save writes a set of outputs, in openshift-install's places if the set includes Upstream. It returns their paths.
func (m *Media) Save(ctx context.Context, set Set) (paths []string, err error) {
	upstream := set&Upstream != 0
	if set&FullISO != 0 {
		paths = append(paths, outputs[0].Path(m.Cluster, upstream))
		if err := m.write(paths[0], private, func(f *os.File) error {
			// The payload is made while the kernel copies the base.
			_, err := m.base.SaveFull(ctx, f, func() (image.Payload, error) { return asset.Get(ctx, m.Run, payload) })
			return err
		}); err != nil {
			return nil, err
		}
	}
	rest, err := m.Outputs(ctx, set&^FullISO)
	for _, o := range rest {
		path := o.Path(m.Cluster, upstream)
		if err := m.write(path, o.Mode, func(f *os.File) error { return save(ctx, f, o.Content) }); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, err
}

func save(ctx context.Context, f *os.File, content Content) error {
	if part, ok := content.(*image.Image); ok {
		return part.Save(ctx, f)
	}
	_, err := io.Copy(f, io.NewSectionReader(content, 0, content.Size()))
	return err
}

// write replaces path, unless that is one of the build's own inputs or lies among the secrets.
func (m *Media) write(path string, mode fs.FileMode, fill func(*os.File) error) error {
	// The secrets of a first build are made during the write, so their folder is refused by name.
	folder, _ := filepath.Abs(filepath.Dir(path))
	if auth, err := filepath.Abs(secrets.Path(m.Dir, "")); err == nil && folder == auth {
		return fmt.Errorf("the output %s would lie among the cluster's secrets: choose another with --output", path)
	}
	if target, err := os.Stat(path); err == nil {
		inputs, _ := filepath.Glob(secrets.Path(m.Dir, "*"))
		inputs = append(inputs, m.file, m.Settings.NodeBinary)
		for _, input := range slices.AppendSeq(inputs, maps.Keys(m.Sources)) {
			if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
				return fmt.Errorf("the output %s would replace the input %s: choose another with --output", path, input)
			}
		}
	}
	return atomicfile.Write(path, mode, fill)
}
