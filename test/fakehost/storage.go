package fakehost

import (
	"fmt"
	"os"
	"path"
)

// Stack starts a map or an array on other devices, each named as under /sys/block, such as sda or sda/sda2.
func (h *Host) Stack(name string, gigabytes int64, on []string, udev ...string) {
	h.AddDisk(name, gigabytes, udev...)
	h.Write("/sys/block/"+name+"/dm/name", "map-"+name+"\n")
	for _, device := range on {
		h.Write("/sys/block/"+device+"/holders/"+name, "")
		h.Write("/sys/block/"+name+"/slaves/"+path.Base(device), "")
	}
}

// AddVROC plugs in two disks that Intel VROC mirrors, as mdadm leaves them: the volume md126, in the container md127.
func (h *Host) AddVROC(first, second string) {
	members := []string{first, second}
	for _, name := range members {
		h.AddDisk(name, 480, "E:ID_FS_TYPE=isw_raid_member", "E:ID_FS_USAGE=raid", "E:ID_SERIAL_SHORT=S-"+name)
	}
	h.Stack("md127", 0, members)
	h.Write("/sys/block/md127/md/metadata_version", "external:imsm\n")
	h.Stack("md126", 456, members, "E:MD_UUID=1f:2e:3d:4c", "S:disk/by-id/md-uuid-1f:2e:3d:4c")
	for file, text := range map[string]string{"metadata_version": "external:/md127/0", "level": "raid1", "raid_disks": "2"} {
		h.Write("/sys/block/md126/md/"+file, text+"\n")
	}
}

// BootFromISCSI makes the firmware name a target's LUN 1.
func (h *Host) BootFromISCSI(target, address string) {
	for file, text := range map[string]string{"target-name": target, "ip-addr": address, "port": "3260", "lun": "01000000"} {
		h.Write("/sys/firmware/ibft/target0/"+file, text+"\n")
	}
}

// AddLUN plugs in a disk of a target, with the session to it from the host's address own.
func (h *Host) AddLUN(name, target, address, own string, lun int) {
	h.t.Helper()
	byPath := fmt.Sprintf("ip-%s:3260-iscsi-%s-lun-%d", address, target, lun)
	h.AddDisk(name, 200, "E:ID_PATH="+byPath, "S:disk/by-path/"+byPath, fmt.Sprintf("E:ID_WWN=0x6%x%d", target, lun))
	n := h.disks
	device := fmt.Sprintf("/sys/devices/platform/%d:0:0:%d", n, lun)
	h.Write(device+"/state", "running\n")
	if err := os.Symlink(h.Path(device), h.Path("/sys/block", name, "device")); err != nil {
		h.t.Fatal(err)
	}
	h.Write(fmt.Sprintf("/sys/class/iscsi_host/host%d/ipaddress", n), own+"\n")
	h.Write(fmt.Sprintf("/sys/class/iscsi_session/session%d/targetname", n), target+"\n")
	h.Write(fmt.Sprintf("/sys/class/iscsi_connection/connection%d:0/persistent_address", n), address+"\n")
}
