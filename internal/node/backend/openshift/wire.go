package openshift

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// The engine's words for the states and stages that the back end acts on.
const (
	statusReady        = "ready"
	statusKnown        = "known"
	statusDisconnected = "disconnected"
	statusPreparing    = "preparing-for-installation"
	statusError        = "error"
	statusCancelled    = "cancelled"
	statusFinalizing   = "finalizing"
	statusInstalled    = "installed"

	stageWriting    = "Writing image to disk"
	stageController = "Waiting for controller"
)

// cluster is the engine's view of the cluster. Hosts is empty in a list of clusters.
type cluster struct {
	ID          string      `json:"id"`
	Status      string      `json:"status"`
	StatusInfo  string      `json:"status_info"`
	APIVIP      string      `json:"api_vip"`
	IngressVIP  string      `json:"ingress_vip"`
	APIVIPs     []vip       `json:"api_vips"`
	IngressVIPs []vip       `json:"ingress_vips"`
	Overrides   plan.Secret `json:"install_config_overrides"`
	Validations validations `json:"validations_info"`
	Hosts       []*host     `json:"hosts"`
	UserManaged bool        `json:"user_managed_networking"`
	Ignition    struct {
		URL string `json:"url"`
	} `json:"ignition_endpoint"`
	Progress struct {
		Percent int `json:"total_percentage"`
	} `json:"progress"`
}

// editable reports whether the cluster is neither preparing nor past that.
func (c *cluster) editable() bool {
	return slices.Contains([]string{"insufficient", "pending-for-input", statusReady, statusAddingHosts}, c.Status)
}

type vip struct {
	IP string `json:"ip"`
}

// sameVIPs compares what the engine holds, in either spelling, with what is wanted. The singular holds only the first.
func sameVIPs(singular string, plural []vip, want []netip.Addr) bool {
	if len(plural) == 0 && singular != "" {
		plural, want = []vip{{singular}}, want[:min(1, len(want))]
	}
	return slices.EqualFunc(plural, want, func(v vip, addr netip.Addr) bool {
		held, _ := netip.ParseAddr(v.IP)
		return held == addr
	})
}

type host struct {
	ID            string                  `json:"id"`
	Status        string                  `json:"status"`
	StatusInfo    string                  `json:"status_info"`
	Hostname      string                  `json:"requested_hostname"`
	Role          plan.Role               `json:"role"`
	Bootstrap     bool                    `json:"bootstrap"`
	DiskID        string                  `json:"installation_disk_id"`
	ToFormat      commaList               `json:"disks_to_be_formatted"`
	Spared        commaList               `json:"skip_formatting_disks"`
	InstallerArgs embedded[[]string]      `json:"installer_args"`
	Fencing       plan.Secret             `json:"fencing_credentials"`
	Inventory     embedded[api.Inventory] `json:"inventory"`
	Validations   validations             `json:"validations_info"`
	Stages        []string                `json:"progress_stages"`
	Progress      struct {
		Stage   string `json:"current_stage"`
		Info    string `json:"progress_info"`
		Percent int    `json:"installation_percentage"`
	} `json:"progress"`
}

func (h *host) macs() []string { return h.Inventory.value.MACs() }

type validations = embedded[map[string][]struct{ ID, Status, Message string }]

// embedded is JSON inside a JSON string.
type embedded[T any] struct{ value T }

func (e *embedded[T]) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil || text == "" {
		return err
	}
	return json.Unmarshal([]byte(text), &e.value)
}

type commaList []string

func (l *commaList) UnmarshalText(text []byte) error {
	*l = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' })
	return nil
}

type event struct {
	Name     string    `json:"name"`
	Time     time.Time `json:"event_time"`
	Severity string    `json:"severity"`
	HostID   string    `json:"host_id"`
	Message  string    `json:"message"`
}
