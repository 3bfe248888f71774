package enginedouble

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
)

type host struct {
	id, agentImage string
	status, info   string
	clockKnown     bool
	heard          time.Time
	inventory      *api.Inventory

	hostname, role, disk string
	bootstrap            bool
	spared, args         []string
	fencing              string

	// images is the outcome of the preparation's pulls, and ordered is set once the install order has gone out.
	images           string
	ordered, shown   bool
	stage, stageInfo string
	// config is what its agent made of an imported cluster's Ignition config.
	config *configReply
}

func (h *host) name() string {
	if h.hostname == "" && h.inventory != nil {
		return h.inventory.Hostname
	}
	return cmp.Or(h.hostname, h.id)
}

func (h *host) editable() bool {
	return slices.Contains([]string{"discovering", "known", "disconnected", "insufficient"}, h.status)
}

func (h *host) disks() []api.Disk {
	if h.inventory == nil {
		return nil
	}
	return h.inventory.Disks
}

// bootable are the disks that an install wipes unless they are spared.
func (h *host) bootable() (ids []string) {
	for _, d := range h.disks() {
		if d.Bootable && !d.Removable && !d.IsInstallationMedia {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

func (s *Service) hostByID(id string) *host {
	if i := slices.IndexFunc(s.hosts, func(h *host) bool { return h.id == id }); i >= 0 {
		return s.hosts[i]
	}
	return nil
}

// renderHosts lists the hosts in no particular order, as the engine does.
func (s *Service) renderHosts() []object {
	list := []object{}
	for _, i := range rand.Perm(len(s.hosts)) {
		list = append(list, s.renderHost(s.hosts[i]))
	}
	return list
}

func (s *Service) renderHost(h *host) object {
	c := s.boundCluster()
	h.shown = h.status == "preparing-failed"
	out := object{
		"id": h.id, "kind": "Host", "status": h.status, "status_info": h.info, "role": h.role, "requested_hostname": h.name(),
		"progress_stages": h.stages(c), "validations_info": asJSON(s.validateHost(c, h)),
		"progress": object{"current_stage": h.stage, "progress_info": h.stageInfo, "installation_percentage": h.percent(c)},
	}
	for key, value := range map[string]string{
		"installation_disk_id": h.disk, "disks_to_be_formatted": strings.Join(h.bootable(), ","),
		"skip_formatting_disks": strings.Join(h.spared, ","), "fencing_credentials": h.fencing,
	} {
		if value != "" {
			out[key] = value
		}
	}
	if h.inventory != nil {
		out["inventory"] = asJSON(h.inventory)
	}
	if h.args != nil {
		out["installer_args"] = asJSON(h.args)
	}
	if c.imported() {
		out["kind"] = "AddToExistingClusterHost"
	}
	if h.bootstrap {
		out["bootstrap"] = true
	}
	return out
}

func (s *Service) registerHost(r *request) answer {
	var body struct {
		ID    string `json:"host_id"`
		Image string `json:"discovery_agent_version"`
	}
	if json.Unmarshal(r.body, &body) != nil || r.cluster == nil {
		return refuse(http.StatusBadRequest, "the host cannot be registered")
	}
	h := s.hostByID(body.ID)
	switch {
	case h == nil && !r.cluster.editable():
		status := http.StatusConflict
		if s.version == 412 {
			status = http.StatusBadRequest
		}
		return refuse(status, "Host can register only in one of the following states: [insufficient ready pending-for-input adding-hosts]")
	case h == nil:
		h = &host{id: body.ID, role: "auto-assign"}
		if r.cluster.imported() {
			h.role = "worker"
		}
		s.hosts = append(s.hosts, h)
		s.event(r.cluster, h, "info", "Successfully registered")
		fallthrough
	case h.editable(), strings.HasPrefix(h.status, "preparing") && s.version < 422:
		h.inventory, h.bootstrap, h.images = nil, false, ""
		s.setHost(h, "discovering", "Waiting for host to send hardware details")
	case strings.HasPrefix(h.status, "preparing"):
		s.setHost(h, "known", "Host is ready to be installed")
	case h.status == added:
		s.setHost(h, "installing-pending-user-action", "Expected the host to boot from disk, but it booted the installation image")
	case strings.HasPrefix(h.status, "installing"):
		s.setHost(h, "error", "The host unexpectedly restarted during the installation")
	}
	h.agentImage, h.heard = body.Image, time.Now()
	return answer{http.StatusCreated, s.renderHost(h)}
}

func (s *Service) deleteHost(r *request) answer {
	s.hosts = slices.DeleteFunc(s.hosts, func(h *host) bool { return h == r.host })
	return answer{status: http.StatusNoContent}
}

func (s *Service) takeInventory(h *host, inv *api.Inventory) {
	h.inventory = inv
	if !h.bootstrap && slices.Contains(inv.MACs(), s.env["BOOTSTRAP_HOST_MAC"]) {
		h.bootstrap, h.role = true, "master"
	}
	first, kept := "", false
	for i := range inv.Disks {
		d := &inv.Disks[i]
		if least := s.minimums["master"].DiskGB; d.SizeBytes < least*1e9 {
			d.Eligibility.Eligible = false
			d.Eligibility.Reasons = append(d.Eligibility.Reasons, fmt.Sprintf("Disk is too small (disk only has %d GB, but %d GB are required)", d.SizeBytes/1e9, least))
		}
		if d.Eligibility.Eligible {
			first, kept = cmp.Or(first, d.ID), kept || d.ID == h.disk
		}
	}
	if !kept {
		h.disk = first
	}
}

var hostnamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}(?:[.][a-z0-9-]{1,63})*$`)

// updateHost changes all that is asked or nothing.
func (s *Service) updateHost(r *request) answer {
	body, a := s.decode(r, "hostUpdateParams", hostFields)
	if body == nil {
		return a
	}
	h := *r.host
	if !h.editable() {
		return refuse(http.StatusConflict, "Host is in %s state, host name can be set only in one of [discovering known disconnected insufficient pending-for-input] states", h.status)
	}
	if role, ok := body["host_role"].(string); ok {
		if !roles.has(role, s.version) || role == "arbiter" && s.env["TNA_CLUSTERS_SUPPORT"] != "true" {
			return refuse(http.StatusBadRequest, "cannot set role %s to host %s", role, h.id)
		}
		h.role, h.bootstrap = role, h.bootstrap && role != "worker"
	}
	if name, ok := body["host_name"].(string); ok {
		if !hostnamePattern.MatchString(name) {
			return refuse(http.StatusBadRequest, "Hostname does not pass required regex validation: %s. Hostname: %s", hostnamePattern, name)
		}
		h.hostname = name
	}
	if fencing := body["fencing_credentials"]; fencing != nil {
		h.fencing = asJSON(fencing)
	}
	if a := h.updateDisks(body); a.status != 0 {
		return a
	}
	*r.host = h
	s.refresh()
	return answer{http.StatusCreated, s.renderHost(r.host)}
}

func (h *host) updateDisks(body object) answer {
	find := func(id any) int {
		return slices.IndexFunc(h.disks(), func(d api.Disk) bool { return d.ID == id || d.Path == id })
	}
	for _, choice := range as[[]object](body["disks_selected_config"]) {
		i := find(choice["id"])
		if i < 0 || !h.disks()[i].Eligibility.Eligible {
			return refuse(http.StatusConflict, "Requested installation disk is not part of the host's valid disks")
		}
		h.disk = h.disks()[i].ID
	}
	for _, change := range as[[]object](body["disks_skip_formatting"]) {
		id := as[string](change["disk_id"])
		h.spared = slices.DeleteFunc(slices.Clone(h.spared), func(other string) bool { return other == id })
		if change["skip_formatting"] != true {
			continue
		}
		if find(id) < 0 {
			return refuse(http.StatusBadRequest, "Disk identifier %s doesn't match any disk in the inventory, it cannot be skipped", id)
		}
		h.spared = append(h.spared, id)
	}
	return answer{}
}

func (s *Service) setInstallerArgs(r *request) answer {
	body, a := s.decode(r, "installerArgsParams", fieldSet{always: "args"})
	if body == nil {
		return a
	}
	r.host.args = as[[]string](body["args"])
	return answer{http.StatusCreated, s.renderHost(r.host)}
}
