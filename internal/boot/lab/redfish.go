package lab

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	"agentgen/internal/boot/lab/bmc"
	"agentgen/internal/boot/redfish"
	"agentgen/internal/boot/serve"
	"agentgen/internal/shared/plan"
)

// StartBMCs gives each guest a BMC on loopback. If a host's own entry, among given, names a loopback port, its BMC
// listens there and takes its credentials. Every other gets a free port, and they share a new password.
func (l *Lab) StartBMCs(given []redfish.Target) error {
	certificate, err := serve.SelfSigned("127.0.0.1")
	if err != nil {
		return err
	}
	password := plan.Secret(rand.Text())
	for _, g := range l.Guests {
		target := redfish.Target{
			Host: g.Name, Address: redfish.Address{Scheme: "https", Host: "127.0.0.1:0"},
			Username: "admin", Password: password,
		}
		if i := slices.IndexFunc(given, func(t redfish.Target) bool { return t.Host == g.Name && t.Problem == nil }); i >= 0 && redfish.IsLoopback(given[i].Address.Host) {
			target = given[i]
		}
		listener, err := net.Listen("tcp", target.Address.Host)
		if err != nil {
			return fmt.Errorf("the BMC of %s: %w", g.Name, err)
		}
		target.Address.Host, target.Address.System = listener.Addr().String(), cmp.Or(target.Address.System, bmc.DefaultSystem)
		if target.Insecure = target.Address.Scheme == "https"; target.Insecure {
			listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
		}
		server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0), Handler: bmc.New(bmc.Config{
			Machine: g, Hardware: g.hardware, Username: target.Username, Password: target.Password, System: target.Address.System, MediaFile: g.scratchFile("medium.iso"),
		})}
		g.BMC, l.bmcs = &target, append(l.bmcs, server)
		go func() { _ = server.Serve(listener) }()
	}
	return nil
}

// hardware is what the guest's BMC reports. Its cables' states are known with the power off too.
func (g *Guest) hardware() redfish.Hardware {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := redfish.Hardware{Serial: g.serial(), CPUs: g.CPUs, MemoryGiB: float64(g.MemoryMiB) / 1024}
	for i, nic := range g.NICs {
		if !nic.Late {
			link := map[bool]string{false: "up", true: "down"}[g.linkDown[i]]
			h.NICs = append(h.NICs, redfish.NIC{Slot: nicID(i), MAC: nic.MAC, Link: link, SpeedMbps: nicSpeed})
		}
	}
	for i, d := range g.Disks {
		disk := redfish.Disk{Name: "Disk", SizeBytes: int64(d.SizeGB) << 30, Kind: "HDD", Vendor: d.Vendor, Model: d.Model, Serial: g.diskSerial(i), WWN: d.WWN}
		if d.Bus == NVMe {
			disk.Kind = "SSD"
		}
		h.Disks = append(h.Disks, disk)
	}
	return h
}
