# Three control planes that run the workloads too.
apiVersion: v1
baseDomain: example.com
metadata:
  name: compact
controlPlane:
  name: master
  replicas: 3
compute:
  # Leaving out "compute" would mean three workers.
  - name: worker
    replicas: 0
networking:
  # The subnet that the hosts are on.
  machineNetwork:
    - cidr: 192.0.2.0/24
  # These two are inside the cluster, and must not overlap any network of the site.
  clusterNetwork:
    - cidr: 10.128.0.0/14
      hostPrefix: 23
  serviceNetwork:
    - 172.30.0.0/16
platform:
  baremetal:
    # Two free addresses in the machine network. The hosts hold them, so no load balancer is needed.
    apiVIPs: [192.0.2.5] # api.compact.example.com
    ingressVIPs: [192.0.2.6] # *.apps.compact.example.com
# Replace this with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{"quay.io":{"auth":"ZXhhbXBsZTpleGFtcGxl"}}}'
# To log in to the hosts as "core", add the content of your .pub file:
# sshKey: ssh-ed25519 AAAA...
