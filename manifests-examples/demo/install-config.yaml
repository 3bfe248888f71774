# Three small hosts for "make demo", which works on a copy and puts an SSH key of its own here.
apiVersion: v1
metadata:
  name: demo
baseDomain: example.com
controlPlane:
  name: master
  replicas: 3
compute:
  - name: worker
    replicas: 0
networking:
  machineNetwork:
    - cidr: 192.168.111.0/24
platform:
  baremetal:
    apiVIPs: [192.168.111.5]
    ingressVIPs: [192.168.111.6]
# The os mode pulls nothing, so these credentials are made up.
pullSecret: '{"auths":{"registry.example.com":{"auth":"ZGVtbzpkZW1v"}}}'
sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICeEqqO4ugUi2hGCihn7IFCi0UsfvPM6mR1SgSP5IZr5 you@example.com
