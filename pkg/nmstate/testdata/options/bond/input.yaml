# Every bond option, spread over the modes that take it.
interfaces:
- name: bond0
  type: bond
  mac-address: 02:00:00:00:00:aa
  link-aggregation:
    mode: 802.3ad
    ports: [eno1]
    options: {ad_actor_sys_prio: 100, ad_actor_system: "02:00:00:00:00:0b", ad_select: 1, ad_user_port_key: 5, lacp_rate: slow,
      min_links: 1, miimon: 100, updelay: 200, downdelay: 300, use_carrier: false, xmit_hash_policy: 4, all_slaves_active: delivered}
- name: bond1
  type: bond
  link-aggregation:
    mode: active-backup
    options: {arp_interval: 100, arp_ip_target: "192.0.2.1,192.0.2.2", arp_all_targets: all, arp_validate: filter_active, arp_missed_max: 4,
      fail_over_mac: follow, num_grat_arp: 3, num_unsol_na: 3, primary: eno2, primary_reselect: failure, resend_igmp: 2}
    ports-config: [{name: eno2, priority: 0, queue-id: 0}]
- {name: bond2, type: bond, link-aggregation: {mode: 0, options: {packets_per_slave: 2, arp_missed_max: 2, arp_ip_target: ""}}}
- {name: bond3, type: bond, link-aggregation: {mode: 5, options: {tlb_dynamic_lb: false, lp_interval: 2}}}
- {name: bond4, type: bond, state: down, link-aggregation: {mode: 2, port: [eno3], options: {balance-slb: true, xmit_hash_policy: vlan+srcmac}}}
- {name: eno4, permanent-mac-address: "02:00:00:00:00:0c"}
- {name: bond5, type: bond, copy-mac-from: eno4, link-aggregation: {mode: 6, port: [eno4]}}
