# A compact cluster on IPv4 and IPv6.
apiVersion: v1
baseDomain: example.com
metadata:
  name: dual
controlPlane:
  name: master
  replicas: 3
compute:
  # Leaving out "compute" would mean three workers.
  - name: worker
    replicas: 0
# Every list has both families, in the same order. The first is the cluster's primary one.
networking:
  machineNetwork:
    - cidr: 192.0.2.0/24
    - cidr: 2001:db8::/64
  clusterNetwork:
    - cidr: 10.128.0.0/14
      hostPrefix: 23
    - cidr: fd01::/48
      hostPrefix: 64 # always 64 for IPv6
  serviceNetwork:
    - 172.30.0.0/16
    - fd02::/112
platform:
  baremetal:
    apiVIPs: [192.0.2.5, "2001:db8::5"]
    ingressVIPs: [192.0.2.6, "2001:db8::6"]
# Replace this with your own pull secret, on one line between single quotes.
pullSecret: '{"auths":{"quay.io":{"auth":"ZXhhbXBsZTpleGFtcGxl"}}}'
# To log in to the hosts as "core", add the content of your .pub file:
# sshKey: ssh-ed25519 AAAA...
