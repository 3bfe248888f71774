apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: bonded
# The control-plane host that serves the install page, on port 8080.
rendezvousIP: 192.0.2.11
hosts:
  - hostname: master-0
    role: master
    # Every hint must match. "&disk" names this block, and "*disk" repeats it below.
    rootDeviceHints: &disk
      minSizeGigabytes: 200
      rotational: false
    # Both ports of the bond are mapped. At boot these names become the kernel's.
    interfaces:
      - name: nic0
        macAddress: "52:54:00:00:01:01"
      - name: nic1
        macAddress: "52:54:00:00:01:02"
    networkConfig:
      interfaces:
        # The bond has no address of its own. Mode 802.3ad needs LACP on the switch; active-backup needs nothing.
        - &bond
          name: bond0
          type: bond
          state: up
          mtu: 9000
          link-aggregation:
            mode: 802.3ad
            options:
              miimon: 100
              lacp_rate: fast
            port: [nic0, nic1]
        - name: bond0.100
          type: vlan
          state: up
          mtu: 9000
          vlan:
            base-iface: bond0
            id: 100
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.11
                prefix-length: 24
      dns-resolver: &dns
        config:
          server: [192.0.2.2]
      routes: &routes
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.0.2.1
            # The VLAN, which holds the address, and not the bond.
            next-hop-interface: bond0.100
  - hostname: master-1
    role: master
    rootDeviceHints: *disk
    interfaces:
      - name: nic0
        macAddress: "52:54:00:00:02:01"
      - name: nic1
        macAddress: "52:54:00:00:02:02"
    networkConfig:
      interfaces:
        - *bond
        - name: bond0.100
          type: vlan
          state: up
          mtu: 9000
          vlan:
            base-iface: bond0
            id: 100
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.12
                prefix-length: 24
      dns-resolver: *dns
      routes: *routes
  - hostname: master-2
    role: master
    rootDeviceHints: *disk
    interfaces:
      - name: nic0
        macAddress: "52:54:00:00:03:01"
      - name: nic1
        macAddress: "52:54:00:00:03:02"
    networkConfig:
      interfaces:
        - *bond
        - name: bond0.100
          type: vlan
          state: up
          mtu: 9000
          vlan:
            base-iface: bond0
            id: 100
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.13
                prefix-length: 24
      dns-resolver: *dns
      routes: *routes
  - hostname: worker-0
    role: worker
    rootDeviceHints: *disk
    interfaces:
      - name: nic0
        macAddress: "52:54:00:00:04:01"
      - name: nic1
        macAddress: "52:54:00:00:04:02"
    networkConfig:
      interfaces:
        - *bond
        - name: bond0.100
          type: vlan
          state: up
          mtu: 9000
          vlan:
            base-iface: bond0
            id: 100
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.14
                prefix-length: 24
      dns-resolver: *dns
      routes: *routes
  - hostname: worker-1
    role: worker
    rootDeviceHints: *disk
    interfaces:
      - name: nic0
        macAddress: "52:54:00:00:05:01"
      - name: nic1
        macAddress: "52:54:00:00:05:02"
    networkConfig:
      interfaces:
        - *bond
        - name: bond0.100
          type: vlan
          state: up
          mtu: 9000
          vlan:
            base-iface: bond0
            id: 100
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.15
                prefix-length: 24
      dns-resolver: *dns
      routes: *routes
