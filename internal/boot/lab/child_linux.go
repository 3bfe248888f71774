package lab

import "syscall"

// childAttributes keeps Ctrl-C away from QEMU, which the lab stops itself, and ends QEMU if the lab is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
