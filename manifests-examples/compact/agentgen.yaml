# agentgen's own settings. The other files stay valid for openshift-install.
version: 1
release: 4.21.0
