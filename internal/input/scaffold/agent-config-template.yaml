# Replace each <placeholder>, copy the host once for each machine, then run: agentgen validate
# To write this file from a spreadsheet instead: agentgen init --hosts hosts.csv
apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: cluster

# The address of one control plane host. That host leads the install, and serves its page on port 8080.
rendezvousIP: <address of the first host>

# additionalNTPSources:
#   - ntp.example.com

# A machine that is not listed here uses DHCP.
hosts:
  - hostname: master-0
    role: master # or worker, or arbiter
    # This disk will be erased. Other hints: wwn, serialNumber, hctl, model, vendor, minSizeGigabytes, rotational.
    rootDeviceHints:
      deviceName: /dev/sda
    # A host is known by its MACs. The names are yours to choose: each is swapped for the kernel's at boot.
    interfaces:
      - name: eth0
        macAddress: <MAC of the NIC>
    # NMState. Leave networkConfig out for DHCP.
    networkConfig:
      interfaces:
        - name: eth0
          type: ethernet
          state: up
          ipv4:
            enabled: true
            dhcp: false
            address:
              - ip: <address of the first host>
                prefix-length: 24
          ipv6:
            enabled: false
      dns-resolver:
        config:
          server:
            - <DNS server>
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: <gateway>
            next-hop-interface: eth0
