package serve

import (
	"context"
	"path"
	"slices"

	"agentgen/internal/media/build"
)

// OfferSite is OfferAll for one of many sites, whose files are each made when they are first asked for, and so have no
// size yet. Only the first site on each base is made at once, to learn what that base can give. Call it for one site at a time.
func (f *Folder) OfferSite(ctx context.Context, m *build.Media) (files []File, err error) {
	like, known := f.server.offered[m.BaseFile()]
	if !known {
		if files, err = f.OfferAll(ctx, m); err == nil {
			f.server.offered[m.BaseFile()] = files
		}
		return sizeless(files), err
	}
	if err := f.settle(ctx, m); err != nil {
		return nil, err
	}
	for _, file := range like {
		url := f.add(path.Base(file.URL), func() (build.Content, error) { return m.Content(ctx, file.Kind) })
		files = append(files, File{Kind: file.Kind, URL: url})
	}
	return files, nil
}

func sizeless(files []File) []File {
	files = slices.Clone(files)
	for i := range files {
		files[i].Size = 0
	}
	return files
}

// ServeSites is Serve, and meanwhile reads or makes each site's keys, so that few requests have to wait for them.
func (s *Server) ServeSites(ctx context.Context, sites []*build.Media) error {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, m := range sites {
			if _, err := m.Secrets(ctx); ctx.Err() != nil {
				return
			} else if err != nil {
				s.activity.log.Warnf("%s has no image: %v", m.FleetSite, err)
			}
		}
		s.activity.log.Info("The sites' keys are ready.")
	}()
	err := s.Serve(ctx)
	cancel()
	<-done
	return err
}
