package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Places in the boot order. A blank disk has none.
const (
	bootMediumOnce = 1
	bootDisks      = 10
	bootMedium     = 100
	bootNetwork    = 101
)

// nicSpeed is in Mb/s.
const nicSpeed = 10000

func netdevID(nic int) string { return "net" + strconv.Itoa(nic) }
func nicID(nic int) string    { return "nic" + strconv.Itoa(nic) }

// device gives -device its JSON form, in which no value needs escaping.
func device(properties arguments) []string {
	text, _ := json.Marshal(properties)
	return []string{"-device", string(text)}
}

// UUID is the guest's SMBIOS identity, which follows from its name and MACs.
func (g *Guest) UUID() string {
	name := g.Name
	for _, nic := range g.NICs {
		name += " " + nic.MAC
	}
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(name)).String()
}

func (g *Guest) serial() string { return cmp.Or(g.Serial, "LAB"+strings.ToUpper(g.UUID()[:8])) }

func (g *Guest) diskSerial(i int) string {
	return cmp.Or(g.Disks[i].Serial, g.id+"-disk"+strconv.Itoa(i))
}

// args is QEMU's command line for the next boot. The guest starts paused.
func (g *Guest) args(accel Accel) []string {
	p := g.lab.platform
	args := []string{
		"-name", escape(g.Name), "-uuid", g.UUID(), "-machine", p.machine, "-S", "-no-reboot",
		"-smp", strconv.Itoa(g.CPUs), "-m", strconv.Itoa(g.MemoryMiB), "-device", p.display, "-device", "virtio-rng-pci",
		"-chardev", "socket,id=serial,server=on,wait=off,path=" + escape(g.scratchFile("serial")) + ",logappend=on,logfile=" + escape(g.SerialLog),
		"-serial", "chardev:serial", "-smbios", "type=1,serial=" + escape(g.serial()),
	}
	return slices.Concat(accel.args(g.cpu, g.MemoryMiB), args, g.firmware, g.nicArgs(), g.diskArgs(), g.mediumArgs(), g.secondDriveArgs())
}

func (g *Guest) nicArgs() []string {
	var args []string
	for i, nic := range g.NICs {
		// Only a root port takes a card while the machine runs.
		args = append(args, "-netdev", g.netdevs[i], "-device", fmt.Sprintf("pcie-root-port,id=slot%d,chassis=%d", i, i+1))
		if !nic.Late {
			args = append(args, device(g.nicDevice(i))...)
		}
	}
	return args
}

func (g *Guest) nicDevice(i int) arguments {
	// An 802.3ad bond uses no port whose speed is unknown.
	nic := arguments{
		"driver": "virtio-net-pci", "id": nicID(i), "netdev": netdevID(i), "bus": "slot" + strconv.Itoa(i),
		"mac": g.NICs[i].MAC, "speed": nicSpeed, "duplex": "full",
	}
	if i == 0 && g.BootFile != "" {
		nic["bootindex"] = bootNetwork
	} else {
		nic["romfile"] = ""
	}
	return nic
}

func (g *Guest) diskArgs() []string {
	var args []string
	if slices.ContainsFunc(g.Disks, func(d Disk) bool { return d.Bus == SCSI }) {
		args = []string{"-device", "virtio-scsi-pci,id=scsi"}
	}
	for i, d := range g.Disks {
		id := "disk" + strconv.Itoa(i)
		disk := arguments{"driver": "virtio-blk-pci", "drive": id, "serial": g.diskSerial(i)}
		switch d.Bus {
		case NVMe:
			disk["driver"] = "nvme"
		case SCSI:
			disk["driver"], disk["vendor"], disk["product"] = "scsi-hd", cmp.Or(d.Vendor, "QEMU"), cmp.Or(d.Model, "QEMU HARDDISK")
			if wwn, err := strconv.ParseUint(strings.TrimPrefix(d.WWN, "0x"), 16, 64); err == nil {
				disk["wwn"] = wwn
			}
		}
		if bootable(g.DiskFiles[i]) {
			disk["bootindex"] = bootDisks + i
		}
		// The disks do not outlive the lab, so nothing need reach the host's.
		args = append(args, "-drive", "if=none,format=raw,cache=unsafe,id="+id+",file.filename="+escape(g.DiskFiles[i]))
		args = append(args, device(disk)...)
	}
	return args
}

// bootable reports whether a disk image starts with a boot signature.
func bootable(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var signature [2]byte
	_, err = f.ReadAt(signature[:], 510)
	return err == nil && signature == [2]byte{0x55, 0xaa}
}

func (g *Guest) mediumArgs() []string {
	if g.Medium == "" {
		return nil
	}
	medium := arguments{"driver": "ide-cd", "drive": "medium", "bootindex": bootMedium}
	if g.mediumFirst {
		medium["bootindex"] = bootMediumOnce
	}
	args := []string{"-drive", "if=none,format=raw,readonly=on,id=medium,file.filename=" + escape(g.Medium)}
	if g.USB {
		medium["driver"], medium["removable"] = "usb-storage", true
		args = append(args, "-device", "qemu-xhci")
	} else if !g.lab.platform.legacy {
		medium["driver"], medium["bus"] = "scsi-cd", "optical.0"
		args = append(args, "-device", "virtio-scsi-pci,id=optical")
	}
	return append(args, device(medium)...)
}

func (g *Guest) secondDriveArgs() []string {
	if !g.SecondDrive {
		return nil
	}
	drive := "if=none,media=cdrom,readonly=on,id=config"
	if g.ConfigImage != "" {
		drive += ",format=raw,file.filename=" + escape(g.ConfigImage)
	}
	return []string{"-device", "qemu-xhci,id=front", "-device", "virtio-scsi-pci,id=second", "-drive", drive, "-device", "scsi-cd,id=tray,bus=second.0,drive=config"}
}
