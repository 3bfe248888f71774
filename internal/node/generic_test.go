package node

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"agentgen/internal/node/console"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/test/fakehost"
)

const testHash = "$2a$10$abcdefghijklmnopqrstuv"

// genericHost has booted a generic image on a base of 4.19 or later.
type genericHost struct {
	*fakehost.Host
	t *testing.T
}

func newGenericHost(t *testing.T) genericHost {
	h := genericHost{fakehost.New(t), t}
	h.Write("/etc/systemd/system/"+configimage.Unit, "")
	h.Write("/proc/cmdline", "coreos.liveiso=rhcos-9.6.20250523-0 nosmt")
	h.AddNIC("eth0", "52:54:00:00:00:07")
	return h
}

func (h genericHost) config(name string) *configimage.Config {
	return &configimage.Config{Version: 1, MadeBy: "v9", KernelArguments: []string{"nosmt"}, Plan: &plan.Plan{
		Version: 1, Mode: plan.ModeOpenShift, Release: plan.Release{Version: "4.21.0"},
		Cluster: plan.Cluster{Name: name, BaseDomain: "example.com", Architecture: h.Boot().Architecture},
		Auth:    plan.Auth{ClusterTLS: map[string]plan.Secret{plan.PasswordHashFile: testHash}},
	}}
}

func (h genericHost) write(device string, c *configimage.Config) {
	file, err := c.Encode()
	if err != nil {
		h.t.Fatal(err)
	}
	h.Write("/dev/"+device+"/"+configimage.FileName, string(file))
}

func (h genericHost) insert(disk string, c *configimage.Config) {
	h.write(disk, c)
	h.AddDisk(disk, 500, "E:ID_FS_TYPE=iso9660", "E:ID_FS_LABEL="+configimage.Label)
}

// look lets the host look once, and returns its console as one line.
func (h genericHost) look() string {
	ctx, cancel := context.WithCancel(h.t.Context())
	cancel()
	_ = awaitConfig(ctx, h.Machine, time.Hour)
	return strings.Join(strings.Fields(h.Read(console.StatusIssue)), " ")
}

func TestGenericHostRefuses(t *testing.T) {
	for want, spoil := range map[string]func(genericHost, *configimage.Config){
		"the cluster is s390x and this host is": func(_ genericHost, c *configimage.Config) { c.Plan.Cluster.Architecture = "s390x" },
		"rhcos-9.6.20250523-0 has no kubelet":   func(_ genericHost, c *configimage.Config) { c.Plan.Release.Version = "4.18.3" },
		"needs Open vSwitch":                    func(_ genericHost, c *configimage.Config) { c.NeedsOVS = true },
		"agentgen v9 and has format version 2":  func(_ genericHost, c *configimage.Config) { c.Version = 2 },
		"has a plan of version 2":               func(_ genericHost, c *configimage.Config) { c.Plan.Version = 2 },
		`the install mode "later"`:              func(_ genericHost, c *configimage.Config) { c.Plan.Mode = "later" },
		"booted in FIPS mode":                   func(h genericHost, _ *configimage.Config) { h.Write("/proc/cmdline", "nosmt fips=1") },
		"needs FIPS, which only a boot can turn on: boot a generic image made with --kernel-argument fips=1.": func(_ genericHost, c *configimage.Config) {
			c.Plan.Cluster.FIPS, c.KernelArguments = true, []string{"nosmt", "fips=1"}
		},
		"did not boot with: boot a generic image made with --kernel-argument iommu=pt --kernel-argument rd.iscsi.password=[redacted].": func(_ genericHost, c *configimage.Config) {
			c.KernelArguments = []string{"iommu=pt", "rd.iscsi.password=hunter2hunter2"}
		},
		"/dev/sdb: it is openshift-install's config image": func(h genericHost, c *configimage.Config) {
			c.Version = 0
			h.AddDisk("sdb", 1, "E:ID_FS_TYPE=iso9660", "E:ID_FS_LABEL=agent_configimage")
		},
		"/dev/sdb: its file system is ntfs": func(h genericHost, c *configimage.Config) {
			c.Version = 0
			h.AddDisk("sdb", 1, "E:ID_FS_TYPE=ntfs", "E:ID_FS_LABEL="+configimage.Label)
		},
		"/dev/sdb (two.example.com) and /dev/sr1 (one.example.com) hold different": func(h genericHost, _ *configimage.Config) { h.insert("sdb", h.config("two")) },
		"setting the password of core: locked. It is tried again.": func(h genericHost, _ *configimage.Config) {
			h.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("locked") }
		},
	} {
		t.Run(want, func(t *testing.T) {
			h := newGenericHost(t)
			c := h.config("one")
			spoil(h, c)
			h.insert("sr1", c)
			if got := h.look(); !strings.Contains(got, "REFUSED: ") || !strings.Contains(got, want) {
				t.Errorf("the console says: %s", got)
			}
			if _, err := h.ImagePlan(); err == nil || len(h.Calls("systemctl")) > 0 {
				t.Errorf("the host took it, and ran %q", h.Calls(""))
			}
		})
	}
}

func TestGenericHostTakesAConfigImageWhenItAppears(t *testing.T) {
	h := newGenericHost(t)
	if got := h.look(); !strings.Contains(got, "Waiting for the config image, agentconfig.noarch.iso") || !strings.Contains(got, "52:54:00:00:00:07") || strings.Contains(got, "REFUSED") {
		t.Errorf("the console says: %s", got)
	}
	h.AddDisk("sda", 500)
	h.AddDisk("sdb", 500)
	h.AddPartition("sdb", 1, "E:ID_FS_TYPE=vfat", "E:ID_FS_LABEL="+configimage.Label)
	if got := h.look(); !strings.Contains(got, "/dev/sdb1: it has no file agentgen.gz") {
		t.Errorf("the console says: %s", got)
	}

	// The same one twice is no conflict.
	c := h.config("one")
	h.write("sdb1", c)
	h.insert("sdc", c)
	var password []byte
	h.Program = func(name string, args ...string) (_ []byte, err error) {
		if name == "sh" {
			password, err = os.ReadFile(args[len(args)-1])
		}
		return nil, err
	}
	if err := awaitConfig(t.Context(), h.Machine, time.Hour); err != nil {
		t.Fatal(err)
	}
	if p, err := h.ImagePlan(); err != nil || !reflect.DeepEqual(p, c.Plan) {
		t.Errorf("the plan is %+v: %v", p, err)
	}
	if string(password) != "core:"+testHash+"\n" || strings.Contains(strings.Join(h.Calls(""), " "), testHash) {
		t.Errorf("chpasswd read %q, after %q", password, h.Calls(""))
	}
	started := h.Calls("systemctl")
	if len(started) != 2 || !strings.Contains(started[0], "multipathd") || !strings.Contains(started[1], "agentgen-agent") || !strings.Contains(h.Read(sysconf.MultipathPath), "find_multipaths") {
		t.Errorf("it ran %q", started)
	}
	for _, disk := range h.Disks() {
		if disk.Eligibility.Eligible != (disk.Name == "sda") {
			t.Errorf("%s: %+v", disk.Name, disk.Eligibility)
		}
	}
}
