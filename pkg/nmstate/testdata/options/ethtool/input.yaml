# Offloads under each kind of name, and the other ethtool and SR-IOV settings.
interfaces:
- name: eno1
  description: ""
  mptcp: {address-flags: []}
  lldp: {enabled: false}
  ethtool:
    feature: {rx-checksumming: true, generic-segmentation-offload: false, gro: true, large-receive-offload: false, rx-vlan-offload: true,
      txvlan: false, ntuple-filters: true, receive-hashing: true, tx-scatter-gather: false, tx-tcp-segmentation: true, tx: true,
      highdma: true, rx-udp_tunnel-port-offload: false, tx-udp_tnl-csum-segmentation: false, hw-tc-offload: true}
    ring: {rx: 1, rx-max: 9, rx-jumbo: 2, rx-mini: 3, tx: 4}
    pause: {autoneg: true, rx: true}
    coalesce: {adaptive-tx: false, pkt-rate-high: 1, pkt-rate-low: 2, rx-frames: 3, rx-frames-high: 4, rx-frames-irq: 5, rx-frames-low: 6,
      rx-usecs-high: 7, rx-usecs-irq: 8, rx-usecs-low: 9, tx-frames: 10, tx-frames-high: 11, tx-frames-irq: 12, tx-frames-low: 13}
  ethernet:
    auto-negotiation: true
    speed: 1000
    sr-iov: {total-vfs: 3, drivers-autoprobe: false, vfs: [{id: 2, vlan-id: 7, vlan-proto: 802.1ad}, {id: 0}, {id: 1, vlan-id: 0}]}
- {name: eno2, ethtool: {}, ethernet: {sr-iov: {total-vfs: 0}}}
