package diff

import (
	"context"
	"errors"
	"io/fs"

	"agentgen/internal/input"
	"agentgen/internal/media/build"
	"agentgen/internal/media/inspect"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/image"
)

// OfImage reads an ISO that agentgen made.
func OfImage(path string) (Side, error) {
	report, contents, err := inspect.Read(path)
	if err != nil {
		return Side{}, err
	}
	s := Side{Plan: report.Whole, KernelArguments: contents.Payload.KernelArgs, Minimal: contents.Minimal, Base: contents.VolumeID, MadeBy: report.MadeBy}
	switch {
	case report.ConfigImage:
		s.Base, s.ConfigImage = "", true
	case report.Generic:
		s.Plan, s.Generic = &plan.Plan{Cluster: plan.Cluster{Architecture: report.Architecture}}, true
	case report.Whole == nil:
		return Side{}, exit.InvalidInput.Errorf("%s was not made by agentgen, so it describes no cluster: 'agentgen inspect' shows what it holds", path)
	}
	return s, nil
}

// OfSite describes the image that a directory with no errors would give. It writes and downloads nothing.
func OfSite(ctx context.Context, site input.Site) (s Side, err error) {
	if s.Plan, s.KernelArguments, err = build.Describe(ctx, site); err != nil {
		return s, err
	}
	s.Minimal = site.Settings.Minimal
	// A base that is not a file here is left out of the comparison.
	if base, err := image.ReadFile(string(site.Settings.BaseISO)); err == nil {
		s.Base = base.VolumeID
	}
	auth, err := secrets.Load(site.Settings.AuthDir)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.Plan.Auth = auth.ForPlan(s.Plan.Mode)
	return s, nil
}
