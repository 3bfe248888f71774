package manifest

import (
	"slices"
	"strconv"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/input/nmstatectl"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

func (l *loader) readHosts(f field, read func(field) cluster.Host) []cluster.Host {
	items, ok := f.Items()
	if len(items) > MaxHosts {
		l.tooManyHosts(items[MaxHosts].Pos, len(items))
		return nil
	}
	l.c.HostsIncomplete = l.c.HostsIncomplete || !ok
	var hosts []cluster.Host
	for _, item := range items {
		hosts = append(hosts, read(item))
	}
	return hosts
}

func (l *loader) tooManyHosts(at diag.Pos, listed int) {
	l.c.HostsIncomplete = true
	l.Findings.Errorf(at, codes.TooManyHosts, "%d hosts are listed, and the limit is %d", listed, MaxHosts).
		Fix("install with fewer, and add the other workers to the running cluster")
}

// agentHost reads an entry of agent-config.yaml.
func (l *loader) agentHost(o field) cluster.Host {
	h := l.host(o, "hostname")
	readInterfaces(&h, o.Get("interfaces"), h.Network != nil)
	return h
}

// platformHost reads an entry of platform.baremetal.hosts, whose MAC map comes from its NMState document.
func (l *loader) platformHost(o field) cluster.Host {
	h := l.host(o, "name")
	o.Get("bootMode").Ignore("each host boots as its firmware is set", "UEFI")
	o.Get("hardwareProfile").Ignore("rootDeviceHints choose the disk", "default", "unknown")
	boot := readMAC(o.Get("bootMACAddress").Required("the MAC of the host's first NIC"))
	if h.Network != nil {
		for _, i := range h.Network.Interfaces {
			if i.MAC.Text != "" && (i.Type == "ethernet" || i.MatchByMAC) {
				h.Interfaces = append(h.Interfaces, cluster.Interface{Name: cluster.At(i.Name, i.Pos), MAC: cluster.At(i.MAC.Text, i.MAC.Pos)})
			}
		}
	}
	if len(h.Interfaces) == 0 {
		h.Interfaces = []cluster.Interface{{Name: cluster.DefaultAt("boot", boot.Pos), MAC: boot}}
	}
	// The first interface is the one that the cluster knows the host by.
	if i := slices.IndexFunc(h.Interfaces, func(i cluster.Interface) bool { return i.MAC.V == boot.V }); i > 0 {
		h.Interfaces[0], h.Interfaces[i] = h.Interfaces[i], h.Interfaces[0]
	} else if i < 0 && boot.OK() {
		o.Get("bootMACAddress").Ignore("the host is known by each mac-address in its networkConfig, and " + boot.V + " is not among them")
	}
	return h
}

// host reads the keys that both kinds of entry have.
func (l *loader) host(o field, nameKey string) cluster.Host {
	h := cluster.Host{Pos: o.Pos, Hostname: o.Get(nameKey).Text(), Role: readRole(o.Get("role")), BMC: readBMC(o.Get("bmc")), Incomplete: o.Doubtful()}
	readHints(&h, o.Get("rootDeviceHints"))
	l.readNetwork(&h, o.Get("networkConfig"))
	return h
}

func readRole(f field) cluster.Value[plan.Role] {
	v := f.OneOf(string(plan.Master), string(plan.Worker), string(plan.Arbiter))
	return cluster.Retype(v, plan.Role(v.V))
}

func readBMC(o field) *cluster.BMC {
	bmc := cluster.BMC{
		Address:  o.Get("address").URL(),
		Username: o.Get("username").Literal().V,
		Password: o.Get("password").Secret().V,
		Insecure: o.Get("disableCertificateVerification").Bool().V,
	}
	if bmc.Address.State == cluster.Absent && bmc.Username == "" && bmc.Password == "" {
		return nil
	}
	return &bmc
}

// readInterfaces reads a MAC map. Only a network configuration needs its names.
func readInterfaces(h *cluster.Host, f field, needsNames bool) {
	const example = `a name and macAddress for at least one NIC, as in "interfaces: [{name: eno1, macAddress: 52:54:00:ab:cd:01}]"`
	items, ok := f.Items()
	if ok && len(items) == 0 {
		f.Node, ok = nil, false
		f.Required(example)
	}
	for i, o := range items {
		name := o.Get("name")
		if needsNames {
			name = name.Required("the name that networkConfig uses for this NIC, such as eno1")
		}
		h.Interfaces = append(h.Interfaces, cluster.Interface{
			Name: name.Text().Or("nic" + strconv.Itoa(i+1)),
			MAC:  readMAC(o.Get("macAddress").Required("the NIC's MAC address")),
		})
		ok = ok && !o.Doubtful()
	}
	h.Incomplete = h.Incomplete || !ok
}

func readHints(h *cluster.Host, o field) {
	device := o.Get("deviceName").Text()
	h.HintsPos, h.DeviceNamePos = o.Pos, device.Pos
	h.Hints = plan.DiskHints{
		DeviceName:       device.V,
		HCTL:             o.Get("hctl").Text().V,
		SerialNumber:     o.Get("serialNumber").Text().V,
		WWN:              o.Get("wwn").Text().V,
		Model:            o.Get("model").Text().V,
		Vendor:           o.Get("vendor").Text().V,
		MinSizeGigabytes: o.Get("minSizeGigabytes").Count().V,
	}
	if rotational := o.Get("rotational").Bool(); rotational.OK() {
		h.Hints.Rotational = &rotational.V
	}
	for _, key := range []string{"wwnWithExtension", "wwnVendorExtension"} {
		if hint := o.Get(key).Text(); hint.OK() {
			o.Get(key).Errorf(codes.UnsupportedHint, "the hint %s (%s) is never matched", key, located.Clip(hint.V)).
				WithValue(located.Clip(hint.V)).Fix("use wwn, with the whole identifier that lsblk -o WWN prints")
		}
	}
	h.Incomplete = h.Incomplete || o.Doubtful()
}

// readNetwork decodes an NMState document. A host without one keeps DHCP.
func (l *loader) readNetwork(h *cluster.Host, f field) {
	if f.Empty() {
		h.Incomplete = h.Incomplete || f.Broken
		return
	}
	if !f.Is(yamltree.Mapping) {
		h.Incomplete = true
		return
	}
	if f.Node.LargerThan(maxManifestBytes) {
		f.Errorf(codes.FileTooLarge, "written out, this network configuration is larger than 1 MiB").Fix("configure the other interfaces once the cluster is installed")
		h.Incomplete = true
		return
	}
	items := countItems(f.Node)
	if l.networkItems += items; l.networkItems > maxNetworkItems {
		f.Errorf(codes.FileTooLarge, "with this one, the hosts have more than %d interfaces, ports, addresses and routes", maxNetworkItems).
			Fix("install with fewer, and add the rest to the running cluster")
		h.Incomplete = true
		return
	}
	l.parser.Reserve(valuesPerItem * items)
	sound := !l.findPlaceholders(f, f.Node)
	config, findings := nmstatectl.Decode(l.ctx, f.Node)
	l.Findings.Add(findings...)
	l.Harmless.AddAll(config.Harmless...)
	config.Incomplete, config.Harmless = config.Incomplete || !sound, nil
	h.Network, h.NetworkDoc = config, f.Node
}

// maxNetworkItems is the most list items in all the hosts' NMState documents. Each may become a profile.
const maxNetworkItems = 15 * MaxHosts

// valuesPerItem is how many values of a file take as much memory as one of those.
const valuesPerItem = 6

func countItems(n *yamltree.Node) int {
	count := len(n.Items)
	for _, item := range n.Items {
		count += countItems(item)
	}
	for _, p := range n.Pairs {
		count += countItems(p.Value)
	}
	return count
}

// findPlaceholders reports those under n, leaving alone the values that may be any text.
func (l *loader) findPlaceholders(f field, n *yamltree.Node) (found bool) {
	if n.Kind == yamltree.Scalar {
		return l.Field(f.Path, n, n.Pos).Placeholder(true)
	}
	for _, item := range n.Items {
		found = l.findPlaceholders(f, item) || found
	}
	for _, p := range n.Pairs {
		if p.Key != "description" && !redact.IsName(p.Key) {
			found = l.findPlaceholders(f, p.Value) || found
		}
	}
	return found
}
