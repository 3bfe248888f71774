package inspect

import (
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// Network is what people ask about a host's profiles. A bond or an MTU is given with its interface's name.
type Network struct {
	Gateways    []string `json:"gateways,omitempty"`
	NameServers []string `json:"nameServers,omitempty"`
	VLANs       []string `json:"vlans,omitempty"`
	Bonds       []string `json:"bonds,omitempty"`
	MTUs        []string `json:"mtus,omitempty"`
}

var (
	gatewayLine = regexp.MustCompile(`(?m)^(?:gateway=|route\d+=(?:0\.0\.0\.0|::)/0,)([0-9a-f.:]*[1-9a-f][0-9a-f.:]*)`)
	// summed matches the settings that Network and a host's addresses stand for, and the names that follow from them.
	summed = regexp.MustCompile(`(?m)` + gatewayLine.String() + `|^(?:address\d+|dns|mtu|id|uuid|interface-name|mode)=.*\n`)
)

// NetworkOf sums up a host's profiles. rest is all in them that the summary leaves out, secrets included.
func NetworkOf(h plan.Host) (n Network, rest plan.Secret) {
	add := func(list *[]string, prefix, value string) {
		if value != "" && !slices.Contains(*list, prefix+value) {
			*list = append(*list, prefix+value)
		}
	}
	var others []string
	for _, k := range h.Keyfiles {
		f := keyfile.Parse(k.Name, string(k.Content))
		for _, m := range gatewayLine.FindAllStringSubmatch(string(k.Content), -1) {
			add(&n.Gateways, "", m[1])
		}
		for server := range strings.SplitSeq(f.Get("ipv4", "dns")+";"+f.Get("ipv6", "dns"), ";") {
			add(&n.NameServers, "", server)
		}
		if id := f.Get("vlan", "id"); id != "" {
			add(&n.VLANs, "", id+" on "+f.Parent())
		}
		add(&n.Bonds, f.Device()+" ", f.Get("bond", "mode"))
		add(&n.MTUs, f.Device()+" ", f.Get("ethernet", "mtu"))
		others = append(others, summed.ReplaceAllStringFunc(string(k.Content), func(line string) string {
			// Other kinds of interface have a mode, an MTU or an ID too.
			if key, _, _ := strings.Cut(line, "="); key == "mode" && f.Kind() != "bond" || key == "mtu" && f.Get("ethernet", "mtu") == "" ||
				key == "id" && f.Kind() == "vxlan" {
				return line
			}
			return ""
		}))
	}
	slices.Sort(others)
	return n, plan.Secret(strings.Join(others, "\n"))
}
