package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
	"agentgen/internal/input/yamledit"
	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Update is what a revised sheet changes in a directory.
type Update struct {
	// Files are those that change, as they will be.
	Files []manifest.File
	// Hosts says in a line for each what happens to it.
	Hosts  []string
	dir    string
	before map[string][]byte
	record manifest.File
}

// kept is a file that people keep, and what it is to say.
type kept struct {
	name       string
	data       []byte
	file       *yamledit.File
	have, want *node
}

func open(dir, stem string) (k *kept, err error) {
	k = &kept{name: stem + ".yaml"}
	if path := manifest.Existing(dir, stem); path != "" {
		k.name = filepath.Base(path)
		if k.data, err = manifest.ReadFile(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if k.file, err = yamledit.Parse(filepath.Join(dir, k.name), k.data); err != nil {
		return nil, exit.InvalidInput.Errorf("%w", err)
	}
	if len(k.file.Docs) > 0 {
		k.have, k.want = k.file.Docs[0], k.file.Docs[0]
	}
	return k, nil
}

func (k *kept) set(value *node, path ...any) {
	if !yamledit.Equal(value, get(k.want, path...)) {
		k.want = yamledit.Set(k.want, value, path...)
	}
}

// NewUpdate merges the hosts of o into the directory of existing. last is the record of the sheet before.
func NewUpdate(o Options, reading sheet.Options, existing *cluster.Cluster, last Record) (*Update, diag.List, error) {
	if existing.Form != "" && existing.Form != cluster.FormInstallConfig || manifest.Existing(existing.Dir, "agent-config") == "" {
		return nil, nil, exit.Usage.Errorf("--update changes the hosts of an agent-config.yaml, and %s has none that lists them: leave out --update", existing.Dir)
	}
	// An install-config.yaml that came from no sheet lends its machine network, as it did to the first sheet.
	_, ownsCluster := last.Files["install-config"]
	if o.HostsOnly = !ownsCluster; o.HostsOnly && existing.Network.Machine.State == cluster.Given {
		o.MachineNetworks = append(o.MachineNetworks, existing.Network.Machine.Values()...)
	}
	draft, findings := New(o)
	if findings.HasErrors() {
		return nil, findings, nil
	}
	m, files := &merger{renamed: map[string]map[string]string{}}, map[string]*kept{}
	stems := []string{"agent-config", "agentgen", "install-config"}
	for _, stem := range stems {
		k, err := open(existing.Dir, stem)
		if err != nil {
			return nil, nil, err
		}
		files[stem] = k
		base, want := parseOne(last.Files[stem]), draft.tree(stem)
		if stem == "agentgen" {
			base, want = m.renameCabled(base), m.renameCabled(want)
		}
		for _, path := range fromSheet[stem] {
			// Without a file or a platform to begin with, a part of one would make no sense.
			if want != nil && (stem != "install-config" || get(k.have, path...) != nil && get(want, path...) != nil) {
				k.set(m.merge(path[len(path)-1].(string), get(base, path...), get(k.have, path...), get(want, path...)), path...)
			}
		}
	}
	hosts := files["agent-config"]
	o.followRendezvous(hosts)
	followHosts(hosts, files["install-config"])
	if settings := files["agentgen"]; get(settings.want, "secrets", "bmcPassword") == nil && !hasBMCs(hosts.have) {
		settings.set(get(draft.tree("agentgen"), "secrets", "bmcPassword"), "secrets", "bmcPassword")
	}
	u := &Update{dir: existing.Dir, before: map[string][]byte{}, record: draft.record(o, reading), Hosts: changedHosts(hosts)}
	for _, stem := range stems {
		k := files[stem]
		if yamledit.Equal(k.have, k.want) {
			continue
		}
		after, err := k.file.Rewrite(append([]*node{k.want}, k.file.Docs[min(1, len(k.file.Docs)):]...)...)
		if err != nil {
			return nil, nil, exit.InvalidInput.Errorf("%w", err)
		}
		u.Files, u.before[k.name] = append(u.Files, manifest.File{Name: k.name, Content: after}), k.data
	}
	return u, append(findings, m.findings...), nil
}

func (m *merger) renameCabled(settings *node) *node {
	if settings.Get("hosts") == nil {
		return settings
	}
	hosts := &node{Kind: yamltree.Mapping, Pairs: slices.Clone(settings.Get("hosts").Pairs)}
	for i, p := range hosts.Pairs {
		hosts.Pairs[i].Value = rename(p.Value, m.renamed[p.Key])
	}
	return yamledit.Set(settings, hosts, "hosts")
}

func parseMAC(nic *node) (string, bool) { return manifest.ParseMAC(textOf(nic.Get("macAddress"))) }

func hasBMCs(config *node) bool {
	return slices.ContainsFunc(items(config.Get("hosts")), func(h *node) bool { return h.Get("bmc") != nil })
}

func addressesOf(host *node) (addresses []netip.Addr) {
	for _, nic := range items(get(host, "networkConfig", "interfaces")) {
		for _, a := range slices.Concat(items(get(nic, "ipv4", "address")), items(get(nic, "ipv6", "address"))) {
			if ip, err := netip.ParseAddr(textOf(a.Get("ip"))); err == nil {
				addresses = append(addresses, ip)
			}
		}
	}
	return addresses
}

// followRendezvous moves the rendezvous address with the host that held it, or to the new leader if that host is gone.
func (o *Options) followRendezvous(k *kept) {
	old, _ := netip.ParseAddr(textOf(k.have.Get("rendezvousIP")))
	holds := func(h *node) bool { return slices.Contains(addressesOf(h), old) }
	before, after := items(k.have.Get("hosts")), items(k.want.Get("hosts"))
	i, leader := slices.IndexFunc(before, holds), o.leader()
	if i < 0 || leader == nil || slices.ContainsFunc(after, holds) {
		return
	}
	addresses := []netip.Addr{leader.Addresses[0].V}
	if same := pair(before, after)[before[i]]; same != nil {
		addresses = append(addressesOf(same), addresses...)
	}
	if i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.Is4() == old.Is4() }); i >= 0 {
		k.set(yamledit.Text(addresses[i].String()), "rendezvousIP")
	}
}

// followHosts keeps install-config.yaml true to the hosts. A count that was higher than the list only grows.
func followHosts(hosts, config *kept) {
	count := func(doc *node) map[plan.Role]int {
		var o Options
		for _, h := range items(doc.Get("hosts")) {
			o.Hosts = append(o.Hosts, sheet.Host{Role: cluster.Value[plan.Role]{V: plan.Role(textOf(h.Get("role")))}})
		}
		return o.replicas()
	}
	before, after := count(hosts.have), count(hosts.want)
	follow := func(role plan.Role, pool *node, path ...any) {
		have, _ := strconv.Atoi(textOf(pool.Get("replicas")))
		if pool != nil && before[role] != after[role] && (have == before[role] || have < after[role]) {
			config.want = yamledit.Set(config.want, &node{Kind: yamltree.Scalar, Text: strconv.Itoa(after[role])}, append(path, "replicas")...)
		}
	}
	follow(plan.Master, config.have.Get("controlPlane"), "controlPlane")
	follow(plan.Arbiter, config.have.Get("arbiter"), "arbiter")
	if pools := items(config.have.Get("compute")); len(pools) > 0 {
		follow(plan.Worker, pools[0], "compute", 0)
	}
	if baremetal := get(config.have, "platform", "baremetal"); baremetal != nil && baremetal.Get("provisioningNetwork") == nil && hasBMCs(hosts.want) && !hasBMCs(hosts.have) {
		config.set(yamledit.Text("Disabled"), "platform", "baremetal", "provisioningNetwork")
	}
}

func label(host *node) string {
	return cmp.Or(textOf(host.Get("hostname")), fmt.Sprint("the host ", macsOf(host)))
}

func changedHosts(k *kept) (lines []string) {
	old := map[diag.Pos]*node{}
	for _, h := range items(k.have.Get("hosts")) {
		old[h.Pos] = h
	}
	for _, h := range items(k.want.Get("hosts")) {
		if was := old[h.Pos]; was == nil {
			lines = append(lines, label(h)+" is added")
		} else if !yamledit.Equal(was, h) {
			lines = append(lines, label(h)+" changes")
		}
		delete(old, h.Pos)
	}
	for _, h := range items(k.have.Get("hosts")) {
		if old[h.Pos] != nil {
			lines = append(lines, label(h)+" is removed")
		}
	}
	return lines
}

// secretValue also finds a password in a comment, which the loader does not know of.
var secretValue = regexp.MustCompile(`(?im)(password["']?[ \t]*:)[ \t]*\S.*$`)

// Diff shows the changes. The lines of install-config.yaml come without their neighbours, which may be secrets.
func (u *Update) Diff() (diff string) {
	for _, f := range u.Files {
		context := 2
		if bytes.HasPrefix(bytes.ToLower([]byte(f.Name)), []byte("install-config")) {
			context = 0
		}
		diff += secretValue.ReplaceAllString(yamledit.Diff(f.Name, u.before[f.Name], f.Content, context), "$1 (not shown)")
	}
	return diff
}

// Write makes all the changes or none, and none if a file has changed since it was read.
func (u *Update) Write(ctx context.Context) (results []output.Result, err error) {
	folder, err := output.Open(ctx, filepath.Clean(u.dir))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var changes []output.Change
	for _, f := range u.Files {
		path := filepath.Join(u.dir, f.Name)
		if now, _ := manifest.ReadFile(path); !bytes.Equal(now, u.before[f.Name]) {
			return nil, fmt.Errorf("%s was changed meanwhile, so nothing was written: run this again", path)
		}
		changes, results = append(changes, output.Change{Action: output.Replace, Name: f.Name, Content: f.Content}), append(results, output.Result{Path: path, Written: true})
	}
	return results, folder.Commit(ctx, append(changes, output.Change{Action: output.Replace, Name: u.record.Name, Content: u.record.Content})...)
}

// News returns the findings that were not there before.
func News(before, after diag.List) diag.List {
	known := map[[2]string]bool{}
	for _, f := range before {
		known[[2]string{f.Code, f.Message}] = true
	}
	return slices.DeleteFunc(slices.Clone(after), func(f diag.Diagnostic) bool { return known[[2]string{f.Code, f.Message}] })
}
