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
	Size int64      `json:"size,omitempty"`
}

// settle gives the folder its lasting secret, if the URLs are to be stable.
func (f *Folder) settle(ctx context.Context, m *build.Media) error {
	if !f.server.stable {
		return nil
	}
	token, err := m.Token(ctx)
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("agentgen serve path v1"))
	f.moveTo(hex.EncodeToString(mac.Sum(nil)[:16]))
	return nil
}

// Offer offers a set of outputs. The media must have been opened with this folder's BaseURL.
func (f *Folder) Offer(ctx context.Context, m *build.Media, set build.Set) (files []File, err error) {
	if err := f.settle(ctx, m); err != nil {
		return nil, err
	}
	outputs, err := m.Outputs(ctx, set)
	for _, o := range outputs {
		files = append(files, File{o.Kind, f.Add(o.Name, o.Content), o.Content.Size()})
	}
	return files, err
}

// OfferAll offers the full ISO, the minimal one and the PXE files. What the base ISO cannot give is left out with a warning.
func (f *Folder) OfferAll(ctx context.Context, m *build.Media) ([]File, error) {
	files, err := f.Offer(ctx, m, build.FullISO|build.MinimalISO|build.PXE)
	if errors.Is(err, image.ErrUnsupported) {
		f.server.activity.log.Warnf("there is no minimal ISO: %v", err)
		files, err = f.Offer(ctx, m, build.FullISO|build.PXE)
	}
	if errors.Is(err, image.ErrUnsupported) {
		f.server.activity.log.Warnf("there are no PXE files: %v", err)
		files, err = f.Offer(ctx, m, build.FullISO)
	}
	return files, err
}
