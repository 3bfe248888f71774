package check

import (
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
)

// releases picks out those that have a rule.
type releases func(engine.Release) bool

func always(engine.Release) bool { return true }
func never(engine.Release) bool  { return false }

// since is 4.minor and all after it.
func since(minor int) releases {
	return func(r engine.Release) bool { return !r.Before(engine.Release{Major: 4, Minor: minor}) }
}

// before is all that are older than 4.minor.
func before(minor int) releases { return func(r engine.Release) bool { return !since(minor)(r) } }

// between is 4.first to 4.last.
func between(first, last int) releases {
	return func(r engine.Release) bool { return since(first)(r) && before(last+1)(r) }
}

// enginesWithout is those whose engine does not have f.
func enginesWithout(f engine.Feature) releases {
	return func(r engine.Release) bool { return !r.Has(f) }
}

// refuses says how sure it is that the cluster's release has a rule. Without a version it goes by the newest, and is sure
// only of what the oldest refuses too. The os mode installs no release.
func (k *checker) refuses(in releases) certainty {
	r, known := engine.ParseRelease(k.ReleaseVersion())
	switch {
	case !k.Settings.Mode.UsesEngine():
	case known && in(r), !known && in(engine.Newest) && in(engine.Oldest):
		return sure
	case !known && in(engine.Newest):
		return likely
	}
	return unknown
}

// refusef reports what the installer or the engine of some releases refuses, if the cluster's may be one of them.
func (k *checker) refusef(in releases, at diag.Pos, code, format string, args ...any) *diag.Diagnostic {
	switch k.refuses(in) {
	case sure:
		return k.Errorf(at, code, format, args...)
	case likely:
		return k.Warnf(at, code, format+" (recent releases refuse this)", args...)
	}
	return new(diag.Diagnostic)
}
