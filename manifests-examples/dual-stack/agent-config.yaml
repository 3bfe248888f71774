apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: dual
# The control-plane host that serves the install page, on port 8080.
rendezvousIP: 192.0.2.11
hosts:
  - hostname: master-0
    role: master
    # The disk that will be erased. With no hint, the first suitable one is.
    rootDeviceHints:
      deviceName: /dev/disk/by-path/pci-0000:00:17.0-ata-1
    # The host is recognised by its MAC. The name is yours to choose: at boot it becomes the kernel's name for that NIC.
    interfaces:
      - name: eno1
        macAddress: "52:54:00:00:01:01"
    # NMState. Leave networkConfig out to use DHCP.
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.11
                prefix-length: 24
          ipv6:
            enabled: true
            address:
              - ip: 2001:db8::11
                prefix-length: 64
      dns-resolver:
        config:
          # Keep the servers of each family together.
          server: [192.0.2.2, "2001:db8::2"]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.0.2.1
            next-hop-interface: eno1
          - destination: ::/0
            # An IPv6 gateway may be link-local.
            next-hop-address: fe80::1
            next-hop-interface: eno1
  - hostname: master-1
    role: master
    rootDeviceHints:
      deviceName: /dev/disk/by-path/pci-0000:00:17.0-ata-1
    interfaces:
      - name: eno1
        macAddress: "52:54:00:00:02:01"
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.12
                prefix-length: 24
          ipv6:
            enabled: true
            address:
              - ip: 2001:db8::12
                prefix-length: 64
      dns-resolver:
        config:
          server: [192.0.2.2, "2001:db8::2"]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.0.2.1
            next-hop-interface: eno1
          - destination: ::/0
            next-hop-address: fe80::1
            next-hop-interface: eno1
  - hostname: master-2
    role: master
    rootDeviceHints:
      deviceName: /dev/disk/by-path/pci-0000:00:17.0-ata-1
    interfaces:
      - name: eno1
        macAddress: "52:54:00:00:03:01"
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4:
            enabled: true
            address:
              - ip: 192.0.2.13
                prefix-length: 24
          ipv6:
            enabled: true
            address:
              - ip: 2001:db8::13
                prefix-length: 64
      dns-resolver:
        config:
          server: [192.0.2.2, "2001:db8::2"]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.0.2.1
            next-hop-interface: eno1
          - destination: ::/0
            next-hop-address: fe80::1
            next-hop-interface: eno1
