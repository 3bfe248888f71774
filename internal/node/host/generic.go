package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"strings"

	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
)

// Generic reports whether the machine booted a generic image.
func (m *Machine) Generic() bool { return m.exists("/etc/systemd/system", configimage.Unit) }

// Boot says how the machine booted.
func (m *Machine) Boot() configimage.Boot {
	return configimage.Boot{Architecture: plan.Architecture(runtime.GOARCH), Base: m.LiveLabel(), KernelArguments: strings.Fields(m.text("/proc/cmdline"))}
}

// ConfigVolume is a file system that is labelled as a config image.
type ConfigVolume struct {
	Device, fsType string
	upstream       bool
}

// ConfigVolumes lists those that udev has found.
func (m *Machine) ConfigVolumes() (volumes []ConfigVolume) {
	for _, disk := range m.list(blockDir) {
		volumes = append(volumes, m.configVolumesOn(disk)...)
	}
	return volumes
}

func (m *Machine) configVolumesOn(disk string) (volumes []ConfigVolume) {
	for _, name := range append([]string{disk}, m.list(blockDir, disk)...) {
		key := m.udevKey(disk)
		if !strings.HasPrefix(name, disk) {
			continue
		} else if name != disk {
			key = m.udevKey(disk, name)
		}
		property := m.udev(key).properties
		if label := property["ID_FS_LABEL"]; strings.EqualFold(label, configimage.Label) || label == configimage.UpstreamLabel {
			volumes = append(volumes, ConfigVolume{"/dev/" + name, property["ID_FS_TYPE"], label == configimage.UpstreamLabel})
		}
	}
	return volumes
}

// ReadConfig reads a volume, and leaves it unmounted.
func (m *Machine) ReadConfig(v ConfigVolume) (c *configimage.Config, err error) {
	switch {
	case v.upstream:
		return nil, configimage.ErrUpstream
	case v.fsType != "iso9660" && v.fsType != "vfat":
		return nil, fmt.Errorf("its file system is %s: use FAT32, or write the ISO itself to the stick", v.fsType)
	}
	unmounted := m.Kernel.ReadVolume(v.Device, v.fsType, func(dir string) {
		var file *os.File
		if file, err = os.Open(path.Join(dir, configimage.FileName)); err != nil {
			err = fmt.Errorf("it has no file %s: copy that out of %s", configimage.FileName, configimage.ISOName)
			return
		}
		defer file.Close()
		c, err = configimage.Decode(file)
	})
	if unmounted != nil {
		return nil, fmt.Errorf("it cannot be read: %w", unmounted)
	}
	return c, err
}

// Adopt gives a generic host what Ignition gives any other. The plan comes last, so after an error the next call does it all again.
func (m *Machine) Adopt(ctx context.Context, p *plan.Plan) error {
	if hash := p.Auth.ClusterTLS[plan.PasswordHashFile]; hash != "" {
		// Anyone on the host could read an argument, and SELinux may keep chpasswd from the file.
		file := m.Path(runDir, "password")
		err := atomicfile.WriteFile(file, []byte("core:"+hash+"\n"), 0o600)
		if err == nil {
			_, err = m.Run(ctx, "sh", "-c", `cat "$0" | chpasswd --encrypted`, file)
		}
		if err := errors.Join(err, os.RemoveAll(file)); err != nil {
			return fmt.Errorf("setting the password of core: %w", err)
		}
	}
	if f := sysconf.Multipath(p); f.Content != nil {
		if err := m.writeSetting(ctx, f); err != nil {
			return fmt.Errorf("turning multipath on: %w", err)
		}
	}
	data, err := json.Marshal(p)
	if err == nil {
		err = atomicfile.WriteFile(m.Path(plan.Path), data, 0o600)
	}
	return err
}
