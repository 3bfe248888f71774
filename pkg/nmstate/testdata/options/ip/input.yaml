# DHCP identities, resolver options, a link-local name server, and the rarer routes and rules.
interfaces:
- name: eno1
  wait-ip: ipv4+ipv6
  ipv4: {enabled: true, dhcp: true, dhcp-client-id: IAID+DUID, auto-route-table-id: 100, dhcp-send-hostname: false}
  ipv6: {enabled: true, dhcp: true, dhcp-duid: LLT, dhcp-custom-hostname: a.example.com, auto-route-metric: 5}
- name: eno2
  wait-ip: any
  ipv4: {enabled: true, address: [{ip: 192.0.2.9, prefix-length: 24, valid-life-time: forever}]}
  ipv6: {enabled: true, dhcp: true, autoconf: true, token: "0::0:A:1"}
- {name: vlan5, type: vlan, vlan: {base-iface: eno2, id: 5, registration-protocol: mvrp, reorder-headers: false}}
- {name: mv0, type: mac-vlan, mac-vlan: {base-iface: eno2, mode: passthru, accept-all-mac: false}}
- {name: vx0, type: vxlan, vxlan: {id: 9, learning: false, local: "2001:DB8::1", remote: "2001:db8:0::2"}}
dns-resolver:
  config: {server: ["fe80::1%eno2", 192.0.2.2], search: [example.com, example.org], options: [rotate, "ndots:2"]}
routes:
  config:
  - {destination: 198.51.100.0/24, next-hop-interface: eno2, next-hop-address: 192.0.2.1, cwnd: 10, source: 192.0.2.9, metric: -1, table-id: 7}
  - {destination: "2001:db8:9::/48", route-type: prohibit, next-hop-interface: lo}
route-rules:
  config:
  - {ip-from: 192.0.2.9/24, route-table: 7, suppress-prefix-length: 0, priority: 31000}
  - {ip-to: 203.0.113.1, route-table: 100, fwmark: "0x10"}
  - {family: ipv6, iif: eno2, action: unreachable}
  - {family: ipv4, iif: lo, route-table: 9}
  - {state: absent, route-table: 9}
