# agentgen's own settings. The other files stay valid for openshift-install.
version: 1
# Mirrors answer only for digests, so name the release on the mirror itself, or by its digest.
release: mirror.example.com:8443/openshift/release-images:4.21.0-x86_64
