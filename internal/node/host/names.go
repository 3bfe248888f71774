package host

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// profilesFor returns a host's profiles with the kernel's names in them, and the file names of those left out
// because they name, by its kernel name, a NIC that another profile claims by MAC.
func profilesFor(listed *plan.Host, nics []Link) (profiles []*keyfile.File, shadowed []string) {
	for _, k := range listed.Keyfiles {
		profiles = append(profiles, keyfile.Parse(k.Name, string(k.Content)))
	}
	names := nicNames(listed.Interfaces, nics, profiles)
	claimed := map[string]bool{}
	for _, p := range profiles {
		if name, ok := names[p.Device()]; ok && p.ForNIC() {
			claimed[name] = true
		}
	}
	profiles = slices.DeleteFunc(profiles, func(p *keyfile.File) bool {
		if _, mapped := names[p.Device()]; mapped || !p.ForNIC() || !claimed[p.Device()] {
			return false
		}
		shadowed = append(shadowed, p.Name)
		return true
	})
	maps.Copy(names, virtualNames(names, nics, profiles))
	for _, p := range profiles {
		p.Rename(names)
		// This outranks any profile made from kernel arguments.
		p.SetDefault("connection", "autoconnect-priority", "1")
	}
	return profiles, shadowed
}

// nicNames maps logical names to the kernel's. A NIC that is absent gets a name that no device has: under its
// logical name, its profile could seize another NIC.
func nicNames(interfaces []plan.Interface, nics []Link, profiles []*keyfile.File) map[string]string {
	names := map[string]string{}
	for _, i := range interfaces {
		if slices.ContainsFunc(profiles, func(p *keyfile.File) bool { return p.MakesDevice() && p.Device() == i.Name }) {
			continue // A bond or VLAN that is listed under its NIC's MAC is not that NIC.
		}
		if nic, ok := FindNIC(nics, i.MAC); ok {
			names[i.Name] = nic.Name
		} else {
			digits := strings.ReplaceAll(i.MAC, ":", "")
			names[i.Name] = "no-" + digits[max(0, len(digits)-12):]
		}
	}
	return names
}

// virtualNames names the devices that profiles create. eth0.10 follows eth0 to its new name where that fits and is
// free. Any other device keeps its name, unless a NIC has it.
func virtualNames(nicName map[string]string, nics []Link, profiles []*keyfile.File) map[string]string {
	taken := map[string]bool{}
	for _, nic := range nics {
		taken[nic.Name] = true
	}
	wishes := map[string]string{}
	for _, p := range profiles {
		if p.MakesDevice() {
			wishes[p.Device()] = follow(p.Device(), nicName)
		}
	}
	names := map[string]string{}
	grant := func(choose func(logical string) string) {
		for _, logical := range slices.Sorted(maps.Keys(wishes)) {
			if name := choose(logical); names[logical] == "" && name != "" && len(name) <= keyfile.MaxDeviceName && !taken[name] {
				names[logical], taken[name] = name, true
			}
		}
	}
	grant(func(logical string) string { return wishes[logical] })
	grant(func(logical string) string { return logical })
	for n := 1; len(names) < len(wishes); n++ {
		suffix := "-" + strconv.Itoa(n)
		grant(func(logical string) string {
			return logical[:min(len(logical), keyfile.MaxDeviceName-len(suffix))] + suffix
		})
	}
	return names
}

// follow swaps the NIC's name at the start of a name such as eth0.10.20.
func follow(name string, nicName map[string]string) string {
	for dot := strings.LastIndex(name, "."); dot > 0; dot = strings.LastIndex(name[:dot], ".") {
		if nic, ok := nicName[name[:dot]]; ok {
			return nic + name[dot:]
		}
	}
	return name
}

// FindNIC returns the NIC that came with a MAC, or else the one that was given it.
func FindNIC(links []Link, mac string) (Link, bool) {
	i := slices.IndexFunc(links, func(l Link) bool { return l.Kind == KindPhysical && l.PermanentMAC == mac })
	if i < 0 && mac != "" {
		i = slices.IndexFunc(links, func(l Link) bool { return l.ClonedMAC() == mac })
	}
	if i < 0 {
		return Link{}, false
	}
	return links[i], true
}

// activationOrder returns the changed profiles and all that depend on them, each after what it depends on.
func activationOrder(profiles []*keyfile.File, changed func(*keyfile.File) bool) []*keyfile.File {
	// chain follows a profile through its controllers and parents.
	chain := func(p *keyfile.File) []*keyfile.File {
		var found []*keyfile.File
		for p != nil && !slices.Contains(found, p) {
			found = append(found, p)
			needs := cmp.Or(p.Parent(), p.Controller())
			next := slices.IndexFunc(profiles, func(o *keyfile.File) bool { return o != p && o.GoesBy(needs) })
			if p = nil; next >= 0 {
				p = profiles[next]
			}
		}
		return found
	}
	order := slices.DeleteFunc(slices.Clone(profiles), func(p *keyfile.File) bool {
		return p.Get("connection", "autoconnect") == "false" || !slices.ContainsFunc(chain(p), changed)
	})
	slices.SortStableFunc(order, func(a, b *keyfile.File) int { return len(chain(a)) - len(chain(b)) })
	return order
}
