package manifest

import (
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/nmstatectl"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

func (l *loader) readHosts(f field, read func(field) cluster.Host) []cluster.Host {
	items, ok := f.items()
	if len(items) > MaxHosts {
		l.tooManyHosts(items[MaxHosts].pos, len(items))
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
	l.findings.Errorf(at, codes.TooManyHosts, "%d hosts are listed, and the limit is %d", listed, MaxHosts).
		Fix("install with fewer, and add the other workers to the running cluster")
}

// agentHost reads an entry of agent-config.yaml.
func (l *loader) agentHost(f field) cluster.Host {
	o := f.object("hostname role interfaces rootDeviceHints networkConfig bmc")
	h := l.host(&o, "hostname")
	readInterfaces(&h, o.get("interfaces"))
	return h
}

// platformHost reads an entry of platform.baremetal.hosts, whose MAC map comes from its NMState document.
func (l *loader) platformHost(f field) cluster.Host {
	o := f.object("name role bootMACAddress rootDeviceHints networkConfig bmc bootMode hardwareProfile")
	h := l.host(&o, "name")
	o.get("bootMode").ignoreUnless("each host boots as its firmware is set", "UEFI")
	o.get("hardwareProfile").ignoreUnless("rootDeviceHints choose the disk", "default", "unknown")
	boot := o.get("bootMACAddress").required("the MAC of the host's first NIC").mac()
	if h.Network != nil {
		for _, i := range h.Network.Interfaces {
			if i.MAC.Text != "" && (i.Type == "ethernet" || i.MatchByMAC) {
				h.Interfaces = append(h.Interfaces, cluster.Interface{Name: cluster.At(i.Name, i.Pos), MAC: cluster.At(i.MAC.Text, i.MAC.Pos)})
			}
		}
	}
	if len(h.Interfaces) == 0 {
		h.Interfaces = []cluster.Interface{{Name: defaultAt("boot", boot.Pos), MAC: boot}}
	}
	// The first interface is the one that the cluster knows the host by.
	if i := slices.IndexFunc(h.Interfaces, func(i cluster.Interface) bool { return i.MAC.V == boot.V }); i > 0 {
		h.Interfaces[0], h.Interfaces[i] = h.Interfaces[i], h.Interfaces[0]
	} else if i < 0 && boot.OK() {
		o.get("bootMACAddress").ignore("the host is known by each mac-address in its networkConfig, and " + boot.V + " is not among them")
	}
	return h
}

// host reads the keys that both kinds of entry have.
func (l *loader) host(o *object, nameKey string) cluster.Host {
	role := o.get("role").role()
	h := cluster.Host{Pos: o.pos, Hostname: o.get(nameKey).text(), Role: role, BMC: o.get("bmc").bmc(), Incomplete: o.doubtful}
	readHints(&h, o.get("rootDeviceHints"))
	l.readNetwork(&h, o.get("networkConfig"))
	return h
}

func (f field) role() cluster.Value[plan.Role] {
	v := f.oneOf(string(plan.Master), string(plan.Worker), string(plan.Arbiter))
	return retype(v, plan.Role(v.V))
}

func (f field) bmc() *cluster.BMC {
	o := f.object("address username password disableCertificateVerification")
	bmc := cluster.BMC{
		Address:  o.get("address").text(),
		Username: string(o.get("username").secret().V),
		Password: o.get("password").secret().V,
		Insecure: o.get("disableCertificateVerification").boolean().V,
	}
	if bmc.Address.State == cluster.Absent && bmc.Username == "" && bmc.Password == "" {
		return nil
	}
	return &bmc
}

func readInterfaces(h *cluster.Host, f field) {
	const example = `a name and macAddress for at least one NIC, as in "interfaces: [{name: eno1, macAddress: 52:54:00:ab:cd:01}]"`
	if f.empty() {
		f.node = nil
	}
	items, ok := f.required(example).items()
	for _, item := range items {
		o := item.object("name macAddress")
		h.Interfaces = append(h.Interfaces, cluster.Interface{
			Name: o.get("name").required("the name that networkConfig uses for this NIC, such as eno1").text(),
			MAC:  o.get("macAddress").required("the NIC's MAC address").mac(),
		})
		ok = ok && !o.doubtful
	}
	if ok && len(items) == 0 {
		f.node = nil
		f.required(example)
	}
	h.Incomplete = h.Incomplete || !ok
}

func readHints(h *cluster.Host, f field) {
	o := f.object("deviceName hctl serialNumber wwn model vendor minSizeGigabytes rotational wwnWithExtension wwnVendorExtension")
	device := o.get("deviceName").text()
	h.HintsPos, h.DeviceNamePos = f.pos, device.Pos
	h.Hints = plan.DiskHints{
		DeviceName:       device.V,
		HCTL:             o.get("hctl").text().V,
		SerialNumber:     o.get("serialNumber").text().V,
		WWN:              o.get("wwn").text().V,
		Model:            o.get("model").text().V,
		Vendor:           o.get("vendor").text().V,
		MinSizeGigabytes: o.get("minSizeGigabytes").count().V,
	}
	if rotational := o.get("rotational").boolean(); rotational.OK() {
		h.Hints.Rotational = &rotational.V
	}
	for _, key := range []string{"wwnWithExtension", "wwnVendorExtension"} {
		if hint := o.get(key).text(); hint.OK() {
			f.l.findings.Errorf(hint.Pos, codes.UnsupportedHint, "the hint %s (%s) is never matched", key, clip(hint.V)).
				WithValue(clip(hint.V)).Fix("use wwn, with the whole identifier that lsblk -o WWN prints")
		}
	}
	h.Incomplete = h.Incomplete || o.doubtful
}

// readNetwork decodes an NMState document. A host without one keeps DHCP.
func (l *loader) readNetwork(h *cluster.Host, f field) {
	if f.empty() {
		h.Incomplete = h.Incomplete || f.broken
		return
	}
	if !f.is(yamltree.Mapping) {
		h.Incomplete = true
		return
	}
	sound := !l.findPlaceholders(f, f.node)
	config, findings := nmstatectl.Decode(l.ctx, f.node)
	l.findings = append(l.findings, findings...)
	config.Incomplete = config.Incomplete || !sound
	h.Network, h.NetworkDoc = config, f.node
}

// findPlaceholders reports those under n, leaving alone the values that may be any text.
func (l *loader) findPlaceholders(f field, n *yamltree.Node) (found bool) {
	if n.Kind == yamltree.Scalar {
		return f.child(f.path, n, n.Pos).placeholder(true)
	}
	for _, item := range n.Items {
		found = l.findPlaceholders(f, item) || found
	}
	for _, p := range n.Pairs {
		if p.Key != "description" && !strings.Contains(p.Key, "password") {
			found = l.findPlaceholders(f, p.Value) || found
		}
	}
	return found
}
