# Your own network settings. The image gets this object with the Windows overlay merged in; the file stays as it is.
apiVersion: operator.openshift.io/v1
kind: Network
metadata:
  name: cluster
spec:
  defaultNetwork:
    ovnKubernetesConfig:
      mtu: 1400
