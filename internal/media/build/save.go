package build

import (
	"context"
	"io"
	"os"

	"agentgen/internal/output"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// Save writes a set of outputs, in openshift-install's places if the set includes Upstream. The result also lists the
// files in auth/ that people need.
func (m *Media) Save(ctx context.Context, set Set) ([]output.Result, error) {
	upstream := set&Upstream != 0
	var files []output.File
	if set&FullISO != 0 {
		files = append(files, output.File{Path: outputs[0].Path(m.Cluster, upstream), Mode: private, Fill: func(f *os.File) error {
			// The payload is made while the kernel copies the base.
			_, err := m.base.SaveFull(ctx, f, func() (image.Payload, error) { return asset.Get(ctx, m.Run, payload) })
			return err
		}})
	}
	rest, err := m.Outputs(ctx, set&^FullISO)
	if err != nil {
		return nil, err
	}
	for _, o := range rest {
		files = append(files, output.File{Path: o.Path(m.Cluster, upstream), Mode: o.Mode, Fill: func(f *os.File) error { return save(ctx, f, o.Content) }})
	}
	written, err := output.For(m.Cluster, m.file).Write(ctx, files...)
	if err != nil || !m.Settings.Mode.CreatesCluster() {
		return written, err
	}
	auth, err := m.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	return append(written, auth.ForPeople(m.Settings.AuthDir)...), nil
}

func save(ctx context.Context, f *os.File, content Content) error {
	if part, ok := content.(*image.Image); ok {
		return part.Save(ctx, f)
	}
	_, err := io.Copy(f, io.NewSectionReader(content, 0, content.Size()))
	return err
}
