package probe

import (
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/shared/prose"
)

// Status is the outcome of one check.
type Status string

// The outcomes. Only Fail keeps a host from joining. Skip means that an earlier failure stood in the way.
const (
	Pass Status = "pass"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// The checks' names, which scripts may rely on.
const (
	checkA             = "dns-a"
	checkPTR           = "dns-ptr"
	checkSSH           = "ssh"
	checkHostname      = "hostname"
	checkVersion       = "version"
	checkAdministrator = "administrator"
	checkRuntime       = "runtime"
	checkAPIInt        = "api-int"
)

// Result is one check of one host.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func (r *Result) fix(format string, args ...any) {
	r.Fix = prose.Line(fmt.Sprintf(format, args...))
}

// Report is every check of one host.
type Report struct {
	Name    string   `json:"name"`
	Address string   `json:"address"`
	OK      bool     `json:"ok"`
	Checks  []Result `json:"checks"`
}

// add records a result, which stays valid until the next one.
func (r *Report) add(check string, status Status, format string, args ...any) *Result {
	r.OK = r.OK && status != Fail
	r.Checks = append(r.Checks, Result{Check: check, Status: status, Detail: prose.Line(fmt.Sprintf(format, args...))})
	return &r.Checks[len(r.Checks)-1]
}

// skipRest marks those of checks that have no result yet.
func (r *Report) skipRest(checks []string) {
	for _, check := range checks {
		if !slices.ContainsFunc(r.Checks, func(c Result) bool { return c.Check == check }) {
			r.add(check, Skip, "not tried, because of a failure above")
		}
	}
}

func (r Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s (%s)\n", r.Name, r.Address)
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "  %s  %-13s  %s\n", strings.ToUpper(string(c.Status)), c.Check, c.Detail)
		if c.Fix != "" {
			fmt.Fprintf(&b, "        fix: %s\n", c.Fix)
		}
	}
	return b.String()
}
