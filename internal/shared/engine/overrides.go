package engine

import (
	"cmp"
	"encoding/json"
	"errors"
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
// hosts are those that are being installed.
func (r Release) Overrides(p *plan.Plan, hosts []Host) (plan.Secret, error) {
	c := &p.Cluster
	stored, err := ReadOverrides(c)
	if err != nil {
		return "", err
	}
	settings := stored.All
	r.prune(settings)
	completeHosts(settings, p, hosts)
	if r.Has(vCenterUsername) {
		for _, vcenter := range Mappings(settings, "platform.vsphere.vcenters") {
			Set(vcenter, "username", vcenter["user"])
			delete(vcenter, "user")
		}
	}
	Set(settings, "fips", c.FIPS)
	if _, given := settings["additionalTrustBundle"]; !given && !r.Has(InfraEnvTrustBundle) {
		Set(settings, "additionalTrustBundle", c.TrustBundle)
	}
	if r.NetworkType(c) == "" {
		Set(settings, "networking.networkType", c.NetworkType)
	}
	if len(settings) == 0 {
		return "", nil
	}
	text, err := json.Marshal(settings)
	return plan.Secret(text), err
}

// Stored is the content of plan.Cluster.Overrides.
type Stored struct {
	// All is every setting, as decoded JSON. The other fields are those that agentgen itself acts on.
	All           Values `json:"-"`
	OSImageStream string
	ControlPlane  struct {
		Fencing struct{ Credentials []FencingCredential }
	}
}

// ListsHosts reports whether the settings depend on the hosts that are being installed.
func (s Stored) ListsHosts() bool { return len(Mappings(s.All, hostsPath)) > 0 }

// FencingCredential is the way to power off the host that has Hostname or MACAddress.
type FencingCredential struct {
	Hostname, MACAddress, Address, Username, CertificateVerification string
	Password                                                         plan.Secret
}

// ReadOverrides decodes c's overrides. Nothing else does.
func ReadOverrides(c *plan.Cluster) (Stored, error) {
	var s Stored
	text := cmp.Or(string(c.Overrides), "{}")
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&s.All); err != nil || s.All == nil {
		// The decoder's own message could quote a password.
		return Stored{}, errors.New("the install-config overrides are not a JSON object")
	}
	_ = json.Unmarshal([]byte(text), &s) // A value of the wrong type is for the engine to refuse.
	return s, nil
}
