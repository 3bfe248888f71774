# Linux bridge options, and ports that name their bridge.
interfaces:
- name: br0
  type: linux-bridge
  bridge:
    options: {gc-timer: 1, hello-timer: 1, group-forward-mask: 16384, group-fwd-mask: 16384, hash-max: 512,
      mac-ageing-time: 30, multicast-last-member-count: 3, multicast-last-member-interval: 101, multicast-membership-interval: 26001,
      multicast-querier: true, multicast-querier-interval: 25501, multicast-query-interval: 12501, multicast-query-response-interval: 1001,
      multicast-query-use-ifaddr: true, multicast-router: 2, multicast-snooping: true, multicast-startup-query-count: 3,
      multicast-startup-query-interval: 3126, vlan-default-pvid: 7, vlan-protocol: 802.1q}
    ports:
    - {name: eno1, vlan: {mode: trunk, trunk-tags: [{id: 9}, {id-range: {min: 2, max: 4}}]}}
    - {name: eno2, vlan: {}}
- {name: br1, type: linux-bridge, bridge: {options: {vlan-protocol: 802.1ad, multicast-router: disabled}}}
- {name: eno3, controller: br1}
- {name: br2, type: linux-bridge}
- {name: br3, type: linux-bridge, bridge: {port: []}}
- {name: veth0, type: veth, veth: {peer: veth1}, controller: br2}
