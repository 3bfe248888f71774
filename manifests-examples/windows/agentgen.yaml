# Two Windows workers, which join once the Linux nodes are installed. See docs/reference/windows.md.
version: 1
release: 4.22.0
windows:
  overlay:
    cidr: 10.132.0.0/14
    hostPrefix: 23
  hosts:
    - name: win01
      address: 192.0.2.41
      user: Administrator
      version: 2022
    - name: win02
      address: win02.example.com
      user: ocpadmin
      version: 2025 # needs OpenShift 4.22 or later
