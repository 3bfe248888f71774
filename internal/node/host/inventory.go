package host

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// Inventory reads the machine's hardware. With an error, it holds what could be read.
func (m *Machine) Inventory() (api.Inventory, error) {
	hostname, nameErr := m.Kernel.Hostname()
	links, linkErr := m.Kernel.Links()
	routes, routeErr := m.Kernel.Routes()
	cpuinfo := m.text("/proc/cpuinfo")
	inv := api.Inventory{
		Hostname:     hostname,
		CPU:          cpu(cpuinfo),
		Memory:       m.memory(),
		Boot:         api.Boot{CurrentBootMode: "bios"},
		SystemVendor: m.vendor(cpuinfo),
		Interfaces:   m.interfaces(links),
		Disks:        m.Disks(),
		Routes:       describeRoutes(routes, links),
		TPMVersion:   map[string]string{"1": "1.2", "2": "2.0"}[m.text("/sys/class/tpm/tpm0/tpm_version_major")],
	}
	if m.exists("/sys/firmware/efi") {
		inv.Boot.CurrentBootMode = "uefi"
	}
	return inv, errors.Join(nameErr, linkErr, routeErr)
}

// fields returns the value of each "key: value" line that has this key.
func fields(text, key string) []string {
	var values []string
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(name) == key {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

func cpu(cpuinfo string) api.CPU {
	return api.CPU{
		Architecture: plan.Architecture(runtime.GOARCH),
		Count:        len(fields(cpuinfo, "processor")),
		ModelName:    cmp.Or(fields(cpuinfo, "model name")...),
		Flags:        slices.DeleteFunc(strings.Fields(cmp.Or(fields(cpuinfo, "flags")...)), func(flag string) bool { return flag != "vmx" && flag != "svm" }),
	}
}

// memory takes the installed RAM from the firmware, or failing that from the kernel's memory blocks. MemTotal is
// less, by what the kernel keeps, and would make a host with just the minimum look too small.
func (m *Machine) memory() api.Memory {
	kib, _ := strconv.ParseInt(strings.TrimSuffix(cmp.Or(fields(m.text("/proc/meminfo"), "MemTotal")...), " kB"), 10, 64)
	var modules, blocks int64
	for key, value := range m.udev("+dmi:id").properties {
		if index, ok := strings.CutPrefix(key, "MEMORY_DEVICE_"); ok && strings.TrimLeft(index, "0123456789") == "_SIZE" {
			size, _ := strconv.ParseInt(value, 10, 64)
			modules += size
		}
	}
	if modules == 0 {
		const dir = "/sys/devices/system/memory"
		size, _ := strconv.ParseInt(m.text(dir, "block_size_bytes"), 16, 64)
		for _, name := range m.list(dir) {
			if strings.HasPrefix(name, "memory") {
				blocks += size
			}
		}
	}
	return api.Memory{UsableBytes: kib << 10, PhysicalBytes: max(kib<<10, modules, blocks)}
}

func (m *Machine) vendor(cpuinfo string) api.SystemVendor {
	const dmi = "/sys/class/dmi/id"
	v := api.SystemVendor{
		Manufacturer: m.text(dmi, "sys_vendor"), ProductName: m.text(dmi, "product_name"), SerialNumber: m.text(dmi, "product_serial"),
	}
	// Only x86 has the hypervisor flag.
	v.Virtual = slices.Contains(strings.Fields(cmp.Or(fields(cpuinfo, "flags")...)), "hypervisor") ||
		slices.ContainsFunc([]string{"QEMU", "KVM", "VMware", "Virtual"}, func(word string) bool {
			return strings.Contains(v.Manufacturer+" "+v.ProductName, word)
		})
	return v
}

// containerLink reports whether podman made the link. Its addresses are the same on every host.
func containerLink(link Link) bool {
	return link.Kind == "veth" || link.Kind == "bridge" && strings.HasPrefix(strings.TrimPrefix(link.Name, "cni-"), "podman")
}

// Links returns the machine's links, without those of containers.
func (m *Machine) Links() ([]Link, error) {
	links, err := m.Kernel.Links()
	return slices.DeleteFunc(links, containerLink), err
}

func (m *Machine) interfaces(links []Link) []api.Interface {
	interfaces := []api.Interface{}
	for _, link := range links {
		if containerLink(link) {
			continue
		}
		i := api.Interface{
			Name: link.Name, Type: link.Kind, MACAddress: cmp.Or(link.PermanentMAC, link.MAC), ClonedMAC: link.ClonedMAC(),
			MTU: link.MTU, HasCarrier: link.Carrier, Auxiliary: m.auxiliary(link),
			SpeedMbps:     int(max(0, m.number("/sys/class/net", link.Name, "speed"))),
			MaxVFs:        int(max(0, m.number("/sys/class/net", link.Name, "device/sriov_totalvfs"))),
			IPv4Addresses: []string{}, IPv6Addresses: []string{},
		}
		for _, prefix := range link.Addresses {
			if prefix.Addr().Is4() {
				i.IPv4Addresses = append(i.IPv4Addresses, prefix.String())
			} else {
				i.IPv6Addresses = append(i.IPv6Addresses, prefix.String())
			}
		}
		interfaces = append(interfaces, i)
	}
	return interfaces
}

func describeRoutes(routes []Route, links []Link) []api.Route {
	var described []api.Route
	for _, r := range routes {
		i := slices.IndexFunc(links, func(l Link) bool { return l.Index == r.Link })
		if i < 0 || containerLink(links[i]) {
			continue
		}
		route := api.Route{Interface: links[i].Name, Destination: r.Destination.String(), Family: 10}
		if r.Destination.Addr().Is4() {
			route.Family = 2
		}
		if r.Gateway.IsValid() {
			route.Gateway = r.Gateway.String()
		}
		described = append(described, route)
	}
	return described
}
