package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/node/keeper"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
)

// terminal is a person at a console.
type terminal struct {
	*fakehost.Host
	t       *testing.T
	plan    *plan.Plan
	keys    io.Writer
	patches chan api.SettingsPatch
	ended   chan error

	mu           sync.Mutex
	screen, past bytes.Buffer
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.past.Write(p)
	return term.screen.Write(p)
}

// press types keys, and waits for each of words to be shown after that.
func (term *terminal) press(keys string, words ...string) {
	term.t.Helper()
	term.mu.Lock()
	term.screen.Reset()
	term.mu.Unlock()
	_, _ = io.WriteString(term.keys, keys)
	for _, want := range words {
		fakehost.Eventually(term.t, want, func() bool {
			term.mu.Lock()
			defer term.mu.Unlock()
			return strings.Contains(term.screen.String(), want)
		})
	}
}

func (term *terminal) values() layers.Values {
	inventory, _ := term.Inventory()
	return layers.HostValues(keeper.New(term.plan, term.Machine).Plan(), inventory.Machine())
}

func open(t *testing.T, mac string, change func(*terminal)) *terminal {
	term := &terminal{Host: fakehost.New(t), t: t, patches: make(chan api.SettingsPatch, 1), ended: make(chan error, 1)}
	term.plan = &plan.Plan{Version: plan.Version, RendezvousIP: netip.MustParseAddr("192.0.2.10")}
	term.plan.Cluster.Proxy.HTTP = "http://me:an-old-password@proxy.example.com"
	for _, n := range []string{"10", "21", "32"} {
		term.plan.Hosts = append(term.plan.Hosts, plan.Host{
			Hostname: "node-" + n, Interfaces: []plan.Interface{{Name: "eth0", MAC: "52:54:00:00:00:" + n}},
			Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2." + n + "/24")},
			Keyfiles: []plan.Keyfile{{Name: "eth0", Content: plan.Secret(
				"[connection]\ninterface-name=eth0\ntype=ethernet\n[ipv4]\nmethod=manual\naddress0=192.0.2." + n + "/24\n")}},
		})
	}
	term.AddNIC("ens3", mac)
	change(term)
	text, _ := json.Marshal(term.plan)
	term.Host.Write(plan.Path, string(text))
	term.Host.Write(StatusIssue, "Status: a \\\\ b\n")

	typed, keys := io.Pipe()
	term.keys = keys
	t.Cleanup(func() { _ = keys.Close() })
	c := &Console{Machine: term.Machine, Tick: 10 * time.Millisecond, Service: func(_ context.Context, _ *plan.Plan, patch api.SettingsPatch) error {
		term.patches <- patch
		return nil
	}}
	fakehost.Start(t, func(ctx context.Context) {
		term.ended <- c.Run(ctx, struct {
			io.Reader
			io.Writer
		}{typed, term})
	})
	term.press("\r", `Status: a \ b`, "L to log in")
	return term
}

func TestEditingByKeys(t *testing.T) {
	term := open(t, "52:54:00:00:00:21", func(*terminal) {})
	term.press("E", "1  Address       192.0.2.21/24", "5  NICs          ens3")
	term.press("0x9a\x1b[A4", "VLAN: ")
	term.press("3119\x7f\x7f0\r2198.51.100.1\rs", "NOT SAVED: Gateway: 198.51.100.1 is not in the subnet", "310 (not saved)")
	if v := term.values(); v[layers.VLAN] != "" {
		t.Fatalf("a refused form left %v", v)
	}
	term.press("2-\r3\rS", "Saved.", "Press E")
	term.press("e79000\rq", "9000 (not saved)", "Press E")
	if v := term.values(); v[layers.VLAN] != "310" || v[layers.MTU] != "" {
		t.Errorf("the host runs %v", v)
	}
	term.Host.Write(StatusIssue, "Status: news\n")
	term.press("\r", "Status: news")
	if term.press("l"); <-term.ended != nil || len(term.Calls("")) > 0 {
		t.Errorf("the console ran %q", term.Calls(""))
	}
}

func TestAHostWhoseMACWasMistyped(t *testing.T) {
	term := open(t, "52:54:00:00:08:32", func(*terminal) {})
	term.press("eh", "closest MACs:\r\n  52:54:00:00:00:32  node-32")
	term.press("nobody\r", "NOT SAVED")
	term.press("Node-32\r", "Saved.")
	if v := term.values(); v[layers.Address] != "192.0.2.32/24" || v[layers.Ports] != "ens3" {
		t.Errorf("the host runs %v", v)
	}
	term.press("eh-\r", "Saved.")
	if v := term.values(); v[layers.Address] != layers.DHCP {
		t.Errorf("the host still runs %v", v)
	}
}

func TestTheRendezvousHostAsksItsServiceAndShowsNoSecret(t *testing.T) {
	term := open(t, "52:54:00:00:00:10", func(term *terminal) { term.Host.Write(plan.StateDir+"/service/state.json", "") })
	term.press("e1192.0.2.99/24\rs", "Saved.")
	id, _ := term.ID(term.plan)
	if patch := <-term.patches; patch.Host != id || len(patch.Values) != 1 || term.values()[layers.Address] != "192.0.2.10/24" {
		t.Errorf("the service got %v", patch)
	}
	term.press("ea4http://me:a-new-password@proxy.example.com\rs", "Saved.")
	if patch := <-term.patches; patch.Host != "" || !strings.Contains(patch.Values[layers.HTTPSProxy], "a-new-password") {
		t.Errorf("the service got %v", patch)
	}
	if term.press("\r", "Press E"); strings.Contains(term.past.String(), "-password") {
		t.Errorf("the console showed\n%s", term.past.String())
	}
}

func TestTheFormCanBeTurnedOff(t *testing.T) {
	term := open(t, "52:54:00:00:00:21", func(term *terminal) { term.plan.NoConsoleForm = true })
	if term.press("e4310\rs\r", "Press L to log in"); term.values()[layers.VLAN] != "" {
		t.Error("the host was edited")
	}
	if term.press("l"); <-term.ended != nil || strings.Contains(term.past.String(), "Press E") {
		t.Errorf("the console showed\n%s", term.past.String())
	}
}

func TestABMCsNICIsNotTakenForTheHosts(t *testing.T) {
	// Every server of a make has this one, with the same MAC, and its BMC gives it an address.
	withBMC := func(term *terminal) {
		term.Host.Write(fmt.Sprint("/run/udev/data/n", term.AddNIC("usb0", "02:00:00:00:00:01", "198.51.100.2/30")), "E:ID_BUS=usb\n")
	}
	term := open(t, "52:54:00:ab:cd:ef", withBMC)
	if v := term.values(); v[layers.Ports] != "ens3" {
		t.Errorf("the form is about %v", v)
	}
	if term.press("ehnode-32\r", "Saved."); term.values()[layers.Ports] != "ens3" {
		t.Errorf("the host runs %v", term.values())
	}
}

func TestAHostThatIsListedByAClonedMAC(t *testing.T) {
	term := open(t, "52:54:00:ab:cd:ef", func(term *terminal) {
		term.EditLinks(func(links []host.Link) []host.Link { links[0].MAC = "52:54:00:00:00:21"; return links })
	})
	term.press("e5ens3\r4310\rs", "Saved.")
	p := keeper.New(term.plan, term.Machine).Plan()
	if v := term.values(); v[layers.Address] != "192.0.2.21/24" || v[layers.VLAN] != "310" || v[layers.Ports] != "ens3" || len(p.Unlisted) > 0 || len(p.Hosts[1].Interfaces) > 1 {
		t.Errorf("the host runs %v on %v, and %v are unlisted", v, p.Hosts[1].Interfaces, p.Unlisted)
	}
}

func TestAHostCannotBeOneThatIsThere(t *testing.T) {
	term := open(t, "52:54:00:00:00:22", func(*terminal) {})
	answered := make(chan error, 1)
	fakehost.Start(t, func(ctx context.Context) {
		_ = keeper.New(term.plan, term.Machine).Run(ctx, func(ctx context.Context, running *keeper.Term) error {
			_, err := running.Through(func(context.Context, api.Report) (api.Orders, error) {
				return api.Orders{Present: []string{"52:54:00:00:00:10", "52:54:00:00:00:21"}}, nil
			})(ctx, api.Report{})
			answered <- err
			<-ctx.Done()
			return nil
		})
	})
	if err := <-answered; err != nil {
		t.Fatal(err)
	}
	term.press("eh", "closest MACs:\r\n  52:54:00:00:00:32  node-32")
	term.press("node-21\r", "NOT SAVED")
}
