version: 1
# Install only the operating system, which needs no registry. Without this line the hosts install OpenShift.
installMode: os
# These minimums suit small QEMU guests. They are far below what OpenShift needs: remove them for real hosts.
minimums:
  master: {cpus: 1, memoryMiB: 768, diskGB: 8}
  worker: {cpus: 1, memoryMiB: 768, diskGB: 8}
