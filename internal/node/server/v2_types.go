package server

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"agentgen/internal/node/server/page"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// object is a value of one of the v2 API's definitions. The service only writes these, and sets few of their fields.
type object map[string]any

// with adds a field unless its value is zero, which the API's enums and formats would refuse.
func with[T comparable](o object, name string, value T) {
	var zero T
	if value != zero {
		o[name] = value
	}
}

// clusterStatus never says "installed" of a handover: the service does not see that end.
var clusterStatus = map[api.Phase]string{
	api.PhaseDiscovering: "insufficient",
	api.PhaseReady:       "ready",
	api.PhasePreparing:   "preparing-for-installation",
	api.PhaseInstalling:  "installing",
	api.PhaseHandover:    "installing",
	api.PhaseDone:        "installed",
	api.PhaseFailed:      "error",
	api.PhaseCancelled:   "cancelled",
}

func (s *Server) v2Cluster(v *state.View, withHosts bool) object {
	c := &v.Plan.Cluster
	o := object{
		"kind": "Cluster", "id": v.ClusterID, "href": api.ClusterPath(v.ClusterID), "image_info": object{},
		"name": v.Name, "base_dns_domain": v.BaseDomain, "created_at": v.CreatedAt.UTC(),
		"status": clusterStatus[v.Phase], "status_info": v.Message, "progress": object{"total_percentage": v.Percent},
		"validations_info": validationsInfo(v.Checks), "pull_secret_set": c.PullSecret != "",
		"api_vips": vipObjects(v.APIVIPs), "ingress_vips": vipObjects(v.IngressVIPs),
		"machine_networks": cidrObjects(c.MachineNetworks), "service_networks": cidrObjects(c.ServiceNetworks),
		"cluster_networks": mapTo(c.ClusterNetworks, func(n plan.ClusterNetwork) object {
			return object{"cidr": n.CIDR, "host_prefix": n.HostPrefix}
		}),
		"user_managed_networking": c.UserManagedNetworking, "schedulable_masters": c.SchedulableMasters,
		"control_plane_count": c.ControlPlanes, "high_availability_mode": "Full",
	}
	if c.ControlPlanes == 1 {
		o["high_availability_mode"] = "None"
	}
	if c.Platform.Type != "" {
		o["platform"] = object{"type": c.Platform.Type}
	}
	if c.NetworkType == "OVNKubernetes" || c.NetworkType == "OpenShiftSDN" {
		o["network_type"] = c.NetworkType
	}
	with(o, "openshift_version", v.Version)
	with(o, "ocp_release_image", v.Plan.Release.Image)
	with(o, "cpu_architecture", c.Architecture)
	with(o, "install_started_at", v.StartedAt.UTC())
	o["total_host_count"] = countHosts(v, func(h api.HostSummary) bool { return !h.Missing })
	o["enabled_host_count"] = countHosts(v, func(h api.HostSummary) bool { return !h.Missing && h.Included })
	o["ready_host_count"] = countHosts(v, func(h api.HostSummary) bool { return h.Status == "known" })
	if withHosts {
		o["hosts"] = v2Hosts(v, func(*state.HostDetail) bool { return true })
	}
	return o
}

func (s *Server) v2InfraEnv(v *state.View) object {
	o := object{
		"kind": "InfraEnv", "id": v.InfraEnvID, "href": infraEnvHref(v), "name": v.Name, "type": "full-iso",
		"cluster_id": v.ClusterID, "created_at": v.CreatedAt.UTC(), "updated_at": v.CreatedAt.UTC(),
		"pull_secret_set": v.Plan.Cluster.PullSecret != "",
	}
	with(o, "rendezvous_ip", v.Plan.RendezvousIP)
	with(o, "openshift_version", v.Version)
	with(o, "cpu_architecture", v.Plan.Cluster.Architecture)
	return o
}

func infraEnvHref(v *state.View) string { return api.V2Path + "/infra-envs/" + v.InfraEnvID }

// v2Hosts lists the hosts that have reported and that keep accepts.
func v2Hosts(v *state.View, keep func(*state.HostDetail) bool) []object {
	hosts := []object{}
	for i := range v.Details {
		if h := &v.Details[i]; !h.Missing && keep(h) {
			hosts = append(hosts, v2Host(v, h))
		}
	}
	return hosts
}

func v2Role(h *state.HostDetail) string { return cmp.Or(string(h.Role), "auto-assign") }

func v2Host(v *state.View, h *state.HostDetail) object {
	progress := object{"installation_percentage": h.Percent}
	with(progress, "current_stage", h.Stage)
	with(progress, "progress_info", h.Detail)
	o := object{
		"kind": "Host", "id": h.ID, "href": infraEnvHref(v) + "/hosts/" + h.ID, "infra_env_id": v.InfraEnvID,
		"status": h.Status, "status_info": statusInfo(h), "role": v2Role(h), "bootstrap": h.Rendezvous,
		"requested_hostname": h.Hostname, "created_at": h.FirstSeen.UTC(), "progress": progress,
		"inventory": jsonText(h.Inventory), "validations_info": validationsInfo(h.Checks),
	}
	if h.Included {
		o["cluster_id"] = v.ClusterID
	}
	if len(h.Stages) > 0 {
		o["progress_stages"] = h.Stages
	}
	if h.Disk != nil {
		o["installation_disk_id"], o["installation_disk_path"] = h.Disk.ID, h.Disk.Path
	}
	return o
}

func statusInfo(h *state.HostDetail) string {
	if i := slices.IndexFunc(h.Failing, func(c api.Check) bool { return !c.Advisory || !h.Included }); i >= 0 {
		return h.Failing[i].Message
	}
	return cmp.Or(h.Detail, h.Stage, page.StatusLook(h.Status).Label)
}

func v2Event(v *state.View, e api.LogEvent) object {
	o := object{
		"cluster_id": v.ClusterID, "infra_env_id": v.InfraEnvID, "category": "user",
		"severity": e.Severity, "message": e.Message, "event_time": e.Time.Format(time.RFC3339Nano),
	}
	with(o, "host_id", e.HostID)
	return o
}

// validationsInfo gives the checks by category, as JSON inside a string.
func validationsInfo(checks []api.Check) string {
	byCategory := map[string][]api.Check{}
	for _, c := range checks {
		category := cmp.Or(c.Category, "other")
		c.Category = ""
		byCategory[category] = append(byCategory[category], c)
	}
	return jsonText(byCategory)
}

// jsonText encodes a value that is made of strings, numbers and booleans, which cannot fail.
func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func vipObjects(vips []netip.Addr) []object {
	return mapTo(vips, func(vip netip.Addr) object { return object{"ip": vip} })
}

func cidrObjects(networks []netip.Prefix) []object {
	return mapTo(networks, func(n netip.Prefix) object { return object{"cidr": n} })
}

func mapTo[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func countHosts(v *state.View, counts func(api.HostSummary) bool) (n int) {
	for _, h := range v.Hosts {
		if counts(h) {
			n++
		}
	}
	return n
}
