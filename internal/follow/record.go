package follow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"agentgen/internal/output"
	"agentgen/internal/shared/api"
)

// recordVersion is the format of a stored Record. Fields may be added within a version, never changed.
const recordVersion = 1

// Record is the as-built record.
type Record struct {
	Version int `json:"version"`
	api.Record
	// Installed is the new cluster, as it was last seen.
	Installed *Cluster `json:"installed,omitempty"`
	// Stored is set when the service did not answer, and the record is the one that was kept.
	Stored bool `json:"stored,omitempty"`
}

func (s *Site) recordPath() string {
	name := "as-built.json"
	if s.Nodes {
		name = "as-built-nodes.json"
	}
	return filepath.Join(s.cluster.Dir, "output", name)
}

// Record asks the service, and once that is gone returns what Keep has kept.
func (s *Site) Record(ctx context.Context) (Record, error) {
	client, err := s.Service()
	if err != nil {
		return Record{}, err
	}
	defer client.Close()
	live, unanswered := client.Record(ctx)
	if unanswered == nil {
		return Record{Version: recordVersion, Record: live}, nil
	}
	stored, err := s.storedRecord()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w\n  No record was kept either. 'agentgen install' and 'agentgen wait-for' keep one if they run before the rendezvous host reboots", unanswered)
	}
	stored.Stored = true
	return stored, err
}

func (s *Site) storedRecord() (r Record, err error) {
	path := s.recordPath()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	switch {
	case r.Version > recordVersion:
		err = fmt.Errorf("it has format version %d, and this agentgen reads up to %d", r.Version, recordVersion)
	case err == nil && r.Cluster.ClusterID != s.auth.ClusterID:
		err = errors.New("it is of an earlier cluster, made with another auth/")
	}
	if err != nil {
		return r, fmt.Errorf("reading %s: %w", path, err)
	}
	return r, nil
}

// recorder returns a function to call with each Status. It keeps the record whenever that has moved on, since the service
// ends with the handover.
func (s *Site) recorder(service *api.Client) func(context.Context, Status) {
	var last []any
	return func(ctx context.Context, status Status) {
		mark := []any{status.Stage}
		if o := status.Service; o != nil {
			mark = append(mark, o.Phase, o.Revision, slices.IndexFunc(o.Hosts, func(h api.HostSummary) bool { return h.Included && h.Status != "installed" }))
		}
		if !reflect.DeepEqual(mark, last) {
			last = mark
			s.Keep(ctx, service, status)
		}
	}
}

// Keep stores the as-built record, if status has anything to add to it. A failure is no reason to stop, and is only told to Warn.
func (s *Site) Keep(ctx context.Context, service *api.Client, status Status) {
	r, err := Record{Version: recordVersion}, error(nil)
	switch o := status.Service; {
	case o == nil && status.Cluster == nil:
		return
	case o == nil:
		if r, err = s.storedRecord(); err != nil {
			return
		}
	case serviceStage(o.Phase) == Preparing && slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool { return h.InstalledOn != "" }):
		return // Installed hosts that have booted the image again must not replace the record of their install.
	default:
		r.Record, err = service.Record(ctx)
	}
	if r.Installed = status.Cluster; err == nil {
		data, _ := json.MarshalIndent(r, "", "  ") // It came from JSON.
		_, err = s.Guard().Write(ctx, output.Bytes(s.recordPath(), 0o600, append(data, '\n')))
	}
	// The service of an earlier agentgen has no record.
	if refusal, ok := errors.AsType[*api.Refusal](err); err != nil && ctx.Err() == nil && s.Warn != nil && (!ok || refusal.Status != http.StatusNotFound) {
		s.Warn("the as-built record was not kept: %v", err)
	}
}
