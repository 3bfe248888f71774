apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: demo
rendezvousIP: 192.168.111.20
hosts:
  - hostname: master-0
    role: master
    interfaces:
      - name: eno1
        macAddress: "52:54:00:de:00:20"
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4:
            enabled: true
            dhcp: false
            address:
              - ip: 192.168.111.20
                prefix-length: 24
      dns-resolver:
        config:
          server: [192.168.111.1]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.168.111.1
            next-hop-interface: eno1
  - hostname: master-1
    role: master
    interfaces:
      - name: eno1
        macAddress: "52:54:00:de:00:21"
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4:
            enabled: true
            dhcp: false
            address:
              - ip: 192.168.111.21
                prefix-length: 24
      dns-resolver:
        config:
          server: [192.168.111.1]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.168.111.1
            next-hop-interface: eno1
  - hostname: master-2
    role: master
    interfaces:
      - name: eno1
        macAddress: "52:54:00:de:00:22"
    networkConfig:
      interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4:
            enabled: true
            dhcp: false
            address:
              - ip: 192.168.111.22
                prefix-length: 24
      dns-resolver:
        config:
          server: [192.168.111.1]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 192.168.111.1
            next-hop-interface: eno1
