package manifest

import (
	"maps"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// cabling is one entry under hosts in agentgen.yaml: what the site says of a server, and upstream's files have no key for.
type cabling struct {
	pos    diag.Pos
	serial cluster.Value[string]
	// nics holds each interface's Switch and Port, and in its Name the position of the entry.
	nics map[string]cluster.Interface
}

func readCabling(o field) map[string]cabling {
	hosts := map[string]cabling{}
	for name, f := range o.Entries() {
		host := cabling{f.Pos, f.Get("serial").Text(), map[string]cluster.Interface{}}
		for nic, end := range f.Get("interfaces").Entries() {
			host.nics[nic] = cluster.Interface{Name: cluster.At(nic, end.Pos), Switch: end.Get("switch").Text(), Port: end.Get("port").Text()}
		}
		hosts[name] = host
	}
	return hosts
}

// supplyCabling gives the listed hosts their serial numbers and switch ports.
func (l *loader) supplyCabling() {
	unused := maps.Clone(l.cabling)
	for i := range l.c.Hosts {
		h := &l.c.Hosts[i]
		host := l.cabling[h.Label()]
		delete(unused, h.Label())
		h.Serial = host.serial
		for name, end := range host.nics {
			if n := slices.IndexFunc(h.Interfaces, func(i cluster.Interface) bool { return i.Name.V == name }); n >= 0 {
				h.Interfaces[n].Switch, h.Interfaces[n].Port = end.Switch, end.Port
			} else if !h.Incomplete {
				l.Findings.Warnf(end.Name.Pos, codes.IgnoredField, "this switch port is not checked: %s has no interface named %s", h.Label(), yamltree.QuoteKey(name)).
					Also(h.Pos, "that host").Fix("use a name from the host's list of interfaces")
			}
		}
	}
	// A fleet's shared file names the hosts of other sites too.
	maps.DeleteFunc(unused, func(_ string, host cabling) bool { return l.isShared(host.pos.File) })
	if len(unused) == 0 || l.hostsInDoubt() {
		return
	}
	for name, host := range unused {
		l.Findings.Warnf(host.pos, codes.IgnoredField, "this entry is not used: no host is named %s", yamltree.QuoteKey(name)).
			Fix("write the host's present name, or remove the entry")
	}
}
