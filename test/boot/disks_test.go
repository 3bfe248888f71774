//go:build lab

package boot

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
	"agentgen/test/daemon"
	"agentgen/test/testenv"
)

const (
	pxeServer, iscsiPortal = "192.168.111.9:80", "192.168.111.8:3260"
	iscsiTarget            = "iqn.2026-01.com.example:boot"
	chapUser, chapSecret   = "host", "a-secret-of-16-b"
)

// singleHost is the demo, cut down to its first host.
func singleHost(t *testing.T) *site {
	s := newSite(t, "manifests-examples/demo")
	first, _, _ := strings.Cut(s.read("agent-config.yaml"), "  - hostname: master-1")
	s.write("agent-config.yaml", first)
	s.edit("install-config.yaml", "replicas: 3", "replicas: 1")
	s.edit("agentgen.yaml", "  master:", "  sno:")
	s.write("install-config.yaml", regexp.MustCompile(`  baremetal:\n(    .*\n)+`).ReplaceAllString(s.read("install-config.yaml"), "  none: {}\n"))
	return s
}

// usedServer is one guest with four disks of its own, and a LUN that its firmware is set to boot from.
type usedServer struct {
	*site
	*lab.Guest
	lun string
}

// TestLabUsedDisks installs one host in the os mode to a VROC volume, to iSCSI, and then over LVM and an array.
func TestLabUsedDisks(t *testing.T) {
	long(t)
	needStandIn(t)
	u := bootUsedServer(t)
	u.installToVROC()
	u.ssh(u.Guest, oldVolumes)
	u.prepareSecondImage()
	u.installToISCSI()
	u.installOverOldVolumes()
}

// serveLUN starts a real iSCSI target on loopback, which wants a password.
func (s *site) serveLUN(file string) netip.AddrPort {
	s.write(file, "")
	must(s.t, os.Truncate(s.path(file), 9<<30))
	s.t.Setenv("TGT_IPC_SOCKET", s.path("tgt"))
	address := daemon.FreeAddress(s.t)
	tgtd := daemon.Start(s.t, "tgtd", "--foreground", "--iscsi", "portal="+address)
	for _, args := range [][]string{
		{"--mode=target", "--op=new", "--tid=1", "--targetname", iscsiTarget},
		{"--mode=logicalunit", "--op=new", "--tid=1", "--lun=1", "--backing-store", s.path(file)},
		{"--mode=account", "--op=new", "--user", chapUser, "--password", chapSecret},
		{"--mode=account", "--op=bind", "--tid=1", "--user", chapUser},
		{"--mode=target", "--op=bind", "--tid=1", "--initiator-address=ALL"},
	} {
		tgtd.Await(s.t, func() error {
			return exec.Command(testenv.Program(s.t, "tgtadm"), append([]string{"--lld=iscsi"}, args...)...).Run()
		})
	}
	return netip.MustParseAddrPort(address)
}

// bootUsedServer boots through iPXE, which is then the firmware that leaves the target's table (iBFT) in memory.
func bootUsedServer(t *testing.T) *usedServer {
	s := singleHost(t)
	s.edit("agent-config.yaml", "hosts:\n", "bootArtifactsBaseURL: http://"+pxeServer+"\nhosts:\n")
	s.run(s.building("create", "pxe-files")...)
	portal := netip.MustParseAddrPort(iscsiPortal)
	s.write("output/boot-artifacts/san.ipxe", fmt.Sprintf("#!ipxe\nset username %s\nset password %s\nsanhook iscsi:%s::%d:1:%s\nchain agent.x86_64.ipxe\n",
		chapUser, chapSecret, portal.Addr(), portal.Port(), iscsiTarget))
	server := httptest.NewServer(http.FileServer(http.Dir(s.path("output/boot-artifacts"))))
	t.Cleanup(server.Close)

	cfg := s.labConfig()
	cfg.Services = []lab.Service{
		{Guest: netip.MustParseAddrPort(pxeServer), Host: netip.MustParseAddrPort(server.Listener.Addr().String())},
		{Guest: portal, Host: s.serveLUN("output/lun")},
	}
	m := &cfg.Machines[0]
	m.Medium, m.BootFile, m.MemoryMiB, m.Disks = "", "http://"+pxeServer+"/san.ipxe", 1536, slices.Repeat([]lab.Disk{{SizeGB: 10}}, 4)
	return &usedServer{site: s, Guest: s.boot(cfg).Guests[0], lun: s.path("output/lun")}
}

// review waits until agentgen install shows these words in its review.
func (u *usedServer) review(pattern string, flags ...string) {
	u.t.Helper()
	eventually(u.t, "the review shows "+pattern, func() error {
		out, err := u.command(append([]string{"install", "--address", u.Web, "--dry-run"}, flags...)...).CombinedOutput()
		if err != nil || !regexp.MustCompile("(?s)"+pattern).Match(out) {
			return errors.New(string(out))
		}
		u.t.Logf("%s", out)
		return nil
	})
}

// install confirms the review, and returns the service's words once the attempt has ended.
func (u *usedServer) install(want api.Phase) string {
	u.t.Helper()
	u.run("install", "--address", u.Web, "--yes")
	o := u.awaitOverview(u.Web, "the install ends", func(o *api.Overview) error {
		if o.Phase != api.PhaseDone && o.Phase != api.PhaseFailed {
			return errors.New("not yet")
		}
		return nil
	})
	if o.Phase != want {
		u.t.Fatalf("the phase is %s: %s", o.Phase, o.Message)
	}
	return o.Message
}

// vrocSet has mdadm do without Intel's firmware. The installer fails once it has written, which spares a reboot.
const vrocSet = `set -e
export IMSM_NO_PLATFORM=1 IMSM_DEVNAME_AS_SERIAL=1 MDADM_NO_SYSTEMCTL=1
mdadm --create /dev/md/set --run --metadata=imsm --raid-devices=2 /dev/vdc /dev/vdd
mdadm --create /dev/md/volume --run --assume-clean --level=1 --raid-devices=2 /dev/md/set
udevadm trigger --settle /dev/vdc /dev/vdd
cat >/usr/local/bin/coreos-installer <<"END"
#!/bin/sh
rm "$0"
/usr/bin/coreos-installer "$@" && echo "Error: written with $*"
exit 1
END
chmod +x /usr/local/bin/coreos-installer`

func (u *usedServer) installToVROC() {
	u.review(`/dev/vda`)
	u.ssh(u.Guest, vrocSet)
	u.review(`/dev/md126 .*RAID.*It lies on /dev/vdc, /dev/vdd`, "--disk", "master-0=/dev/md126")
	if words := u.install(api.PhaseFailed); !regexp.MustCompile(`written with .*rd\.md=1.* /dev/md126`).MatchString(words) {
		u.t.Errorf("the install to the volume ended with: %s", words)
	}
}

// oldVolumes leaves on vda and vdb a volume group, and an array with another group on it.
const oldVolumes = `set -e
for disk in vda vdb; do printf "label: gpt\n,64MiB\n,64MiB\n" | sfdisk --quiet --lock /dev/$disk; done
udevadm settle
mdadm --create /dev/md/old --run --assume-clean --metadata=1.2 --level=1 --raid-devices=2 /dev/vda2 /dev/vdb2
vgcreate spanning /dev/vda1 /dev/vdb1
vgcreate mirrored /dev/md/old
lvcreate --extents 100%FREE spanning
lvcreate --extents 100%FREE mirrored
sync`

// prepareSecondImage names the NIC eth0, which its profile then depends on, and gives the host a profile of the user's own.
func (u *usedServer) prepareSecondImage() {
	tls := httptest.NewTLSServer(nil)
	tls.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tls.Certificate().Raw})
	u.write("install-config.yaml", u.read("install-config.yaml")+fmt.Sprintf("proxy: {httpProxy: 'http://192.168.111.7:3128'}\nadditionalTrustBundle: %q\n", ca))
	u.write("agent-config.yaml", u.read("agent-config.yaml")+"additionalNTPSources: [192.168.111.1]\n")
	u.write("master.ign", `{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "/etc/NetworkManager/system-connections/own.nmconnection",
		"mode": 384, "contents": {"source": "data:,%5Bconnection%5D%0Aid=own%0Atype=ethernet%0Ainterface-name=absent0%0A"}}]}}`)
	u.write("agentgen.yaml", u.read("agentgen.yaml")+"ignition: {master: master.ign}\nkernelArguments: [net.ifnames=0]\n")
	u.createImage()
	u.SetMedium(u.path("output/agent.iso"))
	u.BootMediumOnce(true)
}

func (u *usedServer) installToISCSI() {
	u.review(`/dev/sda .*iSCSI.*/dev/md126`, "--disk", "master-0=/dev/sda", "--clear", "master-0=/dev/md126")
	if journal := u.ssh(u.Guest, "systemctl is-active iscsid; journalctl -b"); strings.Contains(journal, chapSecret) || !strings.HasPrefix(journal, "active") {
		u.t.Errorf("iscsid does not run, or the journal holds the target's password:\n%s", journal)
	}
	u.install(api.PhaseDone)
	f, err := os.Open(u.lun)
	must(u.t, err)
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(f, 256<<20))
	must(u.t, err)
	if !bytes.Contains(start, []byte("rd.iscsi.firmware=1 ip=ibft agentgen.installed=")) {
		u.t.Error("the LUN holds no boot entry for iSCSI")
	}
}

func (u *usedServer) installOverOldVolumes() {
	u.awaitSSH(u.Guest, "grep -q net.ifnames=0 /proc/cmdline && ls /dev/spanning/lvol0 /dev/mirrored/lvol0")
	// The volume's members hold no system, now that it has been cleared.
	u.review(`/dev/vda .*/dev/vdb .*LVM group mirrored`)
	u.checkUnits(u.Guest)
	spare := stamps(u.t, u.DiskFiles[2:])
	u.install(api.PhaseDone)
	u.awaitSSH(u.Guest, "grep -q agentgen.installed= /proc/cmdline && { systemctl is-system-running --wait || true; }")
	if !slices.Equal(spare, stamps(u.t, u.DiskFiles[2:])) {
		u.t.Error("a disk that the review did not name has been written to")
	}
	for script, want := range map[string]string{
		"echo $(ip -4 -brief address show scope global)":         "eth0 UP 192.168.111.20/24",
		"nmcli -g connection.interface-name connection show own": "absent0",
		"systemctl show-environment | grep ^HTTP_PROXY":          "HTTP_PROXY=http://192.168.111.7:3128",
		"chronyc -n -c sources | cut -d, -f3":                    "192.168.111.1",
		"grep -c BEGIN /etc/pki/tls/certs/ca-bundle.crt":         "1",
		"lsblk -nro FSTYPE /dev/vdb1 /dev/vdb2 --nodeps":         "LVM2_member\nlinux_raid_member",
	} {
		u.expect(u.Guest, script+"; true", want)
	}
}
