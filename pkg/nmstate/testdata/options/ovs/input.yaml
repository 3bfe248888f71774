# LACP bonds, database entries, DPDK, and a bridge with no ports.
interfaces:
- name: ovs0
  type: ovs-bridge
  ovs-db: {external_ids: {site: rack7, n: 4}, other_config: {stp-priority: 100}}
  bridge:
    allow-extra-patch-ports: true
    options: {stp: {enabled: true}, mcast-snooping-enable: true, datapath: netdev, fail-mode: ""}
    port:
    - {name: lag0, link-aggregation: {mode: lacp, port: [{name: eno1}, {name: eno2}], ovs-db: {other_config: {lacp-time: fast}}}}
    - {name: lag1, link-aggregation: {mode: balance-tcp, ports: [{name: eno3}, {name: eno4}]}, vlan: {tag: 0}}
    - {name: dpdk0, vlan: {mode: trunk, enable-native: true, tag: 5, trunk-tags: [{id: 6}]}}
- {name: eno1, ovs-db: {external_ids: {owner: a}}}
- {name: dpdk0, type: ovs-interface, profile-name: fast, dpdk: {devargs: "0000:af:00.1", rx-queue: 2, n_rxq_desc: 1024, n_txq_desc: 2048}}
- {name: empty0, type: ovs-bridge}
