package serve

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"agentgen/internal/media/build"
	"agentgen/pkg/image"
)

// File is a file on offer.
type File struct {
	Kind build.Kind `json:"kind"`
	URL  string     `json:"url"`
	Size int64      `json:"size"`
}

// Offer offers a set of outputs. The media must have been opened with this server's BaseURL.
func (s *Server) Offer(ctx context.Context, m *build.Media, set build.Set) (files []File, err error) {
	auth, err := m.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	if s.stable {
		mac := hmac.New(sha256.New, []byte(auth.Token))
		mac.Write([]byte("agentgen serve path v1"))
		s.secret = hex.EncodeToString(mac.Sum(nil)[:16])
	}
	outputs, err := m.Outputs(ctx, set)
	for _, o := range outputs {
		files = append(files, File{o.Kind, s.Add(o.Name, o.Content), o.Content.Size()})
	}
	return files, err
}

// OfferAll offers the full ISO, the minimal one and the PXE files. What the base ISO cannot give is left out with a warning.
func (s *Server) OfferAll(ctx context.Context, m *build.Media) ([]File, error) {
	files, err := s.Offer(ctx, m, build.FullISO|build.MinimalISO|build.PXE)
	if errors.Is(err, image.ErrUnsupported) {
		s.activity.log.Warnf("there is no minimal ISO: %v", err)
		files, err = s.Offer(ctx, m, build.FullISO|build.PXE)
	}
	if errors.Is(err, image.ErrUnsupported) {
		s.activity.log.Warnf("there are no PXE files: %v", err)
		files, err = s.Offer(ctx, m, build.FullISO)
	}
	return files, err
}
