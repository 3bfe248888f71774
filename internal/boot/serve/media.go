package serve

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"agentgen/internal/media/build"
	"agentgen/pkg/image"
)

// Kind says what an offered file is. The values are part of the JSON output.
type Kind string

// The kinds of file.
const (
	KindISO        Kind = "iso"
	KindMinimalISO Kind = "minimal-iso"
	KindScript     Kind = "ipxe"
	KindKernel     Kind = "kernel"
	KindInitrd     Kind = "initrd"
	KindRootFS     Kind = "rootfs"
)

// File is a file on offer.
type File struct {
	Kind Kind   `json:"kind"`
	URL  string `json:"url"`
	Size int64  `json:"size"`
}

// OfferISO offers the full ISO, or the minimal one with the PXE files, whose root file system it needs. It returns
// the ISO's URL.
func (s *Server) OfferISO(ctx context.Context, m *build.Media, minimal bool) (string, error) {
	offer := s.offerFull
	if minimal {
		if _, err := s.offerPXE(ctx, m); err != nil {
			return "", err
		}
		offer = s.offerMinimal
	}
	file, err := offer(ctx, m)
	return file.URL, err
}

// OfferAll offers the full ISO, the minimal one and the PXE files. What the base ISO cannot give is left out with a warning.
func (s *Server) OfferAll(ctx context.Context, m *build.Media) ([]File, error) {
	full, err := s.offerFull(ctx, m)
	if err != nil {
		return nil, err
	}
	files := []File{full}
	pxe, err := s.offerPXE(ctx, m)
	if errors.Is(err, image.ErrUnsupported) {
		s.activity.log.Warnf("there are no PXE files and no minimal ISO: %v", err)
		return files, nil
	} else if err != nil {
		return nil, err
	}
	switch minimal, err := s.offerMinimal(ctx, m); {
	case err == nil:
		files = append(files, minimal)
	case errors.Is(err, image.ErrUnsupported):
		s.activity.log.Warnf("there is no minimal ISO: %v", err)
	default:
		return nil, err
	}
	return append(files, pxe...), nil
}

func (s *Server) offer(kind Kind, name string, content Content) File {
	return File{kind, s.Add(name, content), content.Size()}
}

func (s *Server) offerFull(ctx context.Context, m *build.Media) (File, error) {
	iso, err := m.Full(ctx)
	if err != nil {
		return File{}, err
	}
	return s.offer(KindISO, m.Names.ISO, iso), nil
}

// offerMinimal follows offerPXE, which points the media at this server's root file system.
func (s *Server) offerMinimal(ctx context.Context, m *build.Media) (File, error) {
	iso, err := m.Minimal(ctx)
	if err != nil {
		return File{}, err
	}
	// Some BMCs take only URLs that end in .iso.
	return s.offer(KindMinimalISO, strings.TrimSuffix(m.Names.ISO, ".iso")+"-minimal.iso", iso), nil
}

func (s *Server) offerPXE(ctx context.Context, m *build.Media) ([]File, error) {
	m.ServeFrom(s.BaseURL())
	pxe, err := m.PXE(ctx)
	if err != nil {
		return nil, err
	}
	return []File{
		s.offer(KindScript, m.Names.Script, bytes.NewReader(pxe.Script)),
		s.offer(KindKernel, m.Names.Kernel, pxe.Kernel),
		s.offer(KindInitrd, m.Names.Initrd, pxe.Initrd),
		s.offer(KindRootFS, m.Names.RootFS, pxe.RootFS),
	}, nil
}
