# Two plain hosts, a third control plane that nobody listed, and two workers on a bond with a VLAN.
apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: demo
rendezvousIP: 192.168.111.20
hosts:
  - hostname: master-0
    role: master
    interfaces:
      - {name: eno1, macAddress: "52:54:00:de:00:20"}
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4: {enabled: true, dhcp: false, address: [{ip: 192.168.111.20, prefix-length: 24}]}
      dns-resolver:
        config:
          server: [10.53.0.53]
      routes:
        config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.168.111.1, next-hop-interface: eno1}
  - hostname: master-1
    role: master
    interfaces:
      - {name: eno1, macAddress: "52:54:00:de:00:21"}
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4: {enabled: true, dhcp: false, address: [{ip: 192.168.111.21, prefix-length: 24}]}
      dns-resolver:
        config:
          server: [10.53.0.53]
      routes:
        config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.168.111.1, next-hop-interface: eno1}
  - hostname: worker-0
    role: worker
    interfaces:
      - {name: left, macAddress: "52:54:00:de:01:30"}
      - {name: right, macAddress: "52:54:00:de:02:30"}
    networkConfig:
      interfaces:
        - name: bond0
          type: bond
          state: up
          link-aggregation: {mode: active-backup, options: {miimon: 100}, port: [left, right]}
        - name: bond0.112
          type: vlan
          state: up
          vlan: {base-iface: bond0, id: 112}
          ipv4: {enabled: true, dhcp: false, address: [{ip: 192.168.111.30, prefix-length: 24}]}
      dns-resolver:
        config:
          server: [10.53.0.53]
      routes:
        config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.168.111.1, next-hop-interface: bond0.112}
  - hostname: worker-1
    role: worker
    interfaces:
      - {name: left, macAddress: "52:54:00:de:01:31"}
      - {name: right, macAddress: "52:54:00:de:02:31"}
    networkConfig:
      interfaces:
        - name: bond0
          type: bond
          state: up
          link-aggregation: {mode: 802.3ad, options: {miimon: 100}, port: [left, right]}
        - name: bond0.112
          type: vlan
          state: up
          vlan: {base-iface: bond0, id: 112}
          ipv4: {enabled: true, dhcp: false, address: [{ip: 192.168.111.31, prefix-length: 24}]}
      dns-resolver:
        config:
          server: [10.53.0.53]
      routes:
        config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.168.111.1, next-hop-interface: bond0.112}
