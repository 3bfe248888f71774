apiVersion: v1
baseDomain: example.com
metadata: {name: rack7}
controlPlane: {name: master, replicas: 1}
compute: [{name: worker, replicas: 0}]
networking:
  machineNetwork: [{cidr: 192.0.2.0/24}]
platform: {none: {}}
pullSecret: '{"auths":{"mirror.example.com":{"auth":"dXNlcjpwYXNzd29yZA=="}}}'
