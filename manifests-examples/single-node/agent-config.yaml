apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: edge
# The control-plane host that serves the install page, on port 8080.
rendezvousIP: 192.0.2.11
hosts:
  - hostname: edge-0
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
      dns-resolver:
        config:
          server: [192.0.2.2]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.0.2.1
            next-hop-interface: eno1
