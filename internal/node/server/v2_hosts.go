package server

import (
	"net/http"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// v2ListHosts gives an unknown infra-env no hosts, because the API has no 404 for this route.
func (s *Server) v2ListHosts(w http.ResponseWriter, r *http.Request) {
	ours := r.PathValue("infraEnv") == s.plan.Auth.InfraEnvID
	writeJSON(w, http.StatusOK, v2Hosts(s.view(), func(*state.HostDetail) bool { return ours }))
}

func (s *Server) v2ListClusterHosts(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, v2Hosts(s.view(), func(h *state.HostDetail) bool {
		return allows(r, "role", v2Role(h)) && allows(r, "status", h.Status)
	}))
}

func (s *Server) v2GetHost(w http.ResponseWriter, r *http.Request) { s.writeHost(w, r, http.StatusOK) }

func (s *Server) writeHost(w http.ResponseWriter, r *http.Request, status int) {
	v := s.view()
	if h := findHost(w, r, v, r.PathValue("host")); h != nil {
		writeJSON(w, status, v2Host(v, h))
	}
}

// findHost returns a host, or answers 404.
func findHost(w http.ResponseWriter, r *http.Request, v *state.View, id string) *state.HostDetail {
	h := v.Host(id)
	if h == nil {
		writeError(w, r, http.StatusNotFound, "There is no such host.")
	}
	return h
}

func (s *Server) v2PatchHost(w http.ResponseWriter, r *http.Request) {
	var params struct {
		Name  *string    `json:"host_name"`
		Role  *plan.Role `json:"host_role"`
		Disks []struct {
			ID   string `json:"id"`
			Role string `json:"role"`
		} `json:"disks_selected_config"`
	}
	if !readJSON(w, r, &params) {
		return
	}
	patch := api.HostPatch{Hostname: params.Name, Role: params.Role}
	if params.Role != nil && *params.Role == "auto-assign" {
		patch.Role = new(plan.Role(""))
	}
	chosen := 0
	for _, disk := range params.Disks {
		if disk.Role == "install" && disk.ID != "" {
			patch.DiskID = &disk.ID
			chosen++
		}
	}
	if len(params.Disks) > 0 && chosen != 1 {
		writeError(w, r, http.StatusBadRequest, `disks_selected_config must give exactly one disk the role "install".`)
		return
	}
	if s.applyPatch(w, r, patch) {
		s.writeHost(w, r, http.StatusCreated)
	}
}
