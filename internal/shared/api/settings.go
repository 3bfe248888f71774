package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
)

// Routes that change the settings of running hosts. Each change is answered with its Trial.
const (
	// PlanPath answers GET with Running, and takes a Push by PUT. Both need the operator's token itself, and TLS.
	PlanPath = "/api/agentgen/v1/plan"
	// SettingsPath takes a SettingsPatch by PATCH.
	SettingsPath = "/api/agentgen/v1/settings"
)

// Running is what the hosts go by, secrets included.
type Running struct {
	// Revision is that of Settings.
	Revision string `json:"revision"`
	// Files is the image's plan or the last that was pushed, with no Auth, and Edits all that was changed on site since.
	Files *plan.Plan   `json:"files"`
	Edits layers.Edits `json:"edits,omitempty"`
	// Behind names the hosts that these settings cut off, and that went back to their old ones.
	Behind []string `json:"behind,omitempty"`
	// Base is the volume label of the ISO that the rendezvous host booted, if it is known.
	Base string `json:"base,omitempty"`
}

// Push is a plan to replace the running one. Edits that it does not touch stay, unless they are discarded.
type Push struct {
	Plan         *plan.Plan `json:"plan"`
	DiscardEdits bool       `json:"discard_edits,omitempty"`
}

// SettingsPatch edits a host's network, or without Host the settings of all. A field that is left out stays as it is.
type SettingsPatch struct {
	// Host is an ID or a MAC. A listed host can be edited before it has reported.
	Host   string        `json:"host,omitempty"`
	Values layers.Values `json:"values"`
}

// Settings says how the running settings have come to differ from the image's.
type Settings struct {
	// Revision changes whenever they do.
	Revision string    `json:"revision,omitempty"`
	PushedAt time.Time `json:"pushed_at,omitzero"`
	// Latest is the last change that the service was asked for.
	Latest Trial `json:"latest,omitzero"`
	// Differences are from the files that the image or the last push was made of.
	Differences []Difference `json:"differences,omitempty"`
}

// TrialState is how a change stands.
type TrialState string

// The states of a Trial.
const (
	TrialRunning TrialState = "trying"
	TrialKept    TrialState = "kept"
	TrialUndone  TrialState = "undone"
)

// Trial is a change of settings, which is kept only if it cuts nobody off.
type Trial struct {
	ID    string     `json:"id"`
	State TrialState `json:"state"`
	// Message says in whole sentences what is happening or has happened.
	Message string `json:"message"`
	// RendezvousIP is where the service is under the new settings.
	RendezvousIP netip.Addr `json:"rendezvous_ip"`
}

// The fields of a Difference, beside those of package layers.
const (
	HostnameField    layers.Field = "hostname"
	RoleField        layers.Field = "role"
	DiskField        layers.Field = "disk"
	APIVIPsField     layers.Field = "api-vips"
	IngressVIPsField layers.Field = "ingress-vips"
)

// Difference is a value that was changed on site. It holds no password.
type Difference struct {
	// Host is a name, and MAC one by which the files know that host, if they do. Both are empty for the cluster.
	Host  string       `json:"host,omitempty"`
	MAC   string       `json:"mac,omitempty"`
	Field layers.Field `json:"field"`
	Label string       `json:"label"`
	From  string       `json:"from"`
	To    string       `json:"to"`
	// Local is set when the value was typed on the host's own console, so that the host loses it if it boots again.
	Local bool `json:"local,omitempty"`
}

// HostSettings is the part of a Report that says which settings the host runs.
type HostSettings struct {
	Revision string       `json:"revision,omitempty"`
	Local    layers.Local `json:"local,omitzero"`
	// Trying is set while the host would still go back by itself.
	Trying bool `json:"trying,omitempty"`
	// Undos counts the times that it has, and Refused is the revision that it then left.
	Undos   int     `json:"undos,omitempty"`
	Refused *string `json:"refused,omitempty"`
	// Trouble is why the settings could not all be made.
	Trouble string `json:"trouble,omitempty"`
}

// SettingsOrder is the part of Orders that says which settings the host should run.
type SettingsOrder struct {
	Revision string `json:"revision,omitempty"`
	// Layers come only to a host that runs another revision.
	Layers *layers.Layers `json:"layers,omitempty"`
	// Trial is set until the service has decided to keep them.
	Trial bool `json:"trial,omitempty"`
}

// Running returns the settings that the hosts go by.
func (c *Client) Running(ctx context.Context) (running Running, err error) {
	err = c.call(ctx, request{method: http.MethodGet, path: PlanPath}, &running)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status == http.StatusNotFound || err == nil && running.Files == nil {
		err = errors.New("the hosts booted an image of an earlier agentgen, whose settings cannot be changed: make the image again")
	}
	return running, err
}

// Push has the hosts try a plan. It is refused if their settings are no longer those that were seen.
func (c *Client) Push(ctx context.Context, seen Running, push Push) (trial Trial, err error) {
	err = c.call(ctx, request{method: http.MethodPut, path: PlanPath, revision: seen.Revision, body: push}, &trial)
	return trial, err
}

// PatchSettings has the hosts try an edit.
func (c *Client) PatchSettings(ctx context.Context, patch SettingsPatch) (trial Trial, err error) {
	err = c.call(ctx, request{method: http.MethodPatch, path: SettingsPath, body: patch}, &trial)
	return trial, err
}

// Moved returns a client of the service's new address, or nil if it has none or c does not go straight to the old one.
func (c *Client) Moved(from, to netip.Addr) *Client {
	if at, err := netip.ParseAddrPort(c.address); err == nil && at.Addr() == from && to != from {
		return newClient(netip.AddrPortFrom(to, at.Port()).String(), c.token, c.transport.Clone())
	}
	return nil
}

// Machine returns the host's NICs. One counts as addressed only if it has the address itself.
func (inv *Inventory) Machine() (m layers.Machine) {
	for _, i := range inv.Interfaces {
		// The MAC may end up in a profile.
		if mac, err := net.ParseMAC(i.MACAddress); err == nil && (i.Type == "physical" || i.Type == "") {
			m = append(m, layers.NIC{
				Name: i.Name, MAC: mac.String(), ClonedMAC: i.ClonedMAC,
				Carrier: i.HasCarrier, Addressed: len(i.IPv4Addresses)+len(i.IPv6Addresses) > 0, Auxiliary: i.Auxiliary,
			})
		}
	}
	return m
}
