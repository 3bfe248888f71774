# Three Linux nodes behind the site's own load balancer. The platform none is the one documented for your own Windows hosts.
apiVersion: v1
baseDomain: example.com
metadata:
  name: mixed
controlPlane:
  name: master
  replicas: 3
compute:
  - name: worker
    replicas: 0
networking:
  networkType: OVNKubernetes
  machineNetwork:
    - cidr: 192.0.2.0/24
  clusterNetwork:
    - cidr: 10.128.0.0/14
      hostPrefix: 23
  serviceNetwork:
    - 172.30.0.0/16
platform:
  none: {}
# Replace these two with your own.
pullSecret: '{"auths":{"quay.io":{"auth":"ZXhhbXBsZTpleGFtcGxl"},"registry.redhat.io":{"auth":"ZXhhbXBsZTpleGFtcGxl"}}}'
sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBP/GqFDjB9MUo2bZw0pD0ial34Ubi+EzvyPETJ7HyLU you@example.com
