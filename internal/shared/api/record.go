package api

import (
	"context"
	"net/http"
	"time"
)

// RecordPath answers GET with a Record.
const RecordPath = "/api/agentgen/v1/record"

// Record is what the service knows of what is built. It holds no secret.
type Record struct {
	// TakenAt and StartedAt are by the rendezvous host's clock. StartedAt is zero before the install.
	TakenAt   time.Time `json:"taken_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// MadeBy is the version of agentgen on the hosts, Release a pull spec, and Base the label of the ISO that they booted.
	MadeBy  string `json:"made_by"`
	Release string `json:"release,omitempty"`
	Base    string `json:"base,omitempty"`
	// Cluster has no events, and no hosts: those that are included are in Hosts.
	Cluster Overview     `json:"cluster"`
	Hosts   []HostRecord `json:"hosts"`
}

// HostRecord is one host of a Record.
type HostRecord struct {
	HostSummary
	Inventory Inventory `json:"inventory"`
	// Checks are, once an install has started, those that let it start.
	Checks []Check `json:"checks"`
}

// Record returns what is built, or is about to be.
func (c *Client) Record(ctx context.Context) (record Record, err error) {
	err = c.call(ctx, request{method: http.MethodGet, path: RecordPath}, &record)
	return record, err
}
