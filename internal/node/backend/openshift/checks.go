package openshift

import (
	"log/slog"
	"slices"
	"sync"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/redact"
)

// The ids of the back end's own checks. The engine's validations keep theirs.
const (
	checkRelease      = "engine-release"
	checkServiceImage = "engine-image"
	checkRunning      = "engine-running"
	checkRegistered   = "engine-registered"
	checkHosts        = "engine-has-all-hosts"
	checkSettings     = "engine-host-settings"
	checkInstall      = "engine-install"
	checkAgent        = "engine-agent"
	checkSELinux      = "engine-selinux"
	checkFIPS         = "engine-fips"

	category = "engine"
)

func passed(id, message string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Success, Message: message}
}

func pending(id, message string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Pending, Message: message}
}

func failed(id, message, fix string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Failure, Message: message, Fix: fix}
}

func advisory(c api.Check) api.Check {
	c.Advisory = true
	return c
}

func blocks(c api.Check) bool { return c.Status != api.Success && !c.Advisory }

// board holds the checks of work that goes on in the background, in the order in which they were first set.
type board struct {
	hide   *redact.Redactor
	mu     sync.Mutex
	checks []api.Check
}

func (b *board) set(c api.Check) {
	c.Message = b.hide.String(c.Message)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch i := slices.IndexFunc(b.checks, func(old api.Check) bool { return old.ID == c.ID }); {
	case i < 0:
		b.checks = append(b.checks, c)
	case b.checks[i] == c:
		return
	default:
		b.checks[i] = c
	}
	slog.Info(c.Message, "check", c.ID, "status", c.Status)
}

func (b *board) remove(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.checks = slices.DeleteFunc(b.checks, func(c api.Check) bool { return c.ID == id })
}

func (b *board) list() []api.Check {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.checks)
}

func (b *board) failing(id string) bool {
	return slices.ContainsFunc(b.list(), func(c api.Check) bool { return c.ID == id && c.Status == api.Failure })
}
