// Package api holds the wire types of the service on the rendezvous host, and its client.
package api

import "slices"

// Inventory is a host's hardware, in the shape of assisted-service's "inventory".
type Inventory struct {
	Hostname     string       `json:"hostname,omitempty"`
	CPU          CPU          `json:"cpu"`
	Memory       Memory       `json:"memory"`
	Boot         Boot         `json:"boot"`
	SystemVendor SystemVendor `json:"system_vendor"`
	Interfaces   []Interface  `json:"interfaces"`
	Disks        []Disk       `json:"disks"`
	Routes       []Route      `json:"routes,omitempty"`
	// TPMVersion is "2.0", "1.2" or empty.
	TPMVersion string `json:"tpm_version,omitempty"`
}

// CPU describes the processors. Count is of threads.
type CPU struct {
	Architecture string `json:"architecture,omitempty"`
	Count        int    `json:"count"`
	ModelName    string `json:"model_name,omitempty"`
	// Flags has only vmx or svm, which say that it can run virtual machines.
	Flags []string `json:"flags,omitempty"`
}

// Memory describes the RAM.
type Memory struct {
	PhysicalBytes int64 `json:"physical_bytes"`
	UsableBytes   int64 `json:"usable_bytes"`
}

// Boot says how the host started: "bios" or "uefi".
type Boot struct {
	CurrentBootMode string `json:"current_boot_mode,omitempty"`
}

// SystemVendor names the machine.
type SystemVendor struct {
	Manufacturer string `json:"manufacturer,omitempty"`
	ProductName  string `json:"product_name,omitempty"`
	SerialNumber string `json:"serial_number,omitempty"`
	Virtual      bool   `json:"virtual,omitempty"`
}

// Interface is a network device. The addresses are in CIDR form. MACAddress is a NIC's permanent one,
// and ClonedMAC any that it uses instead, other than its bond's. MaxVFs counts the SR-IOV functions that it can have.
// Auxiliary marks a USB NIC, which is most often a BMC's with the same MAC on every server, or a virtual function.
type Interface struct {
	Name          string   `json:"name"`
	Type          string   `json:"type,omitempty"`
	MACAddress    string   `json:"mac_address,omitempty"`
	ClonedMAC     string   `json:"cloned_mac_address,omitempty"`
	MTU           int      `json:"mtu,omitempty"`
	SpeedMbps     int      `json:"speed_mbps,omitempty"`
	MaxVFs        int      `json:"max_vfs,omitempty"`
	HasCarrier    bool     `json:"has_carrier,omitempty"`
	Auxiliary     bool     `json:"auxiliary,omitempty"`
	IPv4Addresses []string `json:"ipv4_addresses"`
	IPv6Addresses []string `json:"ipv6_addresses"`
	Wire          *Wire    `json:"wire,omitempty"`
}

// Disk is a block device. ID is its most stable path, and DriveType is HDD, SSD, ODD and so on.
// Bootable says that it has a partition table, and FileSystem names any other signature on the whole of it.
type Disk struct {
	ID                  string      `json:"id"`
	Name                string      `json:"name"`
	Path                string      `json:"path"`
	ByID                string      `json:"by_id,omitempty"`
	ByPath              string      `json:"by_path,omitempty"`
	HCTL                string      `json:"hctl,omitempty"`
	Serial              string      `json:"serial,omitempty"`
	WWN                 string      `json:"wwn,omitempty"`
	Model               string      `json:"model,omitempty"`
	Vendor              string      `json:"vendor,omitempty"`
	DriveType           string      `json:"drive_type,omitempty"`
	SizeBytes           int64       `json:"size_bytes"`
	Bootable            bool        `json:"bootable,omitempty"`
	FileSystem          string      `json:"file_system,omitempty"`
	Removable           bool        `json:"removable,omitempty"`
	IsInstallationMedia bool        `json:"is_installation_media,omitempty"`
	Eligibility         Eligibility `json:"installation_eligibility"`
	// Holders names, with commas, the devices built on this one. Our hosts report only a multipath device.
	Holders string `json:"holders,omitempty"`
	// System is what the disk could boot, and Groups names the LVM groups and arrays that it is part of.
	System System   `json:"system,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Members are the paths of the disks that a RAID volume is made of.
	Members []string `json:"members,omitempty"`
	ISCSI   ISCSI    `json:"iscsi,omitzero"`
	// Caution says, as a sentence, why the disk is installed to only if someone names it.
	Caution string `json:"caution,omitempty"`
}

// The drive types that need more than a write, in assisted-service's words. RAID is a volume of Intel VROC or RST.
const (
	DriveISCSI = "iSCSI"
	DriveRAID  = "RAID"
)

// ISCSI describes a disk's session. HostIPAddress is the host's end of it.
type ISCSI struct {
	HostIPAddress string `json:"host_ip_address,omitempty"`
}

// System is what a disk could boot. It is empty for a disk that holds only data, or nothing.
type System string

// The systems. CoreOS is known by a file system labelled boot, which is also how it finds itself.
const (
	CoreOS     System = "coreos"
	BootLoader System = "boot-loader"
)

// Eligibility says whether a disk can be installed to.
type Eligibility struct {
	Eligible bool     `json:"eligible"`
	Reasons  []string `json:"not_eligible_reasons,omitempty"`
}

// Route is a kernel route. Family is 2 for IPv4 and 10 for IPv6.
type Route struct {
	Interface   string `json:"interface,omitempty"`
	Destination string `json:"destination,omitempty"`
	Gateway     string `json:"gateway,omitempty"`
	Family      int    `json:"family,omitempty"`
}

// MACs lists the MACs of the interfaces, permanent and cloned.
func (inv *Inventory) MACs() []string {
	var macs []string
	for _, i := range inv.Interfaces {
		macs = append(macs, i.MACAddress, i.ClonedMAC)
	}
	return slices.DeleteFunc(macs, func(mac string) bool { return mac == "" })
}
