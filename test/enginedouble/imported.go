package enginedouble

import (
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/uuid"
)

// An imported cluster keeps this status for good. Its hosts are installed one by one, and end as added.
const addingHosts, added = "adding-hosts", "added-to-existing-cluster"

func (c *cluster) imported() bool { return c != nil && c.status == addingHosts }

var clusterName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

func (s *Service) importCluster(r *request) answer {
	body, a := s.decode(r, "newImportClusterParams", fieldSet{always: "name api_vip_dnsname openshift_cluster_id openshift_version"})
	if body == nil {
		return a
	}
	for _, key := range []string{"name", "api_vip_dnsname", "openshift_cluster_id"} {
		if body[key] == nil {
			return reject(http.StatusUnprocessableEntity, "%s in body is required", key)
		}
	}
	if uuid.Validate(as[string](body["openshift_cluster_id"])) != nil {
		return reject(http.StatusUnprocessableEntity, "openshift_cluster_id in body must be of type uuid")
	}
	name, api, domain := as[string](body["name"]), as[string](body["api_vip_dnsname"]), ""
	if labels := strings.SplitN(api, ".", 3); len(labels) == 3 && labels[0] == "api" {
		name, domain = labels[1], labels[2]
	}
	if !clusterName.MatchString(name) {
		return refuse(http.StatusBadRequest, "Cluster name format is not valid: '%s'.", name)
	}
	c := &cluster{id: uuid.NewString(), status: addingHosts, info: "cluster is adding hosts to existing OCP cluster", params: object{
		"name": name, "base_dns_domain": domain, "api_vip_dns_name": api, "openshift_cluster_id": body["openshift_cluster_id"],
		"imported": true, "platform": object{"type": "baremetal"},
	}}
	s.clusters = append(s.clusters, c)
	s.event(c, nil, "info", "Successfully registered cluster")
	return answer{http.StatusCreated, s.render(c, false)}
}

// updateCluster knows only the members that matter to an imported cluster.
func (s *Service) updateCluster(r *request) answer {
	body, a := s.decode(r, "clusterUpdateParams", fieldSet{always: "user_managed_networking ignition_endpoint"})
	if body == nil {
		return a
	}
	if endpoint := as[map[string]string](body["ignition_endpoint"]); endpoint != nil {
		if u, err := url.Parse(endpoint["url"]); err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return refuse(http.StatusBadRequest, "The URL scheme must be http(s) and specified in the URL: '%s'", endpoint["url"])
		}
		text, given := endpoint["ca_certificate"]
		if pem, err := base64.StdEncoding.DecodeString(text); given && (err != nil || !x509.NewCertPool().AppendCertsFromPEM(pem)) {
			return refuse(http.StatusBadRequest, "unable to parse certificate")
		}
		r.cluster.params["ignition_endpoint"] = endpoint
	}
	if managed, given := body["user_managed_networking"].(bool); given {
		r.cluster.params["user_managed_networking"] = managed
		r.cluster.params["platform"] = object{"type": map[bool]string{true: "none", false: "baremetal"}[managed]}
	}
	return answer{http.StatusCreated, s.render(r.cluster, true)}
}

// ConfigRequest tells an agent where its host's Ignition config is. CA is PEM in base64.
type ConfigRequest struct {
	URL string `json:"url"`
	CA  string `json:"ca_certificate,omitempty"`
}

// configOf appends the name of the host's pool to whatever URL the engine was given.
func configOf(c *cluster, h *host) ConfigRequest {
	from := as[ConfigRequest](c.params["ignition_endpoint"])
	if from.URL == "" {
		from.URL = "http://" + as[string](c.params["api_vip_dns_name"]) + ":22624/config"
	}
	from.URL += "/" + h.role
	return from
}

// configReply is an agent's answer to a ConfigRequest.
type configReply struct {
	Success bool   `json:"is_success"`
	URL     string `json:"url"`
	Error   string `json:"download_error"`
}

func validateConfig(v validations, h *host) {
	if h.config == nil {
		v["network"] = append(v["network"], validation{"ignition-downloadable", "pending", "Ignition is not yet available, pending API connectivity"})
		return
	}
	v.add("network", "ignition-downloadable", h.config.Success,
		"This host has failed to download the ignition file from %s with the following error: %s. Please ensure the host can reach this URL", h.config.URL, h.config.Error)
}

func (s *Service) installHost(r *request) answer {
	switch {
	case !r.cluster.imported():
		return refuse(http.StatusConflict, "method only allowed when adding hosts to an existing cluster")
	case r.host.status != "known":
		return refuse(http.StatusConflict, "cannot install host in state %s", r.host.status)
	}
	s.setHost(r.host, "installing", "Installation is in progress")
	return answer{http.StatusAccepted, s.renderHost(r.host)}
}
