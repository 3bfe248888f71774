package openshift

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

// engineURL is the engine's address as the hosts see it.
func engineURL(p *plan.Plan, port uint16) string {
	return "http://" + netip.AddrPortFrom(p.RendezvousIP, port).String() + "/"
}

// serviceEnvironment configures assisted-service. bootstrapMAC is that of the interface with the rendezvous address.
func serviceEnvironment(p *plan.Plan, pl *payload, port uint16, bootstrapMAC string) map[string]string {
	// The engine insists on an image service and an OS image, and contacts neither.
	imageService := engineURL(p, 8888)
	env := map[string]string{
		"DB_HOST": "127.0.0.1", "DB_PORT": "5432", "DB_NAME": "installer", "DB_USER": "admin", "DB_PASS": "admin",
		"DEPLOY_TARGET": "onprem", "STORAGE": "filesystem", "DUMMY_IGNITION": "false",
		"DISK_ENCRYPTION_SUPPORT": "true", "ENABLE_SINGLE_NODE_DNSMASQ": "true", "IPV6_SUPPORT": "true",
		"NTP_DEFAULT_SERVER": "",
		// Under this name the rendezvous host waits for the workers before it reboots.
		"INSTALL_INVOKER":        "agent-installer",
		"SERVICE_BASE_URL":       engineURL(p, port),
		"IMAGE_SERVICE_BASE_URL": imageService,
		"INFRA_ENV_ID":           p.Auth.InfraEnvID,
		"BOOTSTRAP_HOST_MAC":     strings.ToLower(bootstrapMAC),
		"AGENT_DOCKER_IMAGE":     pl.images[engine.AgentTag],
		"INSTALLER_IMAGE":        pl.images[engine.InstallerTag],
		"CONTROLLER_IMAGE":       pl.images[engine.ControllerTag],
		"RELEASE_IMAGES":         releaseImages(p, pl),
		"OS_IMAGES": jsonList(object{
			"openshift_version": pl.version, "cpu_architecture": spell(p.Cluster.Architecture),
			"url": imageService + "unused.iso", "version": "0",
		}),
		"OPENSHIFT_INSTALL_RELEASE_IMAGE_MIRROR":             mirroredRelease(p),
		"PUBLIC_CONTAINER_REGISTRIES":                        publicRegistries(p, pl),
		"EPHEMERAL_INSTALLER_CLUSTER_TLS_CERTS_OVERRIDE_DIR": tlsDir,
		"HW_VALIDATOR_REQUIREMENTS":                          hardwareRequirements(p),
		"HOST_STAGE_WAITING_FOR_CONTROL_PLANE_TIMEOUT":       "90m",
		// Set for every release, since images named in agentgen.yaml may be newer than the payload.
		"ENABLE_DATA_COLLECTION": strconv.FormatBool(p.Engine.DataCollection),
		"AUTH_TYPE":              "none",
	}
	if pl.Has(engine.Authentication) {
		env["AUTH_TYPE"] = "agent-installer-local"
		env["EC_PUBLIC_KEY_PEM"] = base64.StdEncoding.EncodeToString([]byte(p.Auth.EnginePublicKey))
	}
	if !p.Mode.CreatesCluster() {
		// The engine would make that host a master.
		delete(env, "BOOTSTRAP_HOST_MAC")
	}
	if p.Engine.DisableImagePolicy {
		env[engine.ImagePolicyVariable] = "true"
	}
	if pl.Has(engine.Arbiters) {
		env["TNA_CLUSTERS_SUPPORT"] = "true"
	}
	if pl.Has(engine.Fencing) {
		env["TNF_CLUSTERS_SUPPORT"] = "true"
	}
	return env
}

func jsonList(items ...object) string {
	text, _ := json.Marshal(items) // Strings, numbers and their maps always encode.
	return string(text)
}

func releaseImages(p *plan.Plan, pl *payload) string {
	entry := func(arch string, all ...string) object {
		return object{
			"openshift_version": pl.String(), "version": pl.version, "url": p.Release.Image,
			"cpu_architecture": arch, "cpu_architectures": all,
		}
	}
	switch arch := pl.architecture(p.Cluster.Architecture); {
	case pl.multiArch:
		return jsonList(entry(arch, "arm64", "x86_64", "ppc64le", "s390x"))
	case arch != "x86_64" && pl.Has(engine.AssumesX86):
		// The engine runs on a host of the cluster, so the cluster's own release has the right installer.
		return jsonList(entry(arch, arch), entry("x86_64", "x86_64"))
	default:
		return jsonList(entry(arch, arch))
	}
}

func mirroredRelease(p *plan.Plan) string {
	if places := registry.Places(p.Cluster.Mirrors, p.Release.Image); len(places) > 0 && places[0].Mirror {
		return places[0].Spec
	}
	return ""
}

// publicRegistries are those for which the engine demands no entry in the pull secret. They include each that
// the release and the engine's images name: podman has pulled from these, so whatever they need is there.
func publicRegistries(p *plan.Plan, pl *payload) string {
	hosts := map[string]bool{registry.Host(p.Release.Image): true}
	for _, tag := range engine.Tags() {
		hosts[registry.Host(pl.images[tag])] = true
	}
	for _, m := range p.Cluster.Mirrors {
		hosts[registry.Host(m.Source)] = true
	}
	if len(p.Cluster.Mirrors) == 0 {
		hosts["quay.io"] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(hosts)), ",")
}

func hardwareRequirements(p *plan.Plan) string {
	minimums := plan.DefaultMinimums()
	maps.Copy(minimums, p.Minimums)
	network := map[string]struct{ latency, loss int }{"master": {100, 0}, "arbiter": {1000, 0}, "worker": {1000, 10}}
	all := object{"version": "default"}
	for role, m := range minimums {
		one := object{
			"cpu_cores": m.CPUs, "ram_mib": m.MemoryMiB, "disk_size_gb": m.DiskGB,
			"installation_disk_speed_threshold_ms": 10,
		}
		if n, ok := network[role]; ok {
			one["network_latency_threshold_ms"], one["packet_loss_percentage"] = n.latency, n.loss
		}
		all[role] = one
	}
	return jsonList(all)
}
