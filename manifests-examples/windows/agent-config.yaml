# The Linux hosts only, on DHCP with reserved addresses. The Windows hosts are in agentgen.yaml.
apiVersion: v1beta1
kind: AgentConfig
metadata:
  name: mixed
rendezvousIP: 192.0.2.21
hosts:
  - hostname: node1
    role: master
    interfaces:
      - name: eth0
        macAddress: 52:54:00:00:02:21
  - hostname: node2
    role: master
    interfaces:
      - name: eth0
        macAddress: 52:54:00:00:02:22
  - hostname: node3
    role: master
    interfaces:
      - name: eth0
        macAddress: 52:54:00:00:02:23
