# With ../site-os, this has every key of version 1. Neither is ever edited.
version: 1
release: mirror.example.com/ocp/release:4.21.0-x86_64
baseISO: base.iso
output: output/agent.iso
minimal: true
autoInstall: true
nodeBinary: node
kernelArguments: ["console=ttyS0,115200"]
minimums:
  master: {cpus: 5, memoryMiB: 5000, diskGB: 55}
  worker: {cpus: 6, memoryMiB: 6000, diskGB: 66}
  arbiter: {cpus: 7, memoryMiB: 7000, diskGB: 77}
  sno: {cpus: 9, memoryMiB: 9000, diskGB: 99}
engine:
  dataCollection: true
  images:
    agent-installer-api-server: mirror.example.com/engine/service:v1
    agent-installer-node-agent: mirror.example.com/engine/agent:v1
    agent-installer-orchestrator: mirror.example.com/engine/installer:v1
    agent-installer-csr-approver: mirror.example.com/engine/controller:v1
windows:
  hosts: [{name: win01, address: 192.0.2.41, user: ocpadmin, version: 2022}]
  overlay: {cidr: 10.136.0.0/14, hostPrefix: 24, vxlanPort: 4789}
  operator: {distribution: okd, source: mirrored, package: wmco, channel: fast, sourceNamespace: catalogues, approval: Manual}
  opencenter: {imageID: glance-1, flavor: large, volumeSize: 120, volumeType: volume, collectionVersion: v1}
  eks:
    cluster: prod
    subnets: [subnet-0a1b2c3d]
    version: 2022
    edition: full
    instanceTypes: [m5.xlarge]
    diskSize: 90
    minSize: 1
    desiredSize: 2
    maxSize: 3
    taint: true
