// Package redfish reads machines' hardware from their BMCs, and boots them from an image through virtual media.
package redfish

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"path"
	"strings"
	"time"

	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/plan"
)

// maxParallel bounds the BMCs that are being worked on, and so the open connections.
const maxParallel = 64

// Target is one machine's BMC.
type Target struct {
	Host     string
	Address  Address
	Username string
	Password plan.Secret
	// Insecure accepts any certificate.
	Insecure bool
	// Problem, if set, is why the entry cannot be used. It becomes the host's result.
	Problem error
}

// Options apply to every target.
type Options struct {
	// Image is the URL from which the BMCs fetch the ISO.
	Image string
	// CheckOnly signs in, finds the drive and reads the hardware, but changes nothing.
	CheckOnly bool
	// Timeout bounds the work on each BMC.
	Timeout time.Duration
	// Interval is the pause between two looks at a BMC that is not done yet. The default is two seconds.
	Interval time.Duration
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
	// Progress, if set, is told each step as it starts. It is called from several goroutines.
	Progress func(host, step string)
}

// Result is what happened to one machine.
type Result struct {
	Host string `json:"host"`
	BMC  string `json:"bmc"`
	OK   bool   `json:"ok"`
	// Error names the step that failed, and why.
	Error string `json:"error,omitempty"`
	// Model and Power are what the BMC said before any change.
	Model string `json:"model,omitempty"`
	Power string `json:"power,omitempty"`
	// Drive is the path of the virtual drive.
	Drive string `json:"drive,omitempty"`
	// Ejected holds the file names of the images that were taken out.
	Ejected []string `json:"ejected,omitempty"`
	Warning string   `json:"warning,omitempty"`
	// Mismatches has each value in the files that Check found to be wrong.
	Mismatches []string `json:"mismatches,omitempty"`
	hardware   *Hardware
}

// Summary words the result in one line, which starts with success if all went well.
func (r Result) Summary(success string) string {
	parts := []string{success}
	if !r.OK {
		parts = []string{"FAILED: " + r.Error}
	} else if r.Power != "" {
		parts[0] += fmt.Sprintf(" (%s, found powered %s)", cmp.Or(r.Model, "unknown model"), strings.ToLower(r.Power))
	}
	if len(r.Ejected) > 0 {
		parts = append(parts, "ejected "+strings.Join(r.Ejected, ", "))
	}
	if r.Warning != "" {
		parts = append(parts, r.Warning)
	}
	return strings.Join(parts, "; ")
}

// Boot inserts the image, boots from it once and powers on, for all targets in parallel. The results are in their
// order. One that fails does not stop the others, and every session is closed, even after ctx is cancelled.
func Boot(ctx context.Context, targets []Target, opts Options) []Result {
	return parallel.Map(maxParallel, targets, func(target Target) Result { return visit(ctx, target, opts, (*job).boot) })
}

// job is the work on one BMC.
type job struct {
	*session
	opts   Options
	result Result
	step   string
}

// visit does work in a session of its own.
func visit(ctx context.Context, target Target, opts Options, work func(*job, context.Context) error) Result {
	if target.Problem != nil {
		return Preview([]Target{target})[0]
	}
	ctx, cancel := context.WithTimeout(ctx, opts.Timeout)
	defer cancel()
	j := &job{session: newSession(target, opts), opts: opts, result: Result{Host: target.Host, BMC: target.Address.String()}}
	j.begin("signing in")
	err := j.signIn(ctx)
	if err == nil {
		err = work(j, ctx)
	}
	if err := j.signOut(ctx); err != nil {
		j.result.Warning = "the BMC's session stays open until it expires: " + target.explain(context.Background(), err, grace)
	}
	if j.result.OK = err == nil; err != nil {
		j.result.Error = j.step + ": " + target.explain(ctx, err, opts.Timeout)
	}
	return j.result
}

func (j *job) begin(step string) {
	j.step = step
	if j.opts.Progress != nil {
		j.opts.Progress(j.result.Host, step)
	}
}

func (j *job) boot(ctx context.Context) error {
	j.begin("finding the virtual drive")
	sys, err := j.findSystem(ctx)
	if err != nil {
		return err
	}
	j.result.Model, j.result.Power = j.clean(sys.Manufacturer+" "+sys.Model), j.clean(string(sys.PowerState))
	if sys.Actions.Reset.Target == "" {
		return errNoReset
	}
	managers, err := j.findManagers(ctx, sys)
	if err != nil {
		return err
	}
	drives, err := j.findDrives(ctx, sys, managers)
	if err != nil {
		return err
	}
	bootable := quirkOf(sys, managers).bootable(drives)
	if j.result.Drive = j.clean(bootable[0].path); j.opts.CheckOnly {
		j.begin("reading the hardware")
		j.result.hardware, err = j.readHardware(ctx, sys)
		return err
	}
	if err := j.changeMedia(ctx, drives, bootable); err != nil {
		return err
	}
	j.begin("setting the next boot")
	if err := j.bootOnce(ctx, sys, managers); err != nil {
		return err
	}
	j.begin("powering on")
	return j.restart(ctx, sys)
}

// changeMedia empties every optical drive, since the machine might boot from any, and fills one of bootable.
func (j *job) changeMedia(ctx context.Context, drives, bootable []drive) error {
	for _, d := range drives {
		if !d.Inserted && d.Image == "" {
			continue
		}
		// The rest of the old URL may be a credential.
		withoutQuery, _, _ := strings.Cut(d.Image, "?")
		name := j.clean(path.Base(cmp.Or(withoutQuery, "an unnamed image")))
		j.begin("ejecting " + name)
		if err := j.eject(ctx, d); err != nil {
			return err
		}
		j.result.Ejected = append(j.result.Ejected, name)
	}
	j.begin("inserting the image")
	used, err := j.insertAny(ctx, bootable, j.opts.Image)
	j.result.Drive = j.clean(used.path)
	return err
}
