package lab

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"agentgen/internal/boot/redfish"
)

// Guest is one machine. Each boot is a new QEMU process, so that it can choose its boot order afresh: a BIOS tries
// only its first hard disk, and the install may have gone to another. Its methods may be called at the same time.
type Guest struct {
	Machine
	// Web and SSH are the host:port on 127.0.0.1 of the guest's ports 8080 and 22. They are empty on a bridge.
	Web, SSH string
	// SerialLog collects the serial console over all boots.
	SerialLog string
	// DiskFiles are raw images, in the order of Disks.
	DiskFiles []string
	// BMC is set by Lab.StartBMC.
	BMC *redfish.Target

	lab      *Lab
	id       string
	netdevs  []string
	firmware []string

	mu      sync.Mutex
	running *process
	closed  bool
	// cpu is the emulated processor. It follows the last medium, which the installed system came from.
	cpu string
	// mediumFirst holds for the next boot only.
	mediumFirst bool
	linkDown    map[int]bool
	sticks      int
}

func (l *Lab) newGuest(index int, m Machine) (*Guest, error) {
	m.NICs = slices.Clone(m.NICs)
	g := &Guest{Machine: m, lab: l, id: "guest" + strconv.Itoa(index), linkDown: map[int]bool{}}
	g.SerialLog = filepath.Join(l.cfg.Dir, filepath.Base(m.Name)+".log")
	if err := os.WriteFile(g.SerialLog, nil, 0o600); err != nil {
		return nil, err
	}
	for i, disk := range m.Disks {
		path := g.scratchFile(fmt.Sprintf("disk%d.raw", i))
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, int64(disk.SizeGB)<<30)); err != nil {
			return nil, err
		}
		g.DiskFiles = append(g.DiskFiles, path)
	}
	for i := range m.NICs {
		netdev, err := g.connect(i)
		if err != nil {
			return nil, err
		}
		g.netdevs = append(g.netdevs, netdev)
	}
	if l.platform.legacy && !m.UEFI && !m.SecureBoot {
		return g, nil
	}
	uefi, err := l.platform.findFirmware(firmwareDirs(l.qemu), m.SecureBoot)
	if err != nil {
		return nil, err
	}
	g.firmware, err = uefi.args(g.scratchFile("vars.fd"))
	return g, err
}

func (g *Guest) scratchFile(name string) string { return filepath.Join(g.lab.scratch, g.id+"-"+name) }

// connect returns the back end of one NIC.
func (g *Guest) connect(nic int) (string, error) {
	if bridge := g.lab.cfg.Bridge; bridge != "" {
		return "bridge,id=" + netdevID(nic) + ",br=" + escape(bridge), nil
	}
	port := g.NICs[nic].Port
	port.Native = cmp.Or(port.Native, g.NativeVLAN)
	socket, err := g.lab.listen(g.id+netdevID(nic), func(conn net.Conn) { g.lab.fabric.ServeGuest(g.id, port, conn) })
	return streamNetdev(netdevID(nic), socket), err
}

// PowerOn starts the guest, unless it is running. It boots from a disk that holds a system, else from its medium.
func (g *Guest) PowerOn() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.start()
}

// PowerOff cuts the power.
func (g *Guest) PowerOff() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stop()
}

// Reset cuts the power and restores it.
func (g *Guest) Reset() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stop()
	return g.start()
}

// IsOn reports whether the guest has power.
func (g *Guest) IsOn() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running != nil
}

// BootMediumOnce says whether the next boot tries the medium before the disks.
func (g *Guest) BootMediumOnce(first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mediumFirst = first
}

// BootsMediumOnce reports whether BootMediumOnce is still waiting for a boot.
func (g *Guest) BootsMediumOnce() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mediumFirst
}

// SetMedium changes the image from the next boot on. An empty path leaves the drive empty.
func (g *Guest) SetMedium(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Medium = path
}

// SetLink plugs or pulls the cable of one NIC. It stays so across boots.
func (g *Guest) SetLink(nic int, up bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.linkDown[nic] = !up
	if g.lab.fabric != nil {
		defer g.lab.fabric.Forget()
	}
	return g.call("set_link", arguments{"name": nicID(nic), "up": up})
}

// Plug adds a late NIC to the running guest.
func (g *Guest) Plug(nic int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.call("device_add", g.nicDevice(nic)); err != nil {
		return err
	}
	g.NICs[nic].Late = false
	return nil
}

// InsertCD puts an image into the running guest's second drive, in place of any other.
func (g *Guest) InsertCD(path string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ConfigImage = path
	return g.call("blockdev-change-medium", arguments{"id": "tray", "filename": path, "format": "raw", "force": true})
}

// PlugStick gives the running guest an image as one more USB stick, until its next boot.
func (g *Guest) PlugStick(path string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sticks++
	id := "stick" + strconv.Itoa(g.sticks)
	if err := g.call("blockdev-add", arguments{"driver": "file", "node-name": id, "filename": path, "read-only": true}); err != nil {
		return err
	}
	return g.call("device_add", arguments{"driver": "usb-storage", "bus": "front.0", "drive": id, "removable": true})
}

// Screenshot saves the screen as a PNG file.
func (g *Guest) Screenshot(path string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.call("screendump", arguments{"filename": path, "format": "png"})
}

// DialConsole connects to the serial console. The guest stalls if the caller does not read from it.
func (g *Guest) DialConsole() (net.Conn, error) { return net.Dial("unix", g.scratchFile("serial")) }

func (g *Guest) call(command string, args arguments) error {
	if g.running == nil {
		return fmt.Errorf("%s is powered off", g.Name)
	}
	_, err := g.running.call(command, args)
	return err
}

func (g *Guest) start() error {
	if g.closed {
		return errors.New("the lab has stopped")
	}
	if g.running != nil {
		return nil
	}
	if g.Medium != "" || g.cpu == "" {
		g.cpu = g.lab.platform.cpuFor(g.Medium)
	}
	p, err := startQEMU(g.lab.qemu, g.lab.socket(g.id+".qmp"), g.args(g.lab.accelFor(g.Medium)))
	if err != nil {
		return fmt.Errorf("starting %s: %w", g.Name, err)
	}
	g.running, g.mediumFirst = p, false
	go g.watch(p)
	for nic, down := range g.linkDown {
		err = errors.Join(err, g.call("set_link", arguments{"name": nicID(nic), "up": !down}))
	}
	return errors.Join(err, g.call("cont", nil))
}

// watch starts the guest again when it reboots.
func (g *Guest) watch(p *process) {
	<-p.exited
	<-p.drained
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running != p {
		return
	}
	g.running = nil
	switch logf := g.lab.cfg.Logf; {
	case p.rebooted.Load():
		logf("%s is rebooting", g.Name)
		if err := g.start(); err != nil {
			logf("%v", err)
		}
	case p.cmd.ProcessState.Success():
		logf("%s has powered off", g.Name)
	default:
		logf("%s: %v", g.Name, p.failure())
	}
}

func (g *Guest) stop() {
	if g.running != nil {
		g.running.kill()
		g.running = nil
	}
}

func (g *Guest) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stop()
	g.closed = true
}
