package cluster

import (
	"encoding/json"
	"reflect"
	"slices"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// planDayOne adds the operators and each role's setup, and leaves to the engine what it does just as well.
func (c *Cluster) planDayOne(p *plan.Cluster) {
	if !c.Settings.Mode.UsesEngine() {
		return
	}
	for _, o := range c.Operators {
		p.Operators = append(p.Operators, o.Operator)
	}
	for _, role := range p.Roles() {
		from := c.Setups[role]
		if s := (plan.Setup{Encryption: from.Encryption.V, Containers: from.Containers.V, KernelArguments: from.KernelArguments.Values()}); !reflect.DeepEqual(s, plan.Setup{}) {
			if p.Setups == nil {
				p.Setups = map[plan.Role]plan.Setup{}
			}
			p.Setups[role] = s
		}
	}
	if p.DiskEncryption == nil {
		p.DiskEncryption = engineEncryption(p)
	}
}

// engineEncryption returns the request that every release's engine takes: one way for all roles, or for only the masters
// or the workers. For anything else it is nil, and MachineConfigs are generated.
func engineEncryption(p *plan.Cluster) *plan.DiskEncryption {
	roles := slices.DeleteFunc(p.Roles(), func(r plan.Role) bool { return !p.Setups[r].Encryption.On() })
	if len(roles) == 0 || p.Arbiters > 0 {
		return nil
	}
	how, request := p.Setups[roles[0]].Encryption, &plan.DiskEncryption{EnableOn: string(roles[0]) + "s", Mode: "tpmv2"}
	if len(roles) > 1 {
		if request.EnableOn = "all"; !reflect.DeepEqual(how, p.Setups[roles[1]].Encryption) {
			return nil
		}
	}
	if !how.TPM {
		servers, _ := json.Marshal(how.Tang) // They are only text.
		request.Mode, request.TangServers = "tang", string(servers)
	}
	return request
}

// EngineNameOf returns the engine's name for an operator, if asking the engine gives just what the files ask for. It
// knows one catalog and no channel, namespace, role or disk, and refuses some platforms and architectures. It is never
// asked for local storage or virtualization, which there come with a claim on every spare disk.
func (c *Cluster) EngineNameOf(o Operator) string {
	release, known := engine.ParseRelease(c.ReleaseVersion())
	usual, _ := Known(o.Package)
	platform := c.Platform.Type.V
	if !known || !release.Has(engine.Operators) || len(c.Settings.Engine.Images) > 0 ||
		c.Architecture() != "x86_64" || platform != PlatformBareMetal && platform != PlatformNone ||
		c.CatalogFor(o.Catalog) != (Catalog{Name: RedHatCatalog, Namespace: Marketplace}) || o.Channel != c.ChannelOf(usual) ||
		o.Namespace != usual.Namespace || o.Approval != "Automatic" || o.AllNamespaces || o.ChosenRoles || len(o.Disks) > 0 {
		return ""
	}
	if slices.ContainsFunc(c.Manifests, func(m Manifest) bool {
		name := TextAt(m.Doc, "metadata", "name")
		return name == o.Namespace || TextAt(m.Doc, "metadata", "namespace") == o.Namespace || slices.Contains(PackagesFor(m.Group()), o.Package)
	}) {
		return ""
	}
	return map[string]string{plan.LVMStorage: "lvm", plan.NMState: "nmstate"}[o.Package]
}

// ChannelOf returns a known operator's usual channel. It is empty if that depends on a version which is not known.
func (c *Cluster) ChannelOf(k KnownOperator) string {
	if k.Channel != "stable-" {
		return k.Channel
	}
	if release, known := engine.ParseRelease(c.ReleaseVersion()); known {
		return k.Channel + release.String()
	}
	return ""
}

// WorkloadRoles lists the roles whose hosts run workloads.
func (c *Cluster) WorkloadRoles() []plan.Role {
	p := plan.Cluster{ControlPlanes: c.ControlPlane.Replicas.V, Workers: c.Workers.Replicas.V, SchedulableMasters: c.SchedulableMasters.V}
	return p.WorkloadRoles()
}
