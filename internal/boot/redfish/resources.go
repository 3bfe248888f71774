package redfish

import (
	"context"
	"fmt"
	"net/http"

	schema "github.com/stmcginnis/gofish/redfish"
)

type object = map[string]any

type link struct {
	Path string `json:"@odata.id"`
}

type collection struct {
	Members []link
	Next    string `json:"Members@odata.nextLink"`
}

type action struct {
	Target     string
	ResetTypes []schema.ResetType `json:"ResetType@Redfish.AllowableValues"`
	Info       string             `json:"@Redfish.ActionInfo"`
}

type actionInfo struct {
	Parameters []struct {
		Name            string
		AllowableValues []schema.ResetType
	}
}

type system struct {
	path                string
	Manufacturer, Model string
	PowerState          schema.PowerState
	LastResetTime       string
	Boot                bootSettings
	VirtualMedia        link
	Links               struct{ ManagedBy, Managers, Chassis []link }
	Settings            struct{ SettingsObject link } `json:"@Redfish.Settings"`
	Actions             struct {
		Reset action `json:"#ComputerSystem.Reset"`
	}

	SerialNumber, SKU                          string
	ProcessorSummary                           struct{ LogicalProcessorCount int }
	MemorySummary                              struct{ TotalSystemMemoryGiB float64 }
	EthernetInterfaces, Storage, SimpleStorage link
}

type bootSettings struct {
	Target  *schema.BootSourceOverrideTarget  `json:"BootSourceOverrideTarget"`
	Targets []schema.BootSourceOverrideTarget `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	Enabled schema.BootSourceOverrideEnabled  `json:"BootSourceOverrideEnabled"`
	Mode    schema.BootSourceOverrideMode     `json:"BootSourceOverrideMode"`
}

func (b bootSettings) isOnce(target schema.BootSourceOverrideTarget) bool {
	return b.Target != nil && *b.Target == target && b.Enabled == schema.OnceBootSourceOverrideEnabled
}

type manager struct {
	ID           string `json:"Id"`
	Model        string
	VirtualMedia link
	Actions      struct{ Oem map[string]action }
}

// findSystem reads the system that the address names, or the BMC's only one.
func (s *session) findSystem(ctx context.Context) (system, error) {
	path := s.Address.System
	if path != "" {
		found, err := get[system](ctx, s, path)
		if found.path = path; !hasStatus(err, http.StatusNotFound) {
			return found, err
		}
	}
	systems, err := get[collection](ctx, s, "/redfish/v1/Systems")
	if err != nil {
		return system{}, err
	}
	var paths []string
	for _, member := range systems.Members {
		paths = append(paths, member.Path)
	}
	switch {
	case path != "":
		return system{}, fmt.Errorf("the BMC has no %s: end bmc.address with one of %v", path, paths)
	case len(paths) != 1:
		return system{}, fmt.Errorf("the BMC has %d systems: end bmc.address with one of %v", len(paths), paths)
	}
	found, err := get[system](ctx, s, paths[0])
	found.path = paths[0]
	return found, err
}

// findManagers reads the system's own managers. If it names none, a BMC's only manager must be the one.
func (s *session) findManagers(ctx context.Context, sys system) ([]manager, error) {
	links := sys.Links.ManagedBy
	if len(links) == 0 {
		links = sys.Links.Managers // Huawei's name for them.
	}
	if len(links) == 0 {
		all, err := get[collection](ctx, s, "/redfish/v1/Managers")
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return nil, err
		}
		if len(all.Members) == 1 {
			links = all.Members
		}
	}
	var managers []manager
	for _, l := range links {
		m, err := get[manager](ctx, s, l.Path)
		if err != nil {
			return nil, err
		}
		managers = append(managers, m)
	}
	return managers, nil
}

// memberLinks lists a collection, over all its pages. One that is not offered is empty.
func memberLinks(ctx context.Context, s *session, of link) (links []link, err error) {
	for next, seen := of.Path, map[string]bool{"": true}; !seen[next]; {
		page, err := get[collection](ctx, s, next)
		if err != nil && !hasStatus(err, http.StatusNotFound, http.StatusNotImplemented) {
			return nil, err
		}
		seen[next] = true
		links, next = append(links, page.Members...), page.Next
	}
	return links, nil
}

// members reads each resource of a collection.
func members[T any](ctx context.Context, s *session, of link) ([]T, error) {
	links, err := memberLinks(ctx, s, of)
	if err != nil {
		return nil, err
	}
	return each[T](ctx, s, links)
}

// each reads the resources that are linked to, and passes over a link that leads nowhere.
func each[T any](ctx context.Context, s *session, links []link) (all []T, err error) {
	for _, l := range links {
		switch v, err := get[T](ctx, s, l.Path); {
		case err == nil:
			all = append(all, v)
		case !hasStatus(err, http.StatusNotFound):
			return all, err
		}
	}
	return all, nil
}
