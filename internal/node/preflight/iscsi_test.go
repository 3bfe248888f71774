package preflight

import (
	"errors"
	"net"
	"testing"
)

func TestISCSILogin(t *testing.T) {
	const target = "iqn.2026-01.com.example:boot"
	f := newFixture(t)
	f.expect(checkISCSI, "iscsi", "absent")

	f.host.BootFromISCSI(target, "192.0.2.50")
	f.expect(checkISCSI, "iscsi", "advises", target, "192.0.2.50:3260", "no route to host")
	if calls := f.host.Calls("iscsistart"); len(calls) > 0 {
		t.Errorf("it ran %q for a portal that does not answer", calls)
	}

	portal, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer portal.Close()
	f.segment.servers["192.0.2.50:3260"] = portal.Addr().String()
	f.host.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("authorization failure") }
	f.expect(checkISCSI, "iscsi", "advises", "authorization failure")

	f.host.Program = func(name string, _ ...string) ([]byte, error) {
		if name == "iscsistart" {
			f.host.AddLUN("sda", target, "192.0.2.50", "192.0.2.10", 1)
		}
		return nil, nil
	}
	f.expect(checkISCSI, "iscsi", "ok")
	f.expect(checkISCSI, "iscsi", "ok")
	if len(f.host.Calls("iscsistart -b")) != 2 || len(f.host.Calls("systemctl start iscsid")) == 0 {
		t.Errorf("it ran %q", f.host.Calls(""))
	}
}
