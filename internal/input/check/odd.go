package check

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Peer is a host among those that it should resemble. Site tells clusters apart, and is empty when there is only one.
type Peer struct {
	Site string
	*cluster.Host
}

func (p Peer) label() string {
	if p.Site == "" {
		return p.Label()
	}
	return p.Site + "/" + p.Label()
}

// OddOnesOut warns of the few hosts that differ from the others on their subnet or of their role, and of values that
// count up from host to host. Sites may reuse a subnet, so only roles are compared across them. It is linear in the hosts.
func OddOnesOut(peers []Peer) diag.List {
	c := comparison{reported: map[oddity]bool{}}
	var static, main []*uplink
	for i := range peers {
		links, first := uplinksOf(&peers[i])
		for _, link := range links {
			if link.address.IsValid() {
				static = append(static, link)
			}
		}
		if first != nil {
			main = append(main, first)
		}
	}
	for _, group := range groupBy(static, subnetsOf(static)) {
		c.compare("on "+group.key.String(), group.links, func(*uplink, trait) bool { return true })
	}
	for _, group := range groupBy(main, func(link *uplink) plan.Role { return link.Role.V }) {
		c.compare("among the "+cmp.Or(string(group.key), "host")+"s", group.links, sameAcrossSubnets)
	}
	return c.List
}

// OddHosts is OddOnesOut for one cluster. It leaves alone the values that the earlier findings speak of, and the hosts
// whose network has an error, since that may be all that makes them differ.
func OddHosts(c *cluster.Cluster, earlier diag.List) diag.List {
	var peers []Peer
	for i := range c.Hosts {
		peers = append(peers, Peer{Host: &c.Hosts[i]})
	}
	return oddAmong(peers, earlier)
}

func oddAmong(peers []Peer, earlier diag.List) diag.List {
	spokenOf, refused := map[diag.Pos]bool{}, map[diag.Pos]bool{}
	for _, d := range earlier {
		if spokenOf[d.Pos] = true; d.Severity == diag.Error {
			refused[d.Pos] = true
		}
	}
	peers = slices.DeleteFunc(peers, func(p Peer) bool { return len(refused) > 0 && standsAtAny(p.NetworkDoc, refused) })
	return slices.DeleteFunc(OddOnesOut(peers), func(d diag.Diagnostic) bool { return spokenOf[d.Pos] })
}

func standsAtAny(n *yamltree.Node, places map[diag.Pos]bool) bool {
	return n != nil && (places[n.Pos] || slices.ContainsFunc(n.Items, func(item *yamltree.Node) bool { return standsAtAny(item, places) }) ||
		slices.ContainsFunc(n.Pairs, func(p yamltree.Pair) bool { return standsAtAny(p.Value, places) }))
}

// sameAcrossSubnets reports whether a host should share a trait with those of its role, wherever they are.
func sameAcrossSubnets(link *uplink, t trait) bool {
	switch t {
	case vlanTrait:
		// Under DHCP nothing shows that the subnets differ. Sites that are built alike use one VLAN and one size of subnet.
		return !link.address.IsValid() || link.Site != ""
	case prefixTrait:
		return link.Site != ""
	case nameServersTrait:
		return !link.localDNS
	}
	return t == mtuTrait || t == bondTrait
}

type subnet struct {
	site string
	netip.Prefix
}

// subnetsOf gives each address the most common subnet that holds it, so that a wrong prefix length stays with its peers.
func subnetsOf(links []*uplink) func(*uplink) subnet {
	count, seen := map[subnet]int{}, map[int]bool{}
	for _, link := range links {
		count[subnet{link.Site, link.address.Masked()}]++
		seen[link.address.Bits()] = true
	}
	lengths := slices.Sorted(maps.Keys(seen))
	return func(link *uplink) (best subnet) {
		for _, bits := range lengths {
			if s := (subnet{link.Site, netip.PrefixFrom(link.address.Addr(), bits).Masked()}); count[s] > count[best] {
				best = s
			}
		}
		return best
	}
}

type group[K comparable] struct {
	key   K
	links []*uplink
}

// groupBy keeps the order of the files, and of each host the first link in a group.
func groupBy[K comparable](links []*uplink, key func(*uplink) K) (groups []group[K]) {
	index := map[K]int{}
	for _, link := range links {
		k := key(link)
		i, known := index[k]
		if !known {
			i, index[k], groups = len(groups), len(groups), append(groups, group[K]{key: k})
		}
		if g := &groups[i]; !known || g.links[len(g.links)-1].Peer != link.Peer {
			g.links = append(g.links, link)
		}
	}
	return groups
}

// oddity is one value of one host.
type oddity struct {
	*Peer
	trait trait
	at    diag.Pos
}

type comparison struct {
	diag.List
	// reported holds the values that have their warning, since a host is in several groups.
	reported map[oddity]bool
}

func (c *comparison) compare(where string, links []*uplink, applies func(*uplink, trait) bool) {
	const fewest = 3
	if len(links) < fewest {
		return
	}
	voters := make([]*uplink, 0, len(links))
	for t := range traitCount {
		silent := func(link *uplink) bool {
			return link.traits[t].value == "" || !applies(link, t) || c.reported[oddity{link.Peer, t, link.traits[t].at}]
		}
		voters = slices.DeleteFunc(append(voters[:0], links...), silent)
		if slices.ContainsFunc(voters, func(link *uplink) bool { return link.traits[t].value != voters[0].traits[t].value }) {
			// Sites are often numbered so on purpose.
			if oneSite := voters[0].Site == voters[len(voters)-1].Site; oneSite || t != vlanTrait && t != prefixTrait {
				c.countingUp(where, t, voters)
			}
			c.minorities(where, t, slices.DeleteFunc(voters, silent))
		}
	}
}

// warnf reports the links at the first of them, beside one that is probably right.
func (c *comparison) warnf(code string, t trait, odd []*uplink, usual *uplink, format string, args ...any) *diag.Diagnostic {
	for _, link := range odd {
		c.reported[oddity{link.Peer, t, link.traits[t].at}] = true
	}
	first := odd[0].traits[t]
	return c.Warnf(first.at, code, format, args...).WithValue(first.value).
		Also(usual.traits[t].at, "%s uses %s", usual.label(), t.phrase(usual.traits[t].value))
}

// countingUp reports each run of three or more hosts, in the order of the file, whose values go up by one.
func (c *comparison) countingUp(where string, t trait, links []*uplink) {
	for start, end := 0, 1; start < len(links); start, end = end, end+1 {
		for end < len(links) && t.follows(links[end-1].traits[t].value, links[end].traits[t].value) {
			end++
		}
		if run := links[start:end]; len(run) >= 3 {
			var values []string
			for _, link := range run {
				values = append(values, link.traits[t].value+" on "+link.label())
			}
			c.warnf(codes.CountsUp, t, run[1:], run[0], "%s, the %s counts up as a dragged cell does: %s", where, traitNames[t], prose.Some(values)).
				Fix("give each of these hosts %s, if that is the right one", t.phrase(run[0].traits[t].value))
		}
	}
}

// minorities reports each value that has at most half as many hosts as the one that most hosts have.
func (c *comparison) minorities(where string, t trait, links []*uplink) {
	groups := groupBy(links, func(link *uplink) string { return link.traits[t].value })
	if len(groups) < 2 {
		return
	}
	usual := slices.MaxFunc(groups, func(a, b group[string]) int { return cmp.Compare(len(a.links), len(b.links)) })
	if 2*len(usual.links) <= len(links) {
		return
	}
	inRole := countRoles(links)
	for _, odd := range groups {
		// A role is often virtual or of another make, and cabled in its own way. One host with another mode proves no such thing.
		oneLacks := odd.key == lacking || usual.key == lacking
		cabledSo := (oneLacks || t == bondTrait && len(odd.links) > 1) && wholeRoles(odd.links, inRole)
		if 2*len(odd.links) > len(usual.links) || cabledSo {
			continue
		}
		var names []string
		for _, link := range odd.links {
			names = append(names, link.label())
		}
		verb, value := "use", odd.key
		if len(names) == 1 {
			verb = "uses"
		}
		if oneLacks {
			value = t.phrase(value)
		}
		c.warnf(codes.OddOneOut, t, odd.links, usual.links[0], "%s, %s hosts use %s, and %s %s %s",
			where, inWords(len(usual.links)), t.phrase(usual.key), prose.Some(names), verb, value).
			Fix("use %s here too, unless the difference is meant", t.phrase(usual.key))
	}
}

func countRoles(links []*uplink) map[plan.Role]int {
	count := map[plan.Role]int{}
	for _, link := range links {
		count[link.Role.V]++
	}
	return count
}

// wholeRoles reports whether the links are all those of their roles.
func wholeRoles(links []*uplink, inRole map[plan.Role]int) bool {
	for role, count := range countRoles(links) {
		if count != inRole[role] {
			return false
		}
	}
	return true
}

func inWords(n int) string {
	if words := strings.Fields("no one two three four five six seven eight nine"); n < len(words) {
		return words[n]
	}
	return strconv.Itoa(n)
}
