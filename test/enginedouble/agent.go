package enginedouble

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
)

// Agent speaks the protocol of the engine's agent and of the installer that it starts, to the double or to a real
// engine. It touches nothing on the machine that it runs on.
type Agent struct {
	URL, InfraEnvID, Image, Token string
	HostID                        string
	Inventory                     api.Inventory
	// Poll replaces the minute that the engine asks for between calls.
	Poll time.Duration
	Hooks
}

// Hooks let a test watch and steer an agent. Each may be nil.
type Hooks struct {
	// Silent makes the agent skip a poll, Probing keeps it from finishing its inventory, and PullFails fails a preparation.
	Silent, Probing, PullFails func() bool
	// Download fetches the Ignition config of a running cluster.
	Download func(ConfigRequest) error
	// Ordered is told of each install order.
	Ordered func(InstallOrder)
	// Stage is called before a stage is reported, and may block. An error fails the install.
	Stage func(ctx context.Context, stage string) error
}

// Run returns when ctx ends. Like the real agent it hangs, rather than exits, once the engine has turned it away.
func (a *Agent) Run(ctx context.Context) {
	defer func() { <-ctx.Done() }()
	turnedAway := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusConflict}
	for {
		status := a.call(ctx, http.MethodPost, "", object{"host_id": a.HostID, "discovery_agent_version": a.Image}, nil)
		if status == http.StatusCreated {
			break
		}
		if slices.Contains(turnedAway, status) || !a.pause(ctx) {
			return
		}
	}
	for a.pause(ctx) {
		if a.Silent != nil && a.Silent() {
			continue
		}
		var steps struct{ Instructions []instruction }
		path := fmt.Sprintf("/%s/instructions?timestamp=%d", a.HostID, time.Now().Unix())
		if a.call(ctx, http.MethodGet, path, nil, &steps) == http.StatusNotFound {
			return
		}
		for _, step := range steps.Instructions {
			a.perform(ctx, step)
		}
	}
}

func (a *Agent) pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(a.Poll):
		return true
	}
}

var direct = &http.Client{Transport: &http.Transport{}}

// call returns the status, or 0 when there was no answer.
func (a *Agent) call(ctx context.Context, method, path string, body, into any) int {
	var text []byte
	if body != nil {
		text = []byte(asJSON(body))
	}
	url := strings.TrimSuffix(a.URL, "/") + api.V2Path + "/infra-envs/" + a.InfraEnvID + "/hosts" + path
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(text))
	if err != nil {
		return 0
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Secret-Key", a.Token)
	resp, err := direct.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	if into != nil {
		_ = json.NewDecoder(resp.Body).Decode(into)
	}
	return resp.StatusCode
}

func (a *Agent) perform(ctx context.Context, step instruction) {
	arg := json.RawMessage("null")
	if len(step.Args) > 0 {
		arg = json.RawMessage(step.Args[0])
	}
	reply := object{"step_id": step.ID, "step_type": step.Type}
	if step.Type == "install" {
		a.call(ctx, http.MethodPost, "/"+a.HostID+"/instructions", reply, nil)
		a.install(ctx, as[InstallOrder](arg))
	} else if output := a.output(step.Type, arg); output != nil {
		reply["output"] = asJSON(output)
		a.call(ctx, http.MethodPost, "/"+a.HostID+"/instructions", reply, nil)
	}
}

func each[T any](items []T, convert func(T) object) []object {
	out := []object{}
	for _, item := range items {
		out = append(out, convert(item))
	}
	return out
}

// output is what a healthy host on a healthy network answers.
func (a *Agent) output(kind string, arg json.RawMessage) any {
	switch kind {
	case "inventory":
		if a.Probing != nil && a.Probing() {
			return nil
		}
		inventory := as[object](a.Inventory)
		// The real agent gives the MAC that a NIC uses, and knows its permanent one only when it is a bond's port.
		inventory["interfaces"] = each(a.Inventory.Interfaces, func(nic api.Interface) object {
			nic.MACAddress, nic.ClonedMAC = cmp.Or(nic.ClonedMAC, nic.MACAddress), ""
			return as[object](nic)
		})
		inventory["disks"] = each(as[[]object](a.Inventory.Disks), func(disk object) object {
			disk["has_uuid"] = true // vSphere needs it.
			return disk
		})
		return inventory
	case "connectivity-check":
		return object{"remote_hosts": each(as[[]peer](arg), a.reach)}
	case "api-vip-connectivity-check":
		from := as[ConfigRequest](arg)
		if a.Download != nil {
			if err := a.Download(from); err != nil {
				return configReply{URL: from.URL, Error: err.Error()}
			}
		}
		return object{"is_success": true, "url": from.URL, "ignition": `{"ignition":{"version":"3.2.0"}}`}
	case "verify-vips":
		return each(as[[]object](arg), func(vip object) object {
			return object{"vip": vip["vip"], "vip_type": vip["vip_type"], "verification": "succeeded"}
		})
	case "free-network-addresses":
		return each(as[[]netip.Prefix](arg), freeAddresses)
	case "ntp-synchronizer":
		return object{"ntp_sources": []object{{"source_name": "192.0.2.1", "source_state": "synced"}}}
	case "domain-resolution":
		return object{"resolutions": each(as[struct{ Domains []object }](arg).Domains, resolve)}
	case "tang-connectivity-check":
		return object{"is_success": true}
	case "installation-disk-speed-check":
		return object{"io_sync_duration": 2, "path": as[object](arg)["path"]}
	case "container-image-availability":
		result := "success"
		if a.PullFails != nil && a.PullFails() {
			result = "failure"
		}
		return object{"images": each(as[struct{ Images []string }](arg).Images, func(name string) object {
			return object{"name": name, "result": result, "download_rate": 100, "size_bytes": 4e8, "time": 4}
		})}
	}
	return nil
}

type peer struct {
	ID   string `json:"host_id"`
	NICs []struct {
		MAC       string   `json:"mac"`
		Addresses []string `json:"ip_addresses"`
	} `json:"nics"`
}

func (a *Agent) reach(p peer) object {
	l2, l3 := []object{}, []object{}
	for _, nic := range p.NICs {
		for _, address := range nic.Addresses {
			own := a.Inventory.Interfaces[0].Name
			l2 = append(l2, object{"outgoing_nic": own, "remote_ip_address": address, "remote_mac": nic.MAC, "successful": true})
			l3 = append(l3, object{"outgoing_nic": own, "remote_ip_address": address, "average_rtt_ms": 1, "successful": true})
		}
	}
	return object{"host_id": p.ID, "l2_connectivity": l2, "l3_connectivity": l3}
}

func freeAddresses(network netip.Prefix) object {
	var free []netip.Addr
	for addr := network.Addr().Next(); network.Contains(addr) && len(free) < 254; addr = addr.Next() {
		free = append(free, addr)
	}
	return object{"network": network, "free_addresses": free}
}

// resolve knows every name but the one by which the engine looks for a wildcard.
func resolve(domain object) object {
	addresses := []string{"192.0.2.10"}
	if strings.HasPrefix(as[string](domain["domain_name"]), "validateNoWildcardDNS") {
		addresses = []string{}
	}
	return object{"domain_name": domain["domain_name"], "ipv4_addresses": addresses, "ipv6_addresses": []string{}}
}

// install reports stages as far as the reboot, after which a real host has no agent.
func (a *Agent) install(ctx context.Context, order InstallOrder) {
	if a.Ordered != nil {
		a.Ordered(order)
	}
	for _, stage := range Stages(order.Role, order.Masters == 1 || order.Availability == "None") {
		progress := object{"current_stage": stage}
		if a.Stage != nil {
			if err := a.Stage(ctx, stage); err != nil {
				progress = object{"current_stage": "Failed", "progress_info": err.Error()}
			}
		}
		for a.call(ctx, http.MethodPut, "/"+a.HostID+"/progress", progress, nil) == 0 && a.pause(ctx) {
		}
		if progress["current_stage"] != stage || stage == "Rebooting" || !a.pause(ctx) {
			return
		}
	}
}
