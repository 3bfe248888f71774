// Package check finds the mistakes that can be decided from a cluster's files alone.
//
// The loader reports what does not decode; these rules take the rest. None rests on a value that has already been
// reported, so that one mistake gives one finding, and a rule that cannot be sure gives a warning.
package check

import (
	"net/netip"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
)

// Run applies every rule. No rule compares each item of a list with every other.
func Run(c *cluster.Cluster) diag.List {
	k := &checker{Cluster: c, holders: map[netip.Addr]holder{}, outside: map[int]bool{}, inUse: map[bool]bool{}, sharedMACs: map[string]int{}}
	if c.Running != nil {
		k.joining()
		return k.List
	}
	k.hostNames()
	k.macs()
	k.diskHints()
	k.bmcs()
	k.hostAddresses()
	if !c.Unreadable {
		k.identity()
		k.topology()
		k.architecture()
		k.roles()
		k.networks()
		k.placement()
		k.pullSecret()
		k.sshKeys()
		k.trustBundles()
		k.proxy()
		k.features()
		k.hypervisor()
		k.provisioning()
		k.mirrorNames()
		k.releaseRules()
		k.dayOne()
		k.ownBase()
	}
	k.ntpSources()
	for i := range c.Hosts {
		k.hostNetwork(&c.Hosts[i])
	}
	k.extraManifests()
	return k.List
}

// checker is one run: the cluster, the findings so far, and what earlier rules learnt for later ones.
type checker struct {
	*cluster.Cluster
	diag.List
	// badTopology is set when the replicas or the platform have been refused.
	badTopology bool
	// badFamilies is set when the networks disagree on their address families.
	badFamilies bool
	// machine holds the machine networks that addresses can be measured against, without host bits.
	// firstMachine has the first of each family.
	machine, firstMachine []cluster.Value[netip.Prefix]
	// machineByFamily holds them by whether they are IPv6, and inMachine finds the one that holds an address.
	machineByFamily map[bool][]netip.Prefix
	inMachine       prefixSet
	internal        []internalNetworks
	// inUse holds the cluster's address families, by whether they are IPv6.
	inUse map[bool]bool
	// wrongLength holds the machine networks whose prefix length no host has.
	wrongLength []netip.Prefix
	// holders gives the first host with each static address.
	holders map[netip.Addr]holder
	// logins are the pull secret's entries. There are none when it could not be read.
	logins registry.Logins
	// planned is the plan without its hosts, for the rules about the release.
	planned *plan.Plan
	// sharedMACs gives the index of the finding about each MAC that is used twice.
	sharedMACs map[string]int
	// outside marks, by index, the hosts reported as outside the machine network.
	outside map[int]bool
}

// reportf adds an error when sure, and a warning otherwise.
func (k *checker) reportf(sure bool, at diag.Pos, code, format string, args ...any) *diag.Diagnostic {
	if sure {
		return k.Errorf(at, code, format, args...)
	}
	return k.Warnf(at, code, format, args...)
}

// field names a setting as the user's input form spells it.
func (k *checker) field(installConfig, ztp string) string {
	if k.Form == cluster.FormZTP {
		return ztp
	}
	return installConfig
}

// releaseBefore reports whether the release is known to be older than 4.minor.
func (k *checker) releaseBefore(minor int) bool {
	r, known := engine.ParseRelease(k.ReleaseVersion())
	return known && r.Before(engine.Release{Major: 4, Minor: minor})
}

func family(a netip.Addr) string {
	if a.Is4() {
		return "IPv4"
	}
	return "IPv6"
}
