// Package online checks what can be seen of a cluster's site from the workstation: its release and its DNS records.
package online

import (
	"context"
	"sync"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
)

// Options vary the checks.
type Options struct {
	// DNSServer is an address, with or without a port, to ask for the cluster's names in place of this machine's resolver.
	DNSServer string
}

// Run returns the findings of every online check that c's usable values allow. They mean nothing if ctx has ended.
func Run(ctx context.Context, c *cluster.Cluster, o Options) diag.List {
	if c.Unreadable {
		return nil
	}
	var names diag.List
	var background sync.WaitGroup
	background.Go(func() { names = checkDNS(ctx, c, o.DNSServer) })
	images := checkRelease(ctx, c)
	background.Wait()
	return append(images, names...)
}

// findings is a list whose severity can be chosen at run time.
type findings struct{ diag.List }

func (f *findings) reportf(fatal bool, at diag.Pos, code, format string, args ...any) *diag.Diagnostic {
	if fatal {
		return f.Errorf(at, code, format, args...)
	}
	return f.Warnf(at, code, format, args...)
}
