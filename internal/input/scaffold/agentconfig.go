package scaffold

import (
	"cmp"
	"regexp"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/input/sheet"
)

// plainWord is a value that YAML may take for a number or a truth value.
var plainWord = regexp.MustCompile(`^[a-z0-9]+$`)

func (o *Options) agentConfig() *text {
	t := &text{}
	t.add("# The hosts. After any change, run: agentgen validate\napiVersion: v1beta1\nkind: AgentConfig")
	t.from(t.origin, "metadata:\n  name: %v\n", cmp.Or(o.Name, "cluster"))
	t.add("# The address of one control plane host. That host leads the install, and serves its page on port 8080.")
	if leader := o.leader(); o.RendezvousIP.IsValid() {
		t.from(flag("rendezvous-ip"), "rendezvousIP: %v", o.RendezvousIP)
	} else if leader != nil {
		t.from(leader.Addresses[0].Pos, "rendezvousIP: %v", leader.Addresses[0].V)
	}
	o.timeSection(t)
	o.hostSection(t)
	return t
}

func (o *Options) timeSection(t *text) {
	if sources := o.timeSources(); len(sources) > 0 {
		t.add("\nadditionalNTPSources:")
		for _, source := range sources {
			t.from(source.Pos, "  - %v", source.V)
		}
	}
}

func (o *Options) hostSection(t *text) {
	if len(o.Hosts) == 0 {
		t.add(`
# No hosts are listed, so all use DHCP, and the rendezvous address needs a reservation there.
# To fix names, roles, disks or addresses, list them; "agentgen init --hosts hosts.csv" writes the list from a sheet.
# hosts:
#   - hostname: master-0
#     role: master
#     rootDeviceHints:
#       deviceName: /dev/sda
#     interfaces:
#       - name: eth0
#         macAddress: 52:54:00:ab:cd:01`)
		return
	}
	t.add(`
# A host is known by its MACs. Interface names are swapped for the kernel's at boot.
# The disk that rootDeviceHints chooses will be erased.
hosts:`)
	for _, h := range o.Hosts {
		t.origin = h.Pos
		writeHost(t, h)
	}
}

func writeHost(t *text, h sheet.Host) {
	// The first key of the entry carries the list's dash.
	lead := literal("  - ")
	key := func() literal {
		indent := lead
		lead = "    "
		return indent
	}
	if h.Hostname.OK() {
		t.from(h.Hostname.Pos, "%vhostname: %v", key(), h.Hostname.V)
	}
	if h.Role.OK() {
		t.from(h.Role.Pos, "%vrole: %v", key(), h.Role.V)
	}
	if h.Disk.OK() {
		var value any = h.Disk.V
		if (h.Hint == "minSizeGigabytes" || h.Hint == "rotational") && plainWord.MatchString(h.Disk.V) {
			value = literal(h.Disk.V)
		}
		t.from(h.Disk.Pos, "%vrootDeviceHints:\n      %v: %v", key(), h.Hint, value)
	}
	t.from(h.Pos, "%vinterfaces:", key())
	for _, nic := range h.NICs {
		t.from(nic.Name.Pos, "      - name: %v", nic.Name.V)
		t.from(nic.MAC.Pos, "        macAddress: %v", nic.MAC.V)
	}
	if h.BMC != nil {
		writeBMC(t, h.BMC)
	}
	writeNetwork(t, h)
}

// cabling writes the hosts section of agentgen.yaml, if the sheet has serial numbers or switch ports.
func (o *Options) cabling(t *text) {
	head := "\n# Which machine each host is, and where its cables end.\nhosts:"
	for _, h := range o.Hosts {
		if !h.Hostname.OK() || !isCabled(h) {
			continue
		}
		if head != "" {
			t.add(head)
		}
		head = ""
		t.from(h.Hostname.Pos, "  %v:", h.Hostname.V)
		if h.Serial.OK() {
			t.from(h.Serial.Pos, "    serial: %v", h.Serial.V)
		}
		if slices.ContainsFunc(h.NICs, hasEnd) {
			t.add("    interfaces:")
		}
		for _, nic := range h.NICs {
			if hasEnd(nic) {
				t.from(nic.Name.Pos, "      %v:", nic.Name.V)
			}
			if nic.Switch.OK() {
				t.from(nic.Switch.Pos, "        switch: %v", nic.Switch.V)
			}
			if nic.Port.OK() {
				t.from(nic.Port.Pos, "        port: %v", nic.Port.V)
			}
		}
	}
}

func hasEnd(nic cluster.Interface) bool { return nic.Switch.OK() || nic.Port.OK() }
func isCabled(h sheet.Host) bool        { return h.Serial.OK() || slices.ContainsFunc(h.NICs, hasEnd) }
func hasBMC(h sheet.Host) bool          { return h.BMC != nil }
func lacksPassword(h sheet.Host) bool   { return hasBMC(h) && h.BMC.Password == "" }

// hostSettings writes what agentgen.yaml takes from the sheet.
func (o *Options) hostSettings(t *text) {
	o.bmcPassword(t)
	o.cabling(t)
}

func (o *Options) bmcPassword(t *text) {
	if slices.ContainsFunc(o.Hosts, lacksPassword) {
		t.add("\n# The sheet gives no password for some BMCs. Only \"agentgen boot\" needs it.")
		t.from(toBeFilledIn, "secrets:\n  bmcPassword:\n    env: BMC_PASSWORD")
	}
}

func writeBMC(t *text, bmc *cluster.BMC) {
	t.from(bmc.Address.Pos, "    bmc:\n      address: %v", string(bmc.Address.V))
	if bmc.Username != "" {
		t.from(bmc.Address.Pos, "      username: %v", bmc.Username)
	}
	if bmc.Password != "" {
		t.from(bmc.Address.Pos, "      password: %v", string(bmc.Password))
	}
	if bmc.Insecure {
		t.add("      disableCertificateVerification: true")
	}
}

// timeSources are those of the flag, or else all that the sheet names.
func (o *Options) timeSources() (sources []cluster.Value[string]) {
	for _, source := range o.NTP {
		sources = append(sources, cluster.At(source, flag("ntp")))
	}
	seen := map[string]bool{}
	for _, h := range o.Hosts {
		for _, source := range h.NTP {
			if len(o.NTP) == 0 && !seen[source.V] {
				seen[source.V], sources = true, append(sources, source)
			}
		}
	}
	return sources
}
