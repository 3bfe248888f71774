package openshift

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// heldRefusal keeps a refused request from being sent on every Step.
type heldRefusal struct {
	err   error
	until time.Time
}

// try runs send, unless the engine refused the same key a moment ago; then it repeats that refusal.
func (s *step) try(key string, send func() error) error {
	if held, ok := s.backend.refusals[key]; ok && time.Now().Before(held.until) {
		return held.err
	}
	err := send()
	delete(s.backend.refusals, key)
	if refusalOf(err) != nil {
		s.backend.refusals[key] = heldRefusal{err, time.Now().Add(s.backend.sys.retry)}
	}
	return err
}

// register makes the engine hold the cluster, its overrides, its manifests and the infra-env, and reports whether it does.
func (s *step) register(ctx context.Context) bool {
	if s.cluster == nil && !s.dueToRegister() {
		return false
	}
	for _, part := range []struct {
		what   string
		ensure func(context.Context) error
	}{
		{"the cluster", s.ensureCluster},
		{"the install-config overrides", s.ensureOverrides},
		{"the extra manifests", s.ensureManifests},
		{"the hosts' settings (infra-env)", s.ensureInfraEnv},
	} {
		key := fmt.Sprint(part.what, s.in.APIVIPs, s.in.IngressVIPs)
		if err := s.try(key, func() error { return part.ensure(ctx) }); err != nil {
			s.add(failed(checkRegistered, fmt.Sprintf("The engine did not accept %s: %v.", part.what, err),
				"If this is about a setting, correct it and run agentgen apply. It is sent again meanwhile."))
			return false
		}
	}
	s.backend.announced = false
	s.add(passed(checkRegistered, "The cluster is registered with the engine."))
	return true
}

// dueToRegister holds registration back while the engine could say nothing useful, because little can be changed after it.
func (s *step) dueToRegister() bool {
	c := &s.plan.Cluster
	switch {
	case len(s.in.Hosts) < c.ControlPlanes:
		s.add(pending(checkRegistered, fmt.Sprintf("The cluster is registered with the engine once %d hosts have booted; %d have.", c.ControlPlanes, len(s.in.Hosts))))
	case s.plan.Mode.CreatesCluster() && hasVIPs(c) && (len(s.in.APIVIPs) == 0 || len(s.in.IngressVIPs) == 0):
		s.add(failed(checkRegistered, "The cluster has no API VIP or no ingress VIP.", "Set both."))
	case !s.backend.announced:
		s.backend.announced = true
		s.add(pending(checkRegistered, "Registering the cluster with the engine, which can take minutes."))
	default:
		return true
	}
	return false
}

func (s *step) infraEnvPath() string { return "/infra-envs/" + s.plan.Auth.InfraEnvID }
func (s *step) clusterPath() string  { return "/clusters/" + s.cluster.ID }

var singularVIPRefused = regexp.MustCompile(`unknown field "(api|ingress)_vip"`)

func (s *step) ensureCluster(ctx context.Context) error {
	if s.plan.Mode.AddsNodes() {
		return s.ensureImported(ctx)
	}
	if c := s.cluster; c != nil {
		if !hasVIPs(&s.plan.Cluster) || sameVIPs(c.APIVIP, c.APIVIPs, s.in.APIVIPs) && sameVIPs(c.IngressVIP, c.IngressVIPs, s.in.IngressVIPs) {
			return nil
		}
		s.event("info", "", "The VIPs changed, so the cluster is registered with the engine afresh.")
		if err := s.deregister(ctx); err != nil {
			return err
		}
	}
	var c cluster
	body := clusterRequest(s.plan, s.payload, s.in)
	err := s.client.call(ctx, http.MethodPost, "/clusters", body, &c)
	if err != nil && singularVIPRefused.MatchString(err.Error()) {
		// Images named in agentgen.yaml can be much newer than the payload.
		delete(body, "api_vip")
		delete(body, "ingress_vip")
		addVIPs(body, engine.Newest, "api_vip", s.in.APIVIPs)
		addVIPs(body, engine.Newest, "ingress_vip", s.in.IngressVIPs)
		err = s.client.call(ctx, http.MethodPost, "/clusters", body, &c)
	}
	if err != nil {
		return err
	}
	s.adopt(c.ID)
	s.cluster = &c
	return nil
}

// deregister deletes the cluster. Its infra-env is replaced later, being found to belong to another.
func (s *step) deregister(ctx context.Context) error {
	if err := s.client.remove(ctx, s.clusterPath()); err != nil {
		return err
	}
	s.record.ClusterID, s.cluster, s.matched = "", nil, nil
	return nil
}

func (s *step) ensureOverrides(ctx context.Context) error {
	if !s.plan.Mode.CreatesCluster() {
		return nil
	}
	want, err := s.payload.Overrides(s.plan, installedHosts(&s.plan.Cluster, s.in))
	if err != nil || want == s.cluster.Overrides || want == "" {
		return err
	}
	// The engine refuses overrides while it has a host with no inventory, so a change of hosts waits until it is ready.
	// With a user-managed load balancer it also needs the bootstrap host, so then they all wait.
	stored, _ := engine.ReadOverrides(&s.plan.Cluster) // They were read a moment ago.
	if s.cluster.Status != statusReady && (s.plan.Cluster.UserManagedLoadBalancer || stored.ListsHosts() && s.cluster.Overrides != "") {
		return nil
	}
	// The body is a JSON string that holds JSON.
	return s.client.call(ctx, http.MethodPatch, s.clusterPath()+"/install-config", want, nil)
}

// ensureManifests uploads those that the engine does not list. A service that restarts loses them without a word.
func (s *step) ensureManifests(ctx context.Context) error {
	if len(s.plan.Manifests) == 0 {
		return nil
	}
	type file struct {
		Folder string `json:"folder"`
		Name   string `json:"file_name"`
	}
	var held []file
	if err := s.client.get(ctx, s.clusterPath()+"/manifests", &held); err != nil {
		return err
	}
	return s.upload(ctx, slices.DeleteFunc(slices.Clone(s.plan.Manifests), func(m plan.Manifest) bool {
		return slices.Contains(held, file{manifestFolder, m.Name})
	}))
}

const manifestFolder = "openshift"

func (s *step) upload(ctx context.Context, manifests []plan.Manifest) error {
	for _, m := range manifests {
		content, err := s.payload.resolve(string(m.Content))
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		body := object{"folder": manifestFolder, "file_name": m.Name, "content": base64.StdEncoding.EncodeToString([]byte(content))}
		if err := s.client.call(ctx, http.MethodPost, s.clusterPath()+"/manifests", body, nil); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	return nil
}

var staticNetworkRefused = regexp.MustCompile(`(?i)nmstate|yaml|mac-interface|static network`)

func (s *step) ensureInfraEnv(ctx context.Context) error {
	var held struct {
		ClusterID string `json:"cluster_id"`
	}
	err := s.client.get(ctx, s.infraEnvPath(), &held)
	if err == nil && held.ClusterID == s.cluster.ID {
		return nil
	}
	if err == nil {
		err = s.client.remove(ctx, s.infraEnvPath())
	}
	if err != nil && !isNotFound(err) {
		return err
	}
	body := infraEnvRequest(s.plan, s.payload, s.cluster.ID)
	trimForJoin(s.plan, body)
	err = s.client.call(ctx, http.MethodPost, "/infra-envs", body, nil)
	if refusalOf(err) != nil && body[staticNetworkKey] != nil && staticNetworkRefused.MatchString(err.Error()) {
		// The refusal quotes the document, which may hold keys, so it is not shown.
		body[staticNetworkKey] = []object{staticNetwork(plainHost)}
		if err = s.client.call(ctx, http.MethodPost, "/infra-envs", body, nil); err == nil {
			s.event("warning", "", "The engine's nmstate refused a host's networkConfig. The hosts are installed with the network settings that they run now.")
		}
	}
	return err
}
