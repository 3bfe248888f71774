// Package signoff sums up what a customer agrees to: switch ports, operators, each role's setup and the disks that go.
// It reads only an image's plan, so that "agentgen plan" and "agentgen inspect" cannot disagree. It shows no secret.
package signoff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

// Sheet is the summary.
type Sheet struct {
	SwitchPorts []SwitchPort    `json:"switchPorts,omitempty"`
	Links       []Link          `json:"links,omitempty"`
	Operators   []plan.Operator `json:"operators,omitempty"`
	Roles       []Role          `json:"roles,omitempty"`
	// Wipes are the disks that go beside each host's installation disk.
	Wipes []plan.Wipe `json:"wipes,omitempty"`
}

// Role is what the installed systems of one role get.
type Role struct {
	Role plan.Role `json:"role"`
	// Encryption is tpm, tang or empty.
	Encryption      string                `json:"encryption,omitempty"`
	Tang            []TangServer          `json:"tang,omitempty"`
	Containers      plan.ContainerStorage `json:"containerStorage,omitzero"`
	KernelArguments []string              `json:"kernelArguments,omitempty"`
}

// TangServer has only the scheme, host and port of its URL.
type TangServer struct {
	URL        string `json:"url"`
	Thumbprint string `json:"thumbprint"`
}

// New sums up a plan.
func New(p *plan.Plan) Sheet {
	s := Sheet{Operators: p.Cluster.Operators}
	roles := p.Cluster.Roles()
	s.Wipes = slices.DeleteFunc(slices.Clone(p.Wipes), func(w plan.Wipe) bool {
		// A pool of the user's own may take hosts of any role.
		return slices.Contains(plan.Roles, w.Role) && !slices.Contains(roles, w.Role)
	})
	for _, h := range p.Hosts {
		name, profiles := NameOf(h), stackOf(h)
		s.SwitchPorts, s.Links = append(s.SwitchPorts, profiles.switchPorts(name, h.Interfaces)...), append(s.Links, profiles.links(name)...)
	}
	for _, role := range roles {
		if r := describeRole(role, p.Cluster.SetupOf(role)); p.Mode.UsesEngine() && (r.Encryption != "" || r.Containers != plan.ContainerStorage{} || r.KernelArguments != nil) {
			s.Roles = append(s.Roles, r)
		}
	}
	return s
}

// NameOf returns a host's hostname, or else its first MAC.
func NameOf(h plan.Host) string {
	if h.Hostname == "" && len(h.Interfaces) > 0 {
		return h.Interfaces[0].MAC
	}
	return h.Hostname
}

func describeRole(role plan.Role, setup plan.Setup) Role {
	r := Role{Role: role, Containers: setup.Containers}
	if setup.Encryption.TPM {
		r.Encryption = "tpm"
	}
	for _, server := range setup.Encryption.Tang {
		r.Encryption, r.Tang = "tang", append(r.Tang, TangServer{server.Origin(), server.Thumbprint})
	}
	for _, argument := range setup.KernelArguments {
		r.KernelArguments = append(r.KernelArguments, redact.Mask(string(argument)))
	}
	return r
}

// Tables returns the sections, some of which may have no rows.
func (s *Sheet) Tables() []Table {
	return []Table{s.wipeTable(), s.roleTable(), s.operatorTable(), s.portTable(), s.linkTable()}
}

func (s *Sheet) operatorTable() Table {
	t := Table{Title: "Operators", Header: []string{"Package", "Channel", "Catalog", "Namespace", "Works on"}}
	for _, o := range s.Operators {
		t.Rows = append(t.Rows, []string{o.Package, cmp.Or(o.Channel, "its default"), o.Catalog, o.Namespace, prose.List(o.Roles)})
	}
	return t
}

func (s *Sheet) roleTable() Table {
	t := Table{Title: "Installed systems", Header: []string{"Role", "Disk encryption", "Container storage", "Kernel arguments"}}
	for _, r := range s.Roles {
		encryption, containers := "none", r.Containers.Disk
		var servers []string
		for _, server := range r.Tang {
			servers = append(servers, server.URL)
		}
		switch r.Encryption {
		case "tpm":
			encryption = "by the TPM"
		case "tang":
			encryption = "by Tang at " + strings.Join(servers, " or ")
			t.Note = "The firewall must let these hosts reach their Tang servers over TCP at every boot."
		}
		if r.Containers.RootGB > 0 {
			containers = fmt.Sprintf("the installation disk after its first %d GB", r.Containers.RootGB)
		}
		t.Rows = append(t.Rows, []string{string(r.Role), encryption, containers, strings.Join(r.KernelArguments, " ")})
	}
	return t
}

func (s *Sheet) wipeTable() Table {
	t := Table{Title: "Further disks that will be erased", Header: []string{"Hosts", "Disk", "By", "When"}}
	for _, w := range s.Wipes {
		when := "at the first boot"
		if w.ByOperator {
			when = "once the cluster runs"
		}
		t.Rows = append(t.Rows, []string{"each " + string(w.Role), w.What(), w.Source, when})
	}
	return t
}
