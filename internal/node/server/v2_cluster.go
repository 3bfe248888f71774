package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"agentgen/internal/node/state"
)

// ofCluster answers 404 unless the path names this cluster.
func (s *Server) ofCluster(next http.HandlerFunc) http.HandlerFunc {
	return requireID("cluster", "cluster", s.plan.Auth.ClusterID, next)
}

// ofInfraEnv answers 404 unless the path names this infra-env.
func (s *Server) ofInfraEnv(next http.HandlerFunc) http.HandlerFunc {
	return requireID("infraEnv", "infra-env", s.plan.Auth.InfraEnvID, next)
}

func requireID(wildcard, noun, id string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue(wildcard) != id {
			writeError(w, r, http.StatusNotFound, fmt.Sprintf("There is no such %s. The only one is %s.", noun, id))
			return
		}
		next(w, r)
	}
}

// allows reports whether a query parameter is absent or has this value.
func allows(r *http.Request, parameter, value string) bool {
	given := r.URL.Query().Get(parameter)
	return given == "" || given == value
}

func (s *Server) v2ListClusters(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, []object{s.v2Cluster(s.view(), r.URL.Query().Get("with_hosts") != "false")})
}

func (s *Server) v2GetCluster(w http.ResponseWriter, r *http.Request) {
	s.writeCluster(w, r, http.StatusOK, nil)
}

// writeCluster answers with the cluster, or with the refusal if there is one.
func (s *Server) writeCluster(w http.ResponseWriter, r *http.Request, status int, refusal error) {
	if refusal != nil {
		writeRefusal(w, r, refusal)
		return
	}
	v := s.view()
	w.Header().Set("ETag", `"`+v.Revision+`"`)
	writeJSON(w, status, s.v2Cluster(v, r.URL.Query().Get("exclude-hosts") != "true"))
}

type vipParam struct {
	IP string `json:"ip"`
	// The API lets a client send these back.
	ClusterID    string `json:"cluster_id"`
	Verification string `json:"verification"`
}

// parseVIPs returns nil only for a list that was left out.
func parseVIPs(params []vipParam) ([]netip.Addr, error) {
	if params == nil {
		return nil, nil
	}
	vips := make([]netip.Addr, len(params))
	for i, param := range params {
		var err error
		if vips[i], err = netip.ParseAddr(param.IP); err != nil {
			return nil, fmt.Errorf("%.60q is not an IP address", param.IP)
		}
	}
	return vips, nil
}

func (s *Server) v2PatchCluster(w http.ResponseWriter, r *http.Request) {
	var params struct {
		APIVIPs     []vipParam `json:"api_vips"`
		IngressVIPs []vipParam `json:"ingress_vips"`
	}
	if !readJSON(w, r, &params) {
		return
	}
	apiVIPs, apiErr := parseVIPs(params.APIVIPs)
	ingressVIPs, ingressErr := parseVIPs(params.IngressVIPs)
	if err := errors.Join(apiErr, ingressErr); err != nil {
		writeError(w, r, http.StatusBadRequest, err.Error()+".")
		return
	}
	s.writeCluster(w, r, http.StatusCreated, s.change(func(next *state.State, now time.Time) error {
		return next.SetVIPs(apiVIPs, ingressVIPs, now)
	}))
}

// v2Install takes the revision that was reviewed in If-Match. Without one it installs whatever is current.
func (s *Server) v2Install(w http.ResponseWriter, r *http.Request) {
	revision := strings.Trim(r.Header.Get("If-Match"), `"*`)
	s.writeCluster(w, r, http.StatusAccepted, s.install(revision))
}

// v2Cancel takes the attempt that is meant in the query. Without one it cancels whichever is under way.
func (s *Server) v2Cancel(w http.ResponseWriter, r *http.Request) {
	s.writeCluster(w, r, http.StatusAccepted, s.change(func(next *state.State, now time.Time) error {
		if !allows(r, "attempt", next.View().Attempt) {
			return state.ErrOtherAttempt
		}
		return next.Cancel(now)
	}))
}

func (s *Server) v2Credentials(w http.ResponseWriter, r *http.Request) {
	switch name := r.URL.Query().Get("file_name"); {
	case name == "kubeadmin-password":
		writeError(w, r, http.StatusNotFound, "The hosts hold only the password's hash. It is in auth/kubeadmin-password, where the image was made.")
	case name != "kubeconfig" && name != "kubeconfig-noingress":
		writeError(w, r, http.StatusNotFound, "There is no such file. Ask for file_name=kubeconfig.")
	case s.plan.Auth.Kubeconfig == "":
		writeError(w, r, http.StatusNotFound, "This image installs no cluster, so there is no kubeconfig.")
	default:
		offerDownload(w, name)
		_, _ = io.WriteString(w, string(s.plan.Auth.Kubeconfig))
	}
}

func (s *Server) v2ListInfraEnvs(w http.ResponseWriter, r *http.Request) {
	list := []object{}
	if allows(r, "cluster_id", s.plan.Auth.ClusterID) {
		list = append(list, s.v2InfraEnv(s.view()))
	}
	writeJSON(w, http.StatusOK, list)
}

func (s *Server) v2GetInfraEnv(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, s.v2InfraEnv(s.view()))
}
