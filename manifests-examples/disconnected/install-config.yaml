# A compact cluster with no way to the Internet: every image comes from a mirror registry.
apiVersion: v1
baseDomain: example.com
metadata:
  name: enclave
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
    apiVIPs: [192.0.2.5] # api.enclave.example.com
    ingressVIPs: [192.0.2.6] # *.apps.enclave.example.com
# Copy these from the mirroring tool's output. Both sources are needed: the release, and the images that it refers to.
imageDigestSources:
  - source: quay.io/openshift-release-dev/ocp-release
    mirrors: [mirror.example.com:8443/openshift/release-images]
  - source: quay.io/openshift-release-dev/ocp-v4.0-art-dev
    mirrors: [mirror.example.com:8443/openshift/release]
# Replace this with the CA that signed the mirror's certificate. The private key of this one was thrown away.
additionalTrustBundle: |
  -----BEGIN CERTIFICATE-----
  MIIBkDCCATWgAwIBAgIUfLBj0oUaxjUum5lst0DYYJ84iAwwCgYIKoZIzj0EAwIw
  HDEaMBgGA1UEAwwRRXhhbXBsZS1taXJyb3ItQ0EwIBcNMjYxMjI1MTA0NDM3WhgP
  MjEyNjEyMDExMDQ0MzdaMBwxGjAYBgNVBAMMEUV4YW1wbGUtbWlycm9yLUNBMFkw
  EwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAETd1ITANVNvM56AdlopLkeWXp+qvwaxPG
  K2aWxTdgxGSe7cu79/oM7cdwEPPtwd5hrw0g6A/RT7d+ruDElUMhhaNTMFEwHQYD
  VR0OBBYEFML+mgKaT10CpwWTa2cLDqaCjauLMB8GA1UdIwQYMBaAFML+mgKaT10C
  pwWTa2cLDqaCjauLMA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSQAwRgIh
  AKhz4slyGlHtYQUiEP7c1fP4bh/AuTNghkmp4W3M6klLAiEA5DXaob2xDc3LrdOs
  l31X2j2UlGSoabMo6+ZnwR0Lc8I=
  -----END CERTIFICATE-----
# Only the mirror needs an entry, under exactly its name and port. "auth" is the base64 of user:password.
pullSecret: '{"auths":{"mirror.example.com:8443":{"auth":"ZXhhbXBsZTpleGFtcGxl"}}}'
# To log in to the hosts as "core", add the content of your .pub file:
# sshKey: ssh-ed25519 AAAA...
