package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

// NetworkType returns the network_type to send, which is empty when the type has to travel in the overrides.
func (r Release) NetworkType(c *plan.Cluster) string {
	known := []string{"OVNKubernetes", "OpenShiftSDN"}
	if r.Has(PartnerNetworks) {
		known = append(known, "Calico", "Cilium", "CiscoACI", "None")
	}
	if slices.Contains(known, c.NetworkType) {
		return c.NetworkType
	}
	return ""
}

// Overrides returns the install-config overrides for r's engine as JSON, or nothing when there are none.
// It adds the settings that r has no REST field for, and leaves out those that r would refuse; Gaps names these.
func (r Release) Overrides(c *plan.Cluster) (plan.Secret, error) {
	settings, err := decodeOverrides(c)
	if err != nil {
		return "", err
	}
	r.prune(settings)
	if c.FIPS {
		settings["fips"] = true
	}
	if _, given := settings["additionalTrustBundle"]; !given && c.TrustBundle != "" && !r.Has(InfraEnvTrustBundle) {
		settings["additionalTrustBundle"] = c.TrustBundle
	}
	if c.NetworkType != "" && r.NetworkType(c) == "" {
		networking, _ := settings["networking"].(map[string]any)
		if networking == nil {
			networking = map[string]any{}
		}
		networking["networkType"] = c.NetworkType
		settings["networking"] = networking
	}
	if len(settings) == 0 {
		return "", nil
	}
	text, err := json.Marshal(settings)
	return plan.Secret(text), err
}

func decodeOverrides(c *plan.Cluster) (map[string]any, error) {
	settings := map[string]any{}
	if c.Overrides == "" {
		return settings, nil
	}
	dec := json.NewDecoder(bytes.NewReader([]byte(c.Overrides)))
	dec.UseNumber()
	if err := dec.Decode(&settings); err != nil || settings == nil {
		// The decoder's own message could quote a password.
		return nil, errors.New("the install-config overrides are not a JSON object")
	}
	return settings, nil
}

// prune deletes the settings that r's engine would refuse, and returns their paths.
func (r Release) prune(settings map[string]any) (dropped []string) {
	for _, path := range slices.Sorted(maps.Keys(overrideKeys)) {
		if !r.Has(overrideKeys[path]) && deletePath(settings, strings.Split(path, ".")) {
			dropped = append(dropped, path)
		}
	}
	return dropped
}

func deletePath(value any, path []string) (found bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = deletePath(item, path) || found
		}
	case map[string]any:
		if len(path) > 1 {
			return deletePath(v[path[0]], path[1:])
		}
		_, found = v[path[0]]
		delete(v, path[0])
	}
	return found
}
