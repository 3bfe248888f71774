package enginedouble

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
)

// silenceLimit is how long an agent may be silent before its host counts as disconnected.
const silenceLimit = 3 * time.Minute

const preparing = "preparing-for-installation"

type validation struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

type validations map[string][]validation

func (v validations) add(group, id string, ok bool, otherwise string, args ...any) {
	if ok {
		v[group] = append(v[group], validation{id, "success", "Validation " + id + " passed"})
	} else {
		v[group] = append(v[group], validation{id, "failure", fmt.Sprintf(otherwise, args...)})
	}
}

// blocking joins the messages of the failures that hold the install back.
func (v validations) blocking() string {
	var messages []string
	for _, group := range v {
		for _, one := range group {
			if one.Status != "success" && one.ID != "ntp-synced" {
				messages = append(messages, one.Message)
			}
		}
	}
	slices.Sort(messages)
	return strings.Join(messages, " ; ")
}

func (s *Service) validateHost(c *cluster, h *host) validations {
	v := validations{}
	v.add("hardware", "has-inventory", h.inventory != nil, "Inventory has not been received for the host")
	if h.inventory == nil {
		return v
	}
	role := strings.Replace(h.role, "auto-assign", "worker", 1)
	least := s.minimums[role]
	if c.masters == 1 {
		least = s.minimums["sno"]
	}
	twin := slices.ContainsFunc(s.hosts, func(other *host) bool { return other != h && other.name() == h.name() })
	missing := slices.ContainsFunc(h.spared, func(id string) bool {
		return !slices.ContainsFunc(h.disks(), func(d api.Disk) bool { return d.ID == id })
	})
	cpus := h.inventory.CPU.Count
	v.add("hardware", "has-cpu-cores-for-role", cpus >= least.CPUs, "Require at least %d CPU cores for %s role, found only %d", least.CPUs, role, cpus)
	v.add("hardware", "has-memory-for-role", h.inventory.Memory.PhysicalBytes >= least.MiB<<20, "Require at least %d MiB RAM for role %s", least.MiB, role)
	v.add("hardware", "has-min-valid-disks", h.disk != "", "No eligible disks were found, please check specific disks to see why they are not eligible")
	v.add("hardware", "hostname-unique", !twin, "Hostname %s is not unique in cluster", h.name())
	v.add("hardware", "compatible-agent", h.agentImage == s.env["AGENT_DOCKER_IMAGE"], "This host's agent is in the process of being upgraded to a compatible version")
	v.add("hardware", "no-skip-installation-disk", !slices.Contains(h.spared, h.disk), "Requesting to skip the formatting of the installation disk is not allowed")
	v.add("hardware", "no-skip-missing-disk", !missing, "One or more of the disks that you have requested to skip the formatting of are no longer present on this host")
	vsphere := as[object](c.params["platform"])["type"] == "vsphere"
	v.add("hardware", "compatible-with-cluster-platform", !vsphere || h.inventory.SystemVendor.Manufacturer == "VMware, Inc.", "Host is not compatible with cluster platform vsphere")
	v.add("network", "time-synced-between-host-and-service", h.clockKnown, "Missing host time, can't determine synchronization between host and service")
	v.add("network", "ntp-synced", s.infraEnv["additional_ntp_sources"] != nil, "Host couldn't synchronize with any NTP server")
	if c.imported() {
		validateConfig(v, h)
	}
	v.add("operators", "lso-requirements-satisfied", true, "")
	return v
}

// validateCluster counts masters only. It knows nothing of the workers that are expected.
func (s *Service) validateCluster(c *cluster) validations {
	masters, known := 0, true
	for _, h := range s.hosts {
		known = known && (h.status == "known" || !h.editable())
		if h.role == "master" {
			masters++
		}
	}
	vips := c.params["user_managed_networking"] == true || c.params["api_vip"] != nil || c.params["api_vips"] != nil
	v := validations{}
	v.add("hosts-data", "all-hosts-are-ready-to-install", known, "The cluster has hosts that are not ready to install.")
	v.add("hosts-data", "sufficient-masters-count", masters == c.masters, "The cluster must have exactly %d dedicated control plane nodes.", c.masters)
	v.add("network", "api-vips-defined", vips, "API virtual IPs are undefined and must be provided.")
	return v
}

func (s *Service) setHost(h *host, status, info string) {
	if h.status != status && h.status != "" {
		s.event(s.boundCluster(), h, "info", fmt.Sprintf("updated status from %s to %s (%s)", h.status, status, info))
	}
	h.status, h.info = status, info
}

func (s *Service) setCluster(c *cluster, status, info string) {
	if c.status != status {
		s.event(c, nil, "info", "Updated status of the cluster to "+status)
	}
	c.status, c.info = status, info
}

func (s *Service) anyHost(statuses ...string) bool {
	return slices.ContainsFunc(s.hosts, func(h *host) bool { return slices.Contains(statuses, h.status) })
}

// refresh is the engine's monitor. The real one runs on a timer.
func (s *Service) refresh() {
	c := s.boundCluster()
	if c == nil {
		return
	}
	for _, h := range s.hosts {
		s.refreshHost(c, h)
	}
	switch {
	case c.imported():
	case c.editable() && s.validateCluster(c).blocking() == "":
		s.setCluster(c, "ready", "Cluster ready to be installed")
	case c.editable(), c.status == preparing && s.anyHost("discovering", "known", "insufficient", "disconnected"):
		s.setCluster(c, "insufficient", "Cluster is not ready for install")
	case c.status == preparing && s.anyHost("preparing-failed"):
		s.setCluster(c, "ready", "Cluster failed to prepare for installation")
	case c.status == preparing && s.installerError != "":
		s.event(c, nil, "warning", "Failed to prepare the installation due to an unexpected error: "+s.installerError+". Please retry later")
		s.events[len(s.events)-1]["name"], s.installerError = "prepare_installation_failed", ""
		s.setCluster(c, "ready", "Cluster failed to prepare for installation")
	case c.status == preparing && !s.anyHost(preparing):
		// The hosts follow on the monitor's next round, so for a moment none of them is installing.
		s.setCluster(c, "installing", "Installation in progress")
	case c.status == "installing" && s.anyHost("error"):
		s.setCluster(c, "error", "cluster has hosts in error")
	}
}

func (s *Service) refreshHost(c *cluster, h *host) {
	inPreparation := strings.HasPrefix(h.status, "preparing")
	if !h.editable() && !inPreparation {
		return
	}
	switch blocking := s.validateHost(c, h).blocking(); {
	case h.status == "preparing-failed" && !h.shown:
		// The real monitor takes seconds to move on, in which a caller sees the failure.
	case time.Since(h.heard) > silenceLimit:
		s.setHost(h, "disconnected", "Host has stopped communicating with the installation service")
	case h.inventory == nil:
		s.setHost(h, "discovering", "Waiting for host to send hardware details")
	case blocking != "":
		s.setHost(h, "insufficient", "Host cannot be installed due to following failing validation(s): "+blocking)
	case c.status == "installing" && h.status == "preparing-successful":
		s.setHost(h, "installing", "Installation is in progress")
	case c.status != preparing:
		s.setHost(h, "known", "Host is ready to be installed")
	case inPreparation && h.images == "success":
		s.setHost(h, "preparing-successful", "Host finished successfully to prepare for installation")
	case inPreparation && h.images == "failure":
		s.setHost(h, "preparing-failed", "Host failed to prepare for installation due to following failing validation(s): Failed to fetch container images needed for installation")
	}
}

func (s *Service) install(r *request) answer {
	c := r.cluster
	if c.status != "ready" {
		return refuse(http.StatusConflict, "Cluster is not ready for installation, %s validation_info=%s", c.info, asJSON(s.validateCluster(c)))
	}
	if s.version == 412 && !strings.Contains(s.env["RELEASE_IMAGES"], `"x86_64"`) {
		s.installerError = "failed to get image for installer image override"
	}
	s.setCluster(c, preparing, "Preparing cluster for installation")
	for _, h := range s.hosts {
		h.images, h.shown = "", false
		s.setHost(h, preparing, "Host is preparing for installation")
	}
	return answer{http.StatusAccepted, s.render(c, true)}
}

func (s *Service) cancel(r *request) answer {
	switch c := r.cluster; {
	case c.editable() || c.status == "cancelled":
		return refuse(http.StatusConflict, "no condition found to run transition CancelInstallation from state %s", c.status)
	case c.status == preparing:
		s.setCluster(c, "ready", "Installation was cancelled by user")
	default:
		s.setCluster(c, "cancelled", "Installation was cancelled by user")
		for _, h := range s.hosts {
			s.setHost(h, "cancelled", "Installation was cancelled by user")
		}
	}
	return answer{http.StatusAccepted, s.render(r.cluster, true)}
}
