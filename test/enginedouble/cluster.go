package enginedouble

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

type cluster struct {
	id string
	// params are those that it was registered with.
	params       object
	masters      int
	status, info string
	overrides    string
}

func (c *cluster) editable() bool {
	return c.status == "insufficient" || c.status == "ready" || c.imported()
}

func (s *Service) clusterByID(id any) *cluster {
	if i := slices.IndexFunc(s.clusters, func(c *cluster) bool { return c.id == id }); i >= 0 {
		return s.clusters[i]
	}
	return nil
}

// boundCluster is the one that the infra-env's hosts join.
func (s *Service) boundCluster() *cluster { return s.clusterByID(s.infraEnv["cluster_id"]) }

func (s *Service) createCluster(r *request) answer {
	body, a := s.decode(r, "newClusterParams", clusterFields)
	if body == nil {
		return a
	}
	c := &cluster{
		id: uuid.NewString(), params: body, masters: cmp.Or(as[int](body["control_plane_count"]), 3),
		status: "insufficient", info: "Cluster is not ready for install",
	}
	if body["high_availability_mode"] == "None" {
		c.masters = 1
	}
	if reason := cmp.Or(s.checkRelease(body), s.checkPullSecret(body), s.checkNetwork(body), s.checkNoProxy(body)); reason != "" {
		return refuse(http.StatusBadRequest, "%s", reason)
	}
	delete(body, "pull_secret")
	s.clusters = append(s.clusters, c)
	s.event(c, nil, "info", "Successfully registered cluster")
	return answer{http.StatusCreated, s.render(c, false)}
}

func (s *Service) checkRelease(body object) string {
	version, arch := as[string](body["openshift_version"]), cmp.Or(as[string](body["cpu_architecture"]), "x86_64")
	if arch == "aarch64" {
		return "Requested CPU architecture aarch64 is not available"
	}
	if strings.HasPrefix(s.release.Version+".", version+".") && arch == s.release.Arch {
		return ""
	}
	return "Openshift version " + version + " for CPU architecture " + arch + " is not supported: no release image found"
}

func (s *Service) checkPullSecret(body object) string {
	var secret struct{ Auths map[string]any }
	if json.Unmarshal([]byte(as[string](body["pull_secret"])), &secret) != nil || len(secret.Auths) == 0 {
		return "pull secret for new cluster is invalid: pull secret must contain 'auths' JSON-object field"
	}
	registry, _, _ := strings.Cut(s.release.URL, "/")
	if secret.Auths[registry] == nil && !slices.Contains(strings.Split(s.env["PUBLIC_CONTAINER_REGISTRIES"], ","), registry) {
		return `pull secret for new cluster is invalid: pull secret must contain auth for "` + registry + `"`
	}
	return ""
}

func (s *Service) checkNetwork(body object) string {
	plural, userManaged := as[[]object](body["api_vips"]), body["user_managed_networking"] == true
	platform := as[struct{ Type string }](body["platform"]).Type
	switch kind := as[string](body["network_type"]); {
	case userManaged && (len(plural) > 0 || body["api_vip"] != nil):
		return "API VIPs cannot be set with User Managed Networking"
	case userManaged && platform == "baremetal":
		return "Can't set baremetal platform with user-managed-networking enabled"
	case clusterFields.has("api_vip", s.version) && len(plural) > 0 && plural[0]["ip"] != body["api_vip"]:
		return "apiVIP must be the same as the first element of apiVIPs"
	case kind != "" && !networkTypes.has(kind, s.version):
		return "network_type in body should be one of the known types"
	case platform == "external" && externalName(body) == "":
		return "Platform name must be set to a non-empty string when using platform type external"
	case platform != "" && !platforms.has(platform, s.version):
		return "platform.type in body should be one of the known types"
	}
	return ""
}

func externalName(params object) string {
	return as[string](as[struct{ External object }](params["platform"]).External["platform_name"])
}

func (s *Service) checkNoProxy(body object) string {
	entries := strings.Split(as[string](body["no_proxy"]), ",")
	for i, entry := range entries {
		if s.version >= 419 && slices.Contains(entries[:i], entry) {
			return "duplicate no_proxy entry defined: " + entry
		}
	}
	return ""
}

func (s *Service) render(c *cluster, withHosts bool) object {
	out := maps.Clone(c.params)
	maps.Copy(out, object{
		"id": c.id, "kind": "Cluster", "status": c.status, "status_info": c.info, "pull_secret_set": true,
		"install_config_overrides": c.overrides, "hosts": []object{}, "progress": object{},
	})
	if c.imported() {
		out["kind"] = "AddHostsCluster"
	}
	if c != s.boundCluster() {
		return out
	}
	if !c.imported() {
		out["validations_info"] = asJSON(s.validateCluster(c))
	}
	if withHosts {
		out["hosts"] = s.renderHosts()
	}
	if !c.editable() && len(s.hosts) > 0 {
		sum := 0
		for _, h := range s.hosts {
			sum += h.percent(c)
		}
		out["progress"] = object{"total_percentage": 10 + sum*70/100/len(s.hosts)}
	}
	return out
}

func (s *Service) listClusters(*request) answer {
	list := []object{}
	for _, c := range s.clusters {
		list = append(list, s.render(c, false))
	}
	return answer{http.StatusOK, list}
}

func (s *Service) getCluster(r *request) answer {
	return answer{http.StatusOK, s.render(r.cluster, true)}
}

// deleteCluster takes the hosts with it, and leaves the infra-env.
func (s *Service) deleteCluster(r *request) answer {
	if r.cluster.status == "installing" {
		return refuse(http.StatusNotFound, "cluster %s can not be removed while being installed", r.cluster.id)
	}
	if r.cluster == s.boundCluster() {
		s.hosts = nil
	}
	s.clusters = slices.DeleteFunc(s.clusters, func(c *cluster) bool { return c == r.cluster })
	return answer{status: http.StatusNoContent}
}

func (s *Service) setOverrides(r *request) answer {
	var text string
	if err := json.Unmarshal(r.body, &text); err != nil {
		return reject(http.StatusBadRequest, `parsing installConfigParams body from "" failed, because %v`, err)
	}
	// The engine renders the whole install-config to try them, and for baremetal that reads each host's inventory.
	if r.cluster == s.boundCluster() && as[object](r.cluster.params["platform"])["type"] == "baremetal" &&
		slices.ContainsFunc(s.hosts, func(h *host) bool { return h.inventory == nil }) {
		return refuse(http.StatusBadRequest, "unexpected end of JSON input")
	}
	// With the user's own load balancer, it puts the bootstrap host's machine network first.
	if as[object](r.cluster.params["load_balancer"])["type"] == "user-managed" &&
		(r.cluster != s.boundCluster() || !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.bootstrap })) {
		return refuse(http.StatusBadRequest, "cluster %s has no bootstrap host", r.cluster.id)
	}
	var settings object
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if key := unknownOverride(settings, "", s.version); key != "" {
		return refuse(http.StatusBadRequest, "json: unknown field %q", key)
	}
	r.cluster.overrides = text
	s.event(r.cluster, nil, "info", "Custom install config was applied to the cluster")
	return answer{status: http.StatusCreated}
}

var manifestName = regexp.MustCompile(`^[^/]*\.(json|ya?ml)$`)

func (s *Service) addManifest(r *request) answer {
	body, a := s.decode(r, "createManifestParams", manifestFields)
	if body == nil {
		return a
	}
	name := as[string](body["file_name"])
	if !manifestName.MatchString(name) {
		a := reject(http.StatusBadRequest, "file_name in body should match '%s'", manifestName)
		if s.version == 412 {
			a.status, a.body.(object)["code"] = http.StatusUnprocessableEntity, 605
		}
		return a
	}
	if _, err := base64.StdEncoding.DecodeString(as[string](body["content"])); err != nil {
		return refuse(http.StatusBadRequest, "failed to base64-decode cluster manifest content")
	}
	if held := s.manifests[r.cluster.id]; !slices.Contains(held, name) {
		s.manifests[r.cluster.id] = append(held, name)
	}
	return answer{http.StatusCreated, object{"folder": "openshift", "file_name": name}}
}

func (s *Service) listManifests(r *request) answer {
	list := []object{}
	for _, name := range s.manifests[r.cluster.id] {
		list = append(list, object{"folder": "openshift", "file_name": name})
	}
	return answer{http.StatusOK, list}
}

func (s *Service) listInfraEnvs(*request) answer {
	if s.infraEnv == nil {
		return answer{http.StatusOK, []object{}}
	}
	return answer{http.StatusOK, []object{s.infraEnv}}
}

func (s *Service) createInfraEnv(r *request) answer {
	body, a := s.decode(r, "infraenvCreateParams", infraEnvFields)
	switch {
	case body == nil:
		return a
	case s.clusterByID(body["cluster_id"]) == nil:
		return refuse(http.StatusBadRequest, "Cluster ID %v does not exists", body["cluster_id"])
	case externalName(s.clusterByID(body["cluster_id"]).params) == "oci" && body["image_type"] != "minimal-iso":
		return refuse(http.StatusBadRequest, "cannot use Full ISO because it's not compatible with Oracle Cloud Infrastructure external platform")
	case s.infraEnv != nil:
		return refuse(http.StatusInternalServerError, `ERROR: duplicate key value violates unique constraint "infra_envs_pkey" (SQLSTATE 23505)`)
	}
	for i, entry := range as[[]object](body["static_network_config"]) {
		if !strings.Contains(as[string](entry["network_yaml"]), "interfaces") {
			return refuse(http.StatusBadRequest, "failed to validate network yaml for host %d", i)
		}
	}
	delete(body, "pull_secret")
	body["id"], body["kind"] = s.env["INFRA_ENV_ID"], "InfraEnv"
	s.infraEnv = body
	return answer{http.StatusCreated, body}
}

func (s *Service) deleteInfraEnv(*request) answer {
	if len(s.hosts) > 0 {
		return refuse(http.StatusBadRequest, "failed to deregister infraEnv, hosts are still associated")
	}
	s.infraEnv = nil
	return answer{status: http.StatusNoContent}
}

func (s *Service) event(c *cluster, h *host, severity, message string) {
	e := object{"cluster_id": c.id, "event_time": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), "severity": severity, "message": message}
	if h != nil {
		e["host_id"], e["message"] = h.id, "Host "+h.name()+": "+message
	}
	s.events = append(s.events, e)
}

func (s *Service) listEvents(r *request) answer {
	id := r.URL.Query().Get("cluster_id")
	return answer{http.StatusOK, slices.DeleteFunc(append([]object{}, s.events...), func(e object) bool { return id != "" && e["cluster_id"] != id })}
}
