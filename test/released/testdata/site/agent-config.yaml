apiVersion: v1beta1
rendezvousIP: 192.0.2.11
bootArtifactsBaseURL: http://192.0.2.2/rack7
hosts:
- hostname: cp-1
  interfaces: [{name: eth0, macAddress: "52:54:00:00:00:01"}]
  bmc: {address: "redfish-virtualmedia://127.0.0.1:1", username: root, password: not-a-real-one}
