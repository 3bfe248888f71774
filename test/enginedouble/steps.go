package enginedouble

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"agentgen/internal/shared/api"
)

type instruction struct {
	ID   string   `json:"step_id"`
	Type string   `json:"step_type"`
	Args []string `json:"args"`
}

// InstallOrder is what the engine tells a host to do to its disks.
type InstallOrder struct {
	Role       string   `json:"role"`
	BootDevice string   `json:"boot_device"`
	Format     []string `json:"disks_to_format"`
	// InstallerArgs is a JSON list of arguments for coreos-installer.
	InstallerArgs string `json:"installer_args"`
	Availability  string `json:"high_availability_mode,omitempty"`
	Masters       int    `json:"control_plane_count,omitempty"`
}

// Stages lists those that a host goes through, by the role in its install order.
func Stages(role string, singleNode bool) []string {
	const write, controlPlane = "Writing image to disk", "Waiting for control plane"
	middle := []string{write, "Rebooting", "Configuring"}
	switch {
	case singleNode:
		middle = []string{"Waiting for bootkube", write, "Rebooting"}
	case role == "bootstrap":
		middle = slices.Insert(middle, 1, controlPlane, "Waiting for bootkube", "Waiting for controller")
	case role == "worker":
		middle = []string{write, controlPlane, "Rebooting", "Waiting for ignition", "Configuring"}
	}
	return slices.Concat([]string{"Starting installation", "Installing"}, middle, []string{"Joined", "Done"})
}

func (h *host) orderedRole() string {
	if h.bootstrap {
		return "bootstrap"
	}
	return h.role
}

func (h *host) stages(c *cluster) []string {
	stages := Stages(h.orderedRole(), c.masters == 1)
	if c.imported() {
		return stages[:slices.Index(stages, "Rebooting")+1]
	}
	return stages
}

func (h *host) percent(c *cluster) int {
	stages := h.stages(c)
	return (slices.Index(stages, h.stage) + 1) * 100 / len(stages)
}

func (s *Service) instruct(r *request) answer {
	h := r.host
	h.heard, h.clockKnown = time.Now(), r.URL.Query().Has("timestamp")
	steps := []instruction{}
	add := func(kind, arg string) { steps = append(steps, instruction{kind + "-" + h.id[:8], kind, []string{arg}}) }
	switch {
	case h.editable():
		add("inventory", h.id)
		if r.cluster.imported() && (h.status == "known" || h.status == "insufficient") {
			add("api-vip-connectivity-check", asJSON(configOf(r.cluster, h)))
		}
	case h.status == preparing:
		add("container-image-availability", asJSON(object{"images": []string{s.release.URL, s.env["INSTALLER_IMAGE"]}}))
	case h.status == "installing" && !h.ordered:
		h.ordered = true
		add("install", asJSON(s.installOrder(r.cluster, h)))
	}
	return answer{http.StatusOK, object{"instructions": steps, "next_instruction_seconds": 60, "post_step_action": "continue"}}
}

func (s *Service) installOrder(c *cluster, h *host) InstallOrder {
	network := []string{"--append-karg", "ip=" + h.inventory.Interfaces[0].Name + ":dhcp"}
	if s.infraEnv["static_network_config"] != nil {
		network = []string{"--copy-network"}
	}
	return InstallOrder{
		Role: h.orderedRole(), BootDevice: h.disk, Masters: c.masters,
		Format:        slices.DeleteFunc(h.bootable(), func(id string) bool { return slices.Contains(h.spared, id) }),
		InstallerArgs: asJSON(slices.Concat(h.args, network)),
	}
}

func (s *Service) takeReply(r *request) answer {
	var reply struct {
		Type   string `json:"step_type"`
		Output string `json:"output"`
	}
	var output struct {
		api.Inventory
		Images []struct{ Result string }
	}
	if err := json.Unmarshal(r.body, &reply); err != nil {
		return reject(http.StatusBadRequest, "%v", err)
	}
	err := json.Unmarshal([]byte(reply.Output), &output)
	switch {
	case reply.Type == "inventory" && err == nil && r.host.editable():
		s.takeInventory(r.host, &output.Inventory)
	case reply.Type == "api-vip-connectivity-check":
		r.host.config = as[*configReply](json.RawMessage(reply.Output))
	case reply.Type == "container-image-availability" && len(output.Images) > 0:
		r.host.images = output.Images[0].Result
	}
	return answer{status: http.StatusNoContent}
}

func (s *Service) takeProgress(r *request) answer {
	h, progress := r.host, as[map[string]string](json.RawMessage(r.body))
	if h.status != "installing" && h.status != "installing-in-progress" {
		return refuse(http.StatusInternalServerError, "Can't set progress <%s> to host in status <%s>", progress["current_stage"], h.status)
	}
	h.stage, h.stageInfo = progress["current_stage"], progress["progress_info"]
	s.event(r.cluster, h, "info", "reached installation stage "+h.stage)
	switch {
	case h.stage == "Rebooting" && r.cluster.imported():
		h.stage = "Done"
		s.setHost(h, added, "Host has rebooted and no further updates will be posted. Please check console for progress and to possibly approve pending CSRs")
	case h.stage == "Failed":
		s.setHost(h, "error", "Failed - "+h.stageInfo)
	case h.stage == "Done":
		s.setHost(h, "installed", "Done")
	default:
		s.setHost(h, "installing-in-progress", h.stage)
	}
	return answer{status: http.StatusOK}
}
