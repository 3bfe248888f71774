package nmstate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
)

// ethtoolFeatures are the offloads that NetworkManager knows, by its names.
var ethtoolFeatures = strings.Fields(`
	gro gso lro ntuple rx rxhash rxvlan sg tso tx txvlan
	esp-hw-offload esp-tx-csum-hw-offload fcoe-mtu highdma hw-tc-offload l2-fwd-offload loopback macsec-hw-offload
	rx-all rx-fcs rx-gro-hw rx-gro-list rx-udp-gro-forwarding rx-udp_tunnel-port-offload
	rx-vlan-filter rx-vlan-stag-filter rx-vlan-stag-hw-parse tls-hw-record tls-hw-rx-offload tls-hw-tx-offload
	tx-checksum-fcoe-crc tx-checksum-ip-generic tx-checksum-ipv4 tx-checksum-ipv6 tx-checksum-sctp
	tx-esp-segmentation tx-fcoe-segmentation tx-gre-csum-segmentation tx-gre-segmentation
	tx-gso-list tx-gso-partial tx-gso-robust tx-ipxip4-segmentation tx-ipxip6-segmentation tx-nocache-copy
	tx-scatter-gather-fraglist tx-sctp-segmentation tx-tcp-ecn-segmentation tx-tcp-mangleid-segmentation
	tx-tcp6-segmentation tx-tunnel-remcsum-segmentation tx-udp-segmentation tx-udp_tnl-csum-segmentation
	tx-udp_tnl-segmentation tx-vlan-stag-hw-insert`)

// ethtoolAliases gives NetworkManager's name for those of the kernel and of the ethtool command.
var ethtoolAliases = map[string]string{
	"rx-gro": "gro", "generic-receive-offload": "gro",
	"tx-generic-segmentation": "gso", "generic-segmentation-offload": "gso",
	"rx-lro": "lro", "large-receive-offload": "lro",
	"rx-ntuple-filter": "ntuple", "ntuple-filters": "ntuple",
	"rx-checksum": "rx", "rx-checksumming": "rx",
	"rx-hashing": "rxhash", "receive-hashing": "rxhash",
	"rx-vlan-hw-parse": "rxvlan", "rx-vlan-offload": "rxvlan",
	"tx-vlan-hw-insert": "txvlan", "tx-vlan-offload": "txvlan",
	"tx-scatter-gather":   "sg",
	"tx-tcp-segmentation": "tso",
}

func (i *iface) readEthtool(o *object) {
	if !o.isSet() {
		return
	}
	s := i.profile.section("ethtool")
	readFeatures(s, o.get("feature").object())
	readCoalesce(s, o.get("coalesce").object())

	ring := o.get("ring").object()
	for _, key := range []string{"rx", "rx-jumbo", "rx-mini", "tx"} {
		s.set("ring-"+key, uint32Text(ring.get(key)))
		ring.skip(key + "-max")
	}
	ring.close()

	pause := o.get("pause").object()
	auto := pause.get("autoneg")
	s.set("pause-autoneg", auto.flag())
	for _, key := range []string{"rx", "tx"} {
		v := pause.get(key)
		if flag := v.flag(); s["pause-autoneg"] == "false" {
			s.set("pause-"+key, flag)
		} else if !auto.isSet() {
			v.ignored("pause frames are negotiated", "add \"autoneg: false\"")
		}
	}
	pause.close()

	o.delegate("fec")
	o.close()
}

func readFeatures(s section, o *object) {
	if !o.isSet() {
		return
	}
	for _, name := range slices.Concat(ethtoolFeatures, slices.Sorted(maps.Keys(ethtoolAliases))) {
		key := "feature-" + cmp.Or(ethtoolAliases[name], name)
		v := o.get(name)
		flag := v.flag()
		if flag != "" && s[key] != "" && s[key] != flag {
			v.invalid(codes.NMStateConflict, "contradicts another name for the same feature").Fix("keep one of them")
		}
		s.set(key, flag)
	}
	o.close()
}

func readCoalesce(s section, o *object) {
	for _, key := range []string{"adaptive-rx", "adaptive-tx"} {
		s.set("coalesce-"+key, o.get(key).bit())
	}
	for _, key := range []string{"pkt-rate-high", "pkt-rate-low"} {
		s.set("coalesce-"+key, uint32Text(o.get(key)))
	}
	lost := []string{"sample-interval", "stats-block-usecs"}
	for _, suffix := range []string{"", "-high", "-low", "-irq"} {
		for _, key := range []string{"rx-frames", "rx-usecs", "tx-frames"} {
			s.set("coalesce-"+key+suffix, uint32Text(o.get(key+suffix)))
		}
		lost = append(lost, "tx-usecs"+suffix)
	}
	for _, key := range lost {
		if v := o.get(key); uint32Text(v) != "" {
			v.ignored("nmstate writes it to no keyfile", "apply it after the install")
		}
	}
	o.close()
}
