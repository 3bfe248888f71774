package check

import (
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
)

const maxControlPlanes = 5

func (k *checker) platformIs(types ...string) bool {
	return k.Platform.Type.OK() && slices.Contains(types, k.Platform.Type.V)
}

// platformIsNot is false when the platform is unknown, as platformIs is.
func (k *checker) platformIsNot(types ...string) bool {
	return k.Platform.Type.OK() && !k.platformIs(types...)
}

func (k *checker) platformHasVIPs() bool {
	return k.platformIs(cluster.PlatformBareMetal, cluster.PlatformVSphere, cluster.PlatformNutanix)
}

// replicasKnown reports whether the pools' sizes could be read.
func (k *checker) replicasKnown() bool {
	return k.ControlPlane.Replicas.OK() && k.Arbiter.Replicas.State != cluster.Invalid && k.Workers.Replicas.State != cluster.Invalid
}

func (k *checker) singleNode() bool { return k.ControlPlane.Replicas.V == 1 }

// replicasField names a role's replicas as the user's input form does.
func (k *checker) replicasField(role plan.Role) string {
	switch role {
	case plan.Master:
		return k.field("controlPlane.replicas", "controlPlaneAgents")
	case plan.Arbiter:
		return k.field("arbiter.replicas", "arbiterAgents")
	}
	return k.field("compute[].replicas", "workerAgents")
}

func (k *checker) refuseTopology(at diag.Pos, format string, args ...any) *diag.Diagnostic {
	k.badTopology = true
	return k.Errorf(at, codes.Topology, format, args...)
}

// needPlatform refuses any platform but those that suit what.
func (k *checker) needPlatform(what string, types ...string) {
	if p := k.Platform.Type; k.platformIsNot(types...) {
		k.badTopology = true
		k.Errorf(p.Pos, codes.Platform, "the platform %s does not support %s", p.V, what).WithValue(p.V).
			Fix("use the platform %s", strings.Join(types, " or "))
	}
}

func (k *checker) topology() {
	k.externalPlatform()
	if k.badTopology = !k.replicasKnown(); k.badTopology {
		return
	}
	masters, arbiters := k.ControlPlane.Replicas, k.Arbiter.Replicas
	switch {
	case masters.V < 1 || masters.V > maxControlPlanes:
		k.refuseTopology(masters.Pos, "%s is %d, but a cluster has 1 to 5 control planes", k.replicasField(plan.Master), masters.V).
			WithValue(strconv.Itoa(masters.V)).Fix("write 3, or 1 for a single node")
	case masters.V != 2 && len(k.Fencing) > 0:
		k.refuseTopology(k.Fencing[0].Pos, "fencing is for two control planes, and %s is %d", k.replicasField(plan.Master), masters.V).
			Also(masters.Pos, "the number of control planes").Fix("remove fencing")
	case masters.V == 1:
		k.oneControlPlane()
	case masters.V == 2:
		k.twoControlPlanes()
	case arbiters.V > 0:
		k.Warnf(arbiters.Pos, codes.Topology, "an arbiter is meant for two control planes, and this cluster has %d", masters.V).
			WithValue(strconv.Itoa(arbiters.V)).Fix("remove the arbiter")
	}
}

func (k *checker) oneControlPlane() {
	for _, role := range []plan.Role{plan.Arbiter, plan.Worker} {
		switch replicas := k.Pool(role).Replicas; {
		case replicas.V == 0:
		case replicas.State == cluster.Default:
			k.refuseTopology(replicas.Pos, "a single control plane takes no workers, and %s is %d when it is left out", k.replicasField(role), replicas.V).
				Fix("add \"compute: [{name: worker, replicas: 0}]\"")
		default:
			k.refuseTopology(replicas.Pos, "a single control plane takes no %s, and %s is %d", role, k.replicasField(role), replicas.V).
				WithValue(strconv.Itoa(replicas.V)).Also(k.ControlPlane.Replicas.Pos, "the number of control planes").Fix("write 0, or use three control planes")
		}
	}
	if k.badTopology {
		return
	}
	if k.Platform.Type.State == cluster.Given {
		k.needPlatform("a single node", cluster.PlatformNone, cluster.PlatformExternal)
	}
}

func (k *checker) twoControlPlanes() {
	masters, arbiters := k.ControlPlane.Replicas, k.Arbiter.Replicas
	switch {
	case arbiters.V > 0 && len(k.Fencing) > 0:
		k.refuseTopology(k.Fencing[0].Pos, "the cluster has both an arbiter and fencing").Also(arbiters.Pos, "the arbiter").Fix("keep one of them")
	case arbiters.V > 0:
		if arbiters.V > 1 {
			k.Warnf(arbiters.Pos, codes.Topology, "%s is %d, but two control planes need only one arbiter", k.replicasField(plan.Arbiter), arbiters.V).
				WithValue(strconv.Itoa(arbiters.V)).Fix("write 1")
		}
		platforms := []string{cluster.PlatformBareMetal}
		if release, known := engine.ParseRelease(k.ReleaseVersion()); known && release.Has(engine.ArbiterOnNone) {
			platforms = append(platforms, cluster.PlatformNone)
		}
		k.needPlatform("an arbiter", platforms...)
	case len(k.Fencing) == 0:
		k.refuseTopology(masters.Pos, "%s is 2, which needs an arbiter or fencing to keep a quorum", k.replicasField(plan.Master)).WithValue("2").
			Fix("set %s to 1, add controlPlane.fencing.credentials, or use three control planes", k.replicasField(plan.Arbiter))
	default:
		k.needPlatform("fencing", cluster.PlatformBareMetal, cluster.PlatformNone, cluster.PlatformExternal)
		k.fencing()
	}
}

func (k *checker) fencing() {
	first := k.Fencing[0]
	if gate := k.gate("DualReplica"); !gate.V && gate.State != cluster.Invalid {
		// The gate is known to be needed up to 4.21.
		_, known := engine.ParseRelease(k.ReleaseVersion())
		k.reportf(!known || k.releaseBefore(22), first.Pos, codes.Fencing, "fencing needs the DualReplica feature gate").
			Fix("set \"featureSet: TechPreviewNoUpgrade\", or CustomNoUpgrade with \"featureGates: [DualReplica=true]\"")
	}
	if len(k.Fencing) != 2 {
		k.Errorf(first.Pos, codes.Fencing, "fencing.credentials has %d entries for two control planes", len(k.Fencing)).Fix("give one for each control plane")
		return
	}
	second := k.Fencing[1]
	same := func(a, b cluster.Value[string]) bool { return a.V != "" && a.V == b.V }
	if same(first.Hostname, second.Hostname) || same(first.MAC, second.MAC) || first.Address.OK() && first.Address.V == second.Address.V {
		k.Errorf(second.Pos, codes.Fencing, "both fencing credentials have the same host or BMC address").
			Also(first.Pos, "the first").Fix("give each control plane its own")
	}
	for _, f := range k.Fencing {
		k.fencedHost(f)
		k.fencingAddress(f.Address)
	}
}

// fencingAddress refuses a BMC that the cluster could not power off: its fence agent speaks only Redfish.
func (k *checker) fencingAddress(address cluster.Value[plan.Secret]) {
	if _, err := redfish.ParseAddress(string(address.V)); err == nil || !address.OK() {
		return
	}
	shown := redact.MaskURL(address.V)
	k.reportf(!strings.Contains(strings.ToLower(shown), "redfish"), address.Pos, codes.Fencing, "the fencing address %q is not a plain Redfish URL", shown).
		WithValue(shown).Fix("write it like redfish+https://HOST/redfish/v1/Systems/1; fencing cannot use IPMI")
}

func (k *checker) fencedHost(f cluster.Fencing) {
	var names []string
	for _, h := range k.Hosts {
		if h.Role.V != plan.Worker && h.Hostname.V != "" {
			names = append(names, h.Hostname.V)
		}
	}
	switch {
	case f.Hostname.State == cluster.Absent && f.MAC.State == cluster.Absent:
		k.Errorf(f.Pos, codes.Fencing, "the fencing credential names no host").Fix("add its hostname")
	case f.Hostname.V == "" && f.MAC.OK() && k.releaseBefore(22):
		k.Errorf(f.MAC.Pos, codes.Fencing, "OpenShift %s finds a fenced host by name, not by macAddress", k.ReleaseVersion()).WithValue(f.MAC.V).Fix("add its hostname")
	case f.Hostname.V != "" && len(names) >= 2 && !k.HostsIncomplete &&
		!slices.ContainsFunc(names, func(name string) bool { return plan.SameShortName(name, f.Hostname.V) }):
		k.Errorf(f.Hostname.Pos, codes.Fencing, "the fencing credential is for %q, which is not a control plane's hostname", f.Hostname.V).
			WithValue(f.Hostname.V).Fix("write one of: %s", prose.Some(names))
	}
}

func (k *checker) externalPlatform() {
	name, manager := k.Platform.ExternalName, k.Platform.CloudControllerManager
	switch {
	case !k.platformIs(cluster.PlatformExternal) || manager.State == cluster.Invalid:
	case name.V == "oci" && manager.V != "External":
		k.Errorf(name.Pos, codes.Platform, "the external platform oci needs its cloud controller manager").WithValue(name.V).
			Fix("add \"cloudControllerManager: External\"")
	case manager.V == "External" && len(k.Manifests) == 0:
		// The engine does not start an install on oci without one.
		k.reportf(name.V == "oci" && k.refuses(always) == sure, manager.Pos, codes.MissingManifests, "cloudControllerManager is External, but no extra manifest deploys one: the install would stall after boot").
			WithValue(manager.V).Fix("put the provider's manifests under openshift/")
	}
}

func (k *checker) architecture() {
	control := k.ControlPlane.Architecture
	if !control.OK() {
		return
	}
	if err := plan.CheckImageArchitecture(control.V); err != nil {
		k.Warnf(control.Pos, codes.Architecture, "%v", err).WithValue(control.V).Fix("make this cluster's image with openshift-install")
		if !k.badTopology {
			k.needPlatform("the architecture "+control.V, cluster.PlatformNone)
		}
	}
	for _, role := range []plan.Role{plan.Arbiter, plan.Worker} {
		pool := k.Pool(role)
		arch := pool.Architecture
		switch {
		case !arch.OK() || arch.V == control.V || arch.State == cluster.Default && pool.Replicas.V == 0:
		case role == plan.Worker && control.V == "x86_64" && arch.V == "aarch64" && !k.platformIsNot(cluster.PlatformBareMetal):
			k.Warnf(arch.Pos, codes.Architecture, "the workers are %s, and the image boots only the %s control planes", arch.V, control.V).
				WithValue(arch.V).Fix("use a multi-architecture release, and boot the workers from an image of their own")
		default:
			k.Errorf(arch.Pos, codes.Architecture, "the %s pool's architecture is %s, but the control plane's is %s", role, spelling(arch.V), spelling(control.V)).
				WithValue(arch.V).Also(control.Pos, "the control plane's").Fix("give every pool the same architecture")
		}
	}
}

func spelling(arch string) string {
	if other := plan.GoArch(arch); other != arch {
		return other + " (" + arch + ")"
	}
	return arch
}

// roles compares the listed hosts with the replicas.
func (k *checker) roles() {
	if k.badTopology {
		return
	}
	byRole, static := map[plan.Role][]*cluster.Host{}, false
	for i := range k.Hosts {
		h := &k.Hosts[i]
		byRole[h.Role.V] = append(byRole[h.Role.V], h)
		static = static || len(h.Network.Addresses()) > 0
	}
	excess := false
	for _, role := range plan.Roles {
		hosts, replicas := byRole[role], k.Pool(role).Replicas
		if len(hosts) <= replicas.V {
			continue
		}
		excess = true
		extra := hosts[max(replicas.V, 0)]
		k.Errorf(extra.Role.Pos, codes.TooManyHosts, "the role %s has %d replicas, but is given to %d: %s", role, replicas.V, len(hosts), labels(hosts)).
			WithValue(string(role)).Also(replicas.Pos, "%s", k.replicasField(role)).Fix("change a host's role, or raise %s", k.replicasField(role))
	}
	switch listed, expected := len(k.Hosts), max(k.ExpectedHosts(), 0); {
	case excess:
	case listed > expected && k.Form == cluster.FormZTP && len(k.sharedMACs) > 0:
		// An NMStateConfig with the wrong MAC does not join its entry in agent-config.yaml, and counts as one more host.
	case listed > expected:
		extra := &k.Hosts[expected]
		k.Errorf(extra.Pos, codes.TooManyHosts, "%d hosts are listed, but the replicas add up to %d: %s is one too many", listed, expected, extra.Label()).
			WithValue(extra.Label()).Also(k.Workers.Replicas.Pos, "%s", k.replicasField(plan.Worker)).
			Fix("remove a host, or raise %s%s", k.replicasField(plan.Worker), k.field("", "; an NMStateConfig and an agent-config.yaml entry are one host only if they share a MAC"))
	case listed < expected && static && !k.HostsIncomplete:
		k.Warnf(k.Workers.Replicas.Pos, codes.UnlistedHosts, "the install waits for %d hosts, and only %d are listed: the rest need DHCP", expected, listed).
			Fix("list them all, or lower %s (leaving out compute means three workers)", k.replicasField(plan.Worker))
	}
}

func labels(hosts []*cluster.Host) string {
	var names []string
	for _, h := range hosts {
		names = append(names, h.Label())
	}
	return prose.Some(names)
}
