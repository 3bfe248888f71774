package dayone

import (
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

const (
	containersPath  = "/var/lib/containers"
	containersLabel = "var-lib-containers"
	byLabel         = "/dev/disk/by-partlabel/"
)

// addMachineConfigs adds one for each role that needs something which the engine does not give it.
func addMachineConfigs(manifests []cluster.Manifest, p *plan.Cluster) []cluster.Manifest {
	for _, role := range p.Roles() {
		s := p.SetupOf(role)
		config := machine{arguments: s.KernelArguments, fips: p.FIPS, encryption: s.Encryption, storage: map[string][]Object{}}
		if s.Encryption.On() && p.DiskEncryption == nil {
			config.encryptRoot()
		}
		if s.Containers != (plan.ContainerStorage{}) {
			config.placeContainers(s.Containers)
		}
		if spec := config.spec(); len(spec) > 0 {
			name := "98-agentgen-" + string(role)
			manifests = add(manifests, name, labelled(object("machineconfiguration.openshift.io/v1", "MachineConfig", "", name, Object{"spec": spec}),
				Object{"machineconfiguration.openshift.io/role": role}))
		}
	}
	return manifests
}

// machine gathers one role's MachineConfig.
type machine struct {
	fips       bool
	encryption plan.Encryption
	arguments  []plan.Secret
	storage    map[string][]Object
	units      []Object
}

func (m *machine) add(list string, item Object) { m.storage[list] = append(m.storage[list], item) }

// encrypt puts a LUKS volume on a partition, and returns the device inside.
func (m *machine) encrypt(name, partition string) string {
	clevis := Object{"tpm2": true}
	if !m.encryption.TPM {
		clevis = Object{"tang": m.encryption.Tang}
	}
	volume := Object{"name": name, "label": "luks-" + name, "device": partition, "clevis": clevis, "wipeVolume": true}
	if m.fips {
		volume["options"] = []string{"--cipher", "aes-cbc-essiv:sha256"}
	}
	m.add("luks", volume)
	return "/dev/mapper/" + name
}

func (m *machine) encryptRoot() {
	m.add("filesystems", Object{"device": m.encrypt("root", byLabel+"root"), "format": "xfs", "label": "root", "wipeFilesystem": true})
	if !m.encryption.TPM && !slices.Contains(m.arguments, "rd.neednet=1") {
		m.arguments = append(slices.Clip(m.arguments), "rd.neednet=1")
	}
}

// placeContainers encrypts their file system when the system's is.
func (m *machine) placeContainers(where plan.ContainerStorage) {
	partition := Object{"label": containersLabel, "sizeMiB": 0}
	disk := Object{"device": where.Disk, "wipeTable": true, "partitions": []Object{partition}}
	if where.Disk == "" {
		// CoreOS has four partitions, and grows the last as far as the next one.
		partition["number"], partition["startMiB"] = 5, int64(where.RootGB)*1_000_000_000>>20
		disk["device"], disk["wipeTable"] = "/dev/disk/by-id/coreos-boot-disk", false
	}
	m.add("disks", disk)
	device, options, target := byLabel+containersLabel, "prjquota", "local-fs.target"
	if m.encryption.On() {
		device = m.encrypt("containers", device)
	}
	if len(m.encryption.Tang) > 0 {
		// It opens only once the network is up, which comes after the local file systems.
		options, target = "prjquota,_netdev", "remote-fs.target"
	}
	m.add("filesystems", Object{"device": device, "format": "xfs", "path": containersPath, "wipeFilesystem": true, "mountOptions": []string{"prjquota"}})
	m.units = append(m.units, Object{"name": "var-lib-containers.mount", "enabled": true, "contents": "[Unit]\n" +
		"Before=crio.service crio-wipe.service machine-config-daemon-pull.service machine-config-daemon-firstboot.service nodeip-configuration.service\n\n" +
		"[Mount]\nWhat=" + device + "\nWhere=" + containersPath + "\nType=xfs\nOptions=" + options + "\n\n" +
		"[Install]\nRequiredBy=" + target + " crio.service\n"})
}

func (m *machine) spec() Object {
	spec := Object{}
	if len(m.arguments) > 0 {
		spec["kernelArguments"] = m.arguments
	}
	if len(m.storage) > 0 {
		config := Object{"ignition": Object{"version": "3.2.0"}, "storage": m.storage}
		if len(m.units) > 0 {
			config["systemd"] = Object{"units": m.units}
		}
		spec["config"] = config
	}
	return spec
}
