package build

import (
	"cmp"
	"context"
	"io"
	"os"

	"agentgen/internal/output"
	"agentgen/pkg/asset"
	"agentgen/pkg/image"
)

// Save writes a set of outputs, in openshift-install's places if the set includes Upstream. The result also lists the
// files in auth/ that people need. A site of a fleet keeps each file that would not change.
func (m *Media) Save(ctx context.Context, set Set) ([]output.Result, error) {
	wanted, err := m.Outputs(ctx, set&^FullISO)
	if err != nil {
		return nil, err
	}
	if set&FullISO != 0 {
		wanted = append([]Output{outputOf(KindISO)}, wanted...)
	}
	var files []output.File
	for _, o := range wanted {
		path := o.Path(m.Cluster, set&Upstream != 0)
		if o.sets == ConfigImage {
			path = cmp.Or(m.ConfigPath, path)
		}
		files = append(files, output.File{Path: path, Mode: o.Mode, Fill: func(f *os.File) error { return m.fill(ctx, f, o) }})
	}
	var written []output.Result
	if guard := output.For(m.Cluster, m.file); m.FleetSite == "" {
		written, err = guard.Write(ctx, files...)
	} else {
		written, err = m.openLedger().writeChanged(ctx, guard, wanted, files)
	}
	if err != nil || !m.Settings.Mode.CreatesCluster() {
		return written, err
	}
	auth, err := m.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	return append(written, auth.ForPeople(m.Settings.AuthDir)...), nil
}

func (m *Media) fill(ctx context.Context, f *os.File, o Output) error {
	if o.Kind == KindISO {
		// The payload is made while the kernel copies the base.
		_, err := m.base.SaveFull(ctx, f, func() (image.Payload, error) { return asset.Get(ctx, m.Run, payload) })
		return err
	}
	if part, ok := o.Content.(*image.Image); ok {
		return part.Save(ctx, f)
	}
	_, err := io.Copy(f, io.NewSectionReader(o.Content, 0, o.Content.Size()))
	return err
}
