// Package probe tries a Windows host the way that the operator, or Ansible, will. It changes nothing.
package probe

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/windows"
)

// Options say how to reach the hosts and what to expect of them.
type Options struct {
	Target windows.Target
	Key    *windows.Key
	// DNSServer is IP:port, or empty for the workstation's resolver.
	DNSServer string
	SSHPort   uint16
	// Timeout limits the time spent on one host.
	Timeout time.Duration
	// Domain is the OpenShift cluster's, under which api-int lives.
	Domain string
	// APIVIPs are where api-int should lead, when the cluster holds that address itself.
	APIVIPs []netip.Addr
	// MachineNetworks are where a host that is listed by name should turn out to be.
	MachineNetworks []netip.Prefix
}

const hostsAtOnce = 16

// Run checks the hosts side by side, and reports on them in their order.
func Run(ctx context.Context, hosts []windows.Host, o Options) []Report {
	return parallel.Map(hostsAtOnce, hosts, func(h windows.Host) Report {
		ctx, cancel := context.WithTimeout(ctx, o.Timeout)
		defer cancel()
		p := &prober{Options: o, host: h, dns: resolver{o.DNSServer}, Report: Report{Name: h.Name.V, Address: h.Address.V, OK: true}}
		p.run(ctx)
		return p.Report
	})
}

// prober checks one host.
type prober struct {
	Options
	Report
	host windows.Host
	dns  resolver
}

func (p *prober) run(ctx context.Context) {
	openShift := p.Target == windows.OpenShift
	if openShift {
		defer p.skipRest([]string{checkPTR, checkA, checkSSH, checkHostname, checkVersion, checkAdministrator, checkRuntime, checkAPIInt})
	} else {
		defer p.skipRest([]string{checkSSH, checkHostname, checkVersion, checkAdministrator})
	}
	ip, isIP := p.host.IP()
	if !isIP {
		if ip = p.resolveAddress(ctx); !ip.IsValid() {
			return
		}
	}
	if openShift {
		if name := p.checkReverse(ctx, ip); isIP {
			p.checkForward(ctx, name, ip)
		}
	}
	p.checkOverSSH(ctx, ip)
}

const fixDNSServer = "name the site's DNS server with --dns-server, or correct this workstation's DNS settings"

// resolveAddress finds a host that is listed by name. The result is not valid when there is no such name.
func (p *prober) resolveAddress(ctx context.Context) netip.Addr {
	name := p.host.Address.V
	found, err := p.dns.addresses(ctx, name)
	switch {
	case err != nil:
		p.add(checkA, Fail, "%v", err).fix(fixDNSServer)
		return netip.Addr{}
	case len(found) == 0:
		p.add(checkA, Fail, "%s has no A record", name).fix("add one before joining: a single name that does not resolve stops the joining of every host")
		return netip.Addr{}
	case len(found) > 1:
		p.add(checkA, Fail, "%s has several A records: %v", name, found).fix("keep only the one for the host's single network interface")
	case len(p.MachineNetworks) > 0 && !slices.ContainsFunc(p.MachineNetworks, func(n netip.Prefix) bool { return n.Contains(found[0]) }):
		p.add(checkA, Warn, "%s is %s, outside the machine network %v", name, found[0], p.MachineNetworks).fix("put the host on the same network as the Linux nodes")
	default:
		p.add(checkA, Pass, "%s is %s", name, found[0])
	}
	return found[0]
}

// checkReverse looks for a PTR record with the host's name, and returns the full name that the host has or should have.
func (p *prober) checkReverse(ctx context.Context, ip netip.Addr) string {
	isHost := func(name string) bool { return strings.HasPrefix(name+".", p.Name+".") }
	wanted := p.Name + "." + p.Domain
	if isHost(p.Address) {
		wanted = p.Address
	}
	names, err := p.dns.names(ctx, ip)
	switch i := slices.IndexFunc(names, isHost); {
	case err != nil:
		p.add(checkPTR, Fail, "%v", err).fix(fixDNSServer)
	case i >= 0:
		p.add(checkPTR, Pass, "%s is %s", ip, names[i])
		return names[i]
	case len(names) == 0:
		p.add(checkPTR, Fail, "%s has no PTR record", ip).fix("add a PTR record from %s to %s; the node's certificate is approved by it", ip, wanted)
	default:
		p.add(checkPTR, Fail, "%s is %s, not %s", ip, strings.Join(names, " and "), p.Name).fix("change the PTR record of %s to %s", ip, wanted)
	}
	return wanted
}

func (p *prober) checkForward(ctx context.Context, name string, ip netip.Addr) {
	found, err := p.dns.addresses(ctx, name)
	fix := fmt.Sprintf("give %s an A record with %s", name, ip)
	switch {
	case err != nil:
		p.add(checkA, Fail, "%v", err).fix(fixDNSServer)
	case len(found) == 0:
		p.add(checkA, Fail, "%s has no A record", name).fix("%s", fix)
	case !slices.Contains(found, ip):
		p.add(checkA, Fail, "%s is %v, not %s", name, found, ip).fix("%s", fix)
	default:
		p.add(checkA, Pass, "%s is %s", name, ip)
	}
}

// Expect adds what the OpenShift manifests say of the cluster.
func (o *Options) Expect(c *cluster.Cluster) error {
	if !c.Name.OK() || !c.BaseDomain.OK() {
		return exit.InvalidInput.Errorf("api-int needs the cluster's name and base domain: give --dir the directory with its manifests, or use --target opencenter")
	}
	o.Domain, o.MachineNetworks = c.Name.V+"."+c.BaseDomain.V, c.Network.Machine.Values()
	o.APIVIPs = slices.DeleteFunc(c.Platform.APIVIPs.Values(), netip.Addr.Is6)
	return nil
}
