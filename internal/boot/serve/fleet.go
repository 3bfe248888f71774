package serve

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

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
		url := f.add(path.Base(file.URL), func() (build.Content, error) { return f.server.recent.content(ctx, m, file.Kind) })
		files = append(files, File{Kind: file.Kind, URL: url})
	}
	return files, nil
}

// mostRecent is how many sites' files stay in memory. Those of any other are put together again, which takes milliseconds.
const mostRecent = 100

// recent holds the files of the sites that were last asked for.
type recent struct {
	mu sync.Mutex
	// order has the site that was asked for longest ago first.
	order []*build.Media
	forks map[*build.Media]*build.Media
}

func (r *recent) content(ctx context.Context, m *build.Media, kind build.Kind) (build.Content, error) {
	// This may wait for the site's keys, so it comes before the lock.
	fork, err := m.Fork(ctx)
	if err != nil {
		return nil, err
	}
	return r.keep(m, fork).Content(ctx, kind)
}

// keep returns the fork that it holds for m, which is the given one if it had none.
func (r *recent) keep(m, fork *build.Media) *build.Media {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forks == nil {
		r.forks = map[*build.Media]*build.Media{}
	}
	r.forks[m] = cmp.Or(r.forks[m], fork)
	r.order = append(slices.DeleteFunc(r.order, func(other *build.Media) bool { return other == m }), m)
	if len(r.order) > mostRecent {
		delete(r.forks, r.order[0])
		r.order = slices.Delete(r.order, 0, 1)
	}
	return r.forks[m]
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
