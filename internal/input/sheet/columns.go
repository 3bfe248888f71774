package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Two names that headings give, and that may or may not mean the main network.
const (
	management = "mgmt"
	booting    = "boot"
)

const maxNetworks = 32

const fieldNames = "hostname, role, MAC, interface, address, prefix, gateway, DNS, VLAN, bond mode, MTU, disk, NTP, serial number, switch, switch port, BMC address or ignore"

var columnFlag = diag.Pos{File: "--column"}

// overrules reads each HEADING=FIELD. The result is by lettersAndDigits of the heading.
func (s *reader) overrules(columns []string) map[string]heading {
	given := map[string]heading{}
	for _, text := range columns {
		cut := strings.LastIndexByte(text, '=')
		name := strings.TrimSpace(text[cut+1:])
		h := parseHeading(name)
		if strings.EqualFold(name, string(colNote)) {
			h.field = colNote
		} else if cut < 1 || h.field == "" || h.field == colNote {
			s.findings.Errorf(columnFlag, codes.InvalidValue, "%q does not name a column and a field", text).
				Fix(`write HEADING=FIELD, where FIELD is %s; for a further network, put its name first, as in "storage VLAN"`, fieldNames)
			continue
		}
		h.vagueness = -1
		given[lettersAndDigits(text[:cut])] = h
	}
	return given
}

// settle decides what the headings mean together.
func (s *reader) settle(given map[string]heading) {
	for _, row := range s.body() {
		// A workbook's column may have cells and no heading.
		for i := len(s.columns); s.separator == 0 && i < len(row); i++ {
			s.columns = append(s.columns, &Column{Number: i + 1, title: row[i].with("")})
		}
	}
	for key, h := range given {
		n, _ := strconv.Atoi(key)
		switch {
		case slices.ContainsFunc(s.columns, func(c *Column) bool { return lettersAndDigits(c.title.text) == key }):
		case n >= 1 && n <= len(s.columns):
			s.columns[n-1].heading, s.columns[n-1].forced, s.columns[n-1].why = h, true, ""
		default:
			s.findings.Errorf(columnFlag, codes.InvalidValue, "the sheet has no column %q", key).Fix("give its heading, or its number")
		}
	}
	s.adoptLogins()
	s.preferPlainHeadings()
	s.splitNetworks()
	if names := s.networks(); len(names) > maxNetworks {
		s.findings.Errorf(s.start, codes.InvalidSheet, "the headings name %d networks, and at most %d are read", len(names), maxNetworks).Fix("remove the columns that the install does not need")
		return
	}
	if !s.chooseMain() {
		return
	}
	s.joinMain()
	s.checkNetworks()
	s.checkColumns()
}

// adoptLogins takes a bare "User" and "Password" for the BMC's if they follow its columns.
func (s *reader) adoptLogins() {
	for i, c := range s.columns {
		if i > 0 && c.field == "" && s.columns[i-1].has("bmc") {
			if h := parseHeading("BMC " + c.title.text); h.field == colBMCUser || h.field == colBMCPassword {
				c.heading = h
			}
		}
	}
}

// preferPlainHeadings settles a sheet that has both "Hostname" and a vaguer heading such as "Server".
func (s *reader) preferPlainHeadings() {
	for _, c := range s.columns {
		for _, other := range s.of(c.field) {
			if c.isRead() && !slices.Contains(repeatable, c.field) && other.network == c.network && other.vagueness < c.vagueness {
				c.drop(fmt.Sprintf("column %d gives the %s", other.Number, c.field))
			}
		}
	}
}

// in returns the columns of some fields in one network.
func (h *header) in(network string, fields ...field) (found []*Column) {
	for _, c := range h.columns {
		if c.network == network && slices.Contains(fields, c.field) {
			found = append(found, c)
		}
	}
	return found
}

// networks lists those that the headings name beside the main one, in their order.
func (h *header) networks() (names []string) {
	for _, c := range h.columns {
		if c.isRead() && c.network != "" && !slices.Contains(names, c.network) {
			names = append(names, c.network)
		}
	}
	return names
}

func (s *reader) rename(network, to string) {
	for _, c := range s.in(network, ofNetwork...) {
		c.network = to
	}
}

func isSide(network string) bool {
	return slices.ContainsFunc(strings.Fields(network), func(word string) bool { return slices.Contains(sideNetworks, word) })
}

// splitNetworks makes two networks of "iSCSI A IP" and "iSCSI B IP", and of "NIC 1 IP" and "NIC 2 IP".
func (s *reader) splitNetworks() {
	for _, network := range append(s.networks(), "") {
		addresses := s.in(network, colAddress)
		several := slices.ContainsFunc(addresses, func(c *Column) bool { return c.id != addresses[0].id && c.id != "" })
		for _, a := range addresses {
			if a.id == "" || a.network != network || !several && network != "" || network == "" && !a.has("nic") {
				continue
			}
			name := strings.TrimSpace(network + " " + a.id)
			if network == "" && a.nic == "" {
				name = "nic " + a.id
			}
			for _, c := range s.in(network, ofNetwork...) {
				if c.id == a.id {
					c.network = name
				}
			}
		}
	}
}

// chooseMain finds the network that the cluster is installed on, and reports whether that is clear.
func (s *reader) chooseMain() bool {
	unnamed, managed := s.in("", colAddress), s.in(management, colAddress)
	for _, c := range managed {
		is6 := func(c *Column) bool { return s.holds(c, func(text string) bool { return strings.Contains(text, ":") }) }
		if i := slices.IndexFunc(unnamed, func(u *Column) bool { return is6(u) == is6(c) }); i >= 0 {
			if len(s.in(management, colVLAN, colMAC)) > 0 && (c.forced || len(s.of(colBMC)) > 0) {
				return true
			}
			s.findings.Errorf(c.title.pos, codes.InvalidSheet, "%s may be the BMC's address or a further network's, since %s gives the host's", c.quoted(), unnamed[i].quoted()).
				Fix(`give %s, or name a network, as in "admin address"`, c.overrule(colBMC))
			return false
		}
	}
	var named, routed []string
	for _, network := range s.networks() {
		if !isSide(network) && len(s.in(network, colAddress)) > 0 {
			if named = append(named, network); len(s.in(network, colGateway)) > 0 {
				routed = append(routed, network)
			}
		}
	}
	hasGateway := len(s.in("", colGateway)) > 0
	switch {
	case len(managed) > 0 && (hasGateway || len(routed) == 0 || slices.Contains(routed, management) || len(unnamed) > 0):
		s.rename(management, "")
	case len(named) == 0 || slices.ContainsFunc(unnamed, func(c *Column) bool { return !c.has("v6") }):
	case len(named) == 1 || s.in(named[0], colAddress)[0].has("nic") && len(routed) == 0:
		s.rename(named[0], "")
	case len(routed) == 1 && !hasGateway:
		s.rename(routed[0], "")
	default:
		first, second := s.in(named[0], colAddress)[0], s.in(named[1], colAddress)[0]
		s.findings.Errorf(first.title.pos, codes.InvalidSheet, "either %s or %s could be the network that the cluster is installed on", first.quoted(), second.quoted()).
			Fix("say which, as in %s", first.overrule(colAddress))
		return false
	}
	return true
}

// joinMain gives the main network the columns that it lacks from names that have no address, as "Data VLAN" beside "IP".
func (s *reader) joinMain() {
	var joining []string
	for _, network := range s.networks() {
		own := s.in(network, ofNetwork...)
		clashes := slices.ContainsFunc(own, func(c *Column) bool { return c.forced || c.field == colAddress || len(s.in("", c.field)) > 0 })
		if !isSide(network) && !clashes && network != booting {
			joining = append(joining, network)
		}
	}
	for _, network := range joining {
		s.rename(network, "")
	}
	for _, network := range []string{booting, "provisioning"} {
		if len(s.in("", colMAC)) == 0 && len(s.in(network, colAddress, colVLAN)) == 0 {
			s.rename(network, "")
		}
	}
}

// checkNetworks reports a further network that has no way to its hosts.
func (s *reader) checkNetworks() {
	for _, network := range s.networks() {
		for _, c := range s.in(network, colGateway) {
			c.drop("only the main network has a default route")
		}
		if len(s.in(network, colVLAN, colMAC)) > 0 {
			continue
		}
		for _, c := range s.in(network, ofNetwork...) {
			if _, used := s.sample(c, isIP); c.field == colAddress && used > 0 && (isSide(network) || c.forced) {
				s.findings.Errorf(c.title.pos, codes.InvalidSheet, "%s is for a further network, and no column gives that a VLAN or a NIC", c.quoted()).
					Fix(`add a column "%[1]s VLAN" or "%[1]s MAC", or give %s`, network, c.overrule(colNote))
				c.drop("its network has no VLAN or NIC")
			} else {
				c.field = ""
			}
		}
	}
}

func (s *reader) checkColumns() {
	var lacking []string
	for _, f := range []field{colHostname, colRole, colMAC, colNIC, colAddress, colPrefix, colGateway, colDNS, colVLAN, colBond, colMTU, colDisk} {
		if len(s.of(f)) == 0 {
			lacking = append(lacking, string(f))
		}
	}
	for _, c := range s.columns {
		meant, same := yamltree.Suggest(c.title.text, lacking), s.in(c.network, c.field)
		switch {
		case c.field == "" && meant != "" && len(c.title.text) <= len(meant)+1 && len(c.title.text) >= len(meant)-1 && len(c.terms) == 0:
			s.findings.Errorf(c.title.pos, codes.InvalidSheet, "the heading %s is not known; did you mean %q?", c.quoted(), meant).
				Fix("rename it, or give %s or %s", c.overrule(field(meant)), c.overrule(colNote))
		case !c.isRead():
		case same[0] != c && !slices.Contains(repeatable, c.field):
			s.findings.Errorf(c.title.pos, codes.InvalidSheet, "the column %s gives the %s a second time", c.quoted(), c.field).
				Also(same[0].title.pos, "the first such column").Fix("rename or remove one of them, or give %s", c.overrule(colNote))
		case c.title.hiddenColumn && !c.forced:
			s.findings.Warnf(c.title.pos, codes.AmbiguousText, "the column %s is hidden, and is read all the same", c.quoted()).
				Fix("if it no longer holds, give %s", c.overrule(colNote))
		}
	}
	if len(s.in("", colMAC)) > 0 || s.findings.HasErrors() {
		return
	}
	if i := slices.IndexFunc(s.columns, func(c *Column) bool { return c.field != colNote && s.holds(c, isMAC) }); i >= 0 {
		c := s.columns[i]
		s.findings.Errorf(c.title.pos, codes.InvalidSheet, "no heading names the MACs of the main network, though %s holds MACs", c.quoted()).
			Fix("if it holds those, give %s", c.overrule(colMAC))
		return
	}
	s.findings.Errorf(s.columns[0].title.pos, codes.InvalidSheet, "the sheet has no column of the hosts' MACs").
		Fix("add one headed MAC: that is how a host knows its row")
}

func (c *Column) quoted() string {
	if c.title.text == "" {
		return fmt.Sprint("column ", c.Number)
	}
	return fmt.Sprintf("%.60q", c.Heading())
}

// overrule is the flag that has the column read as f.
func (c *Column) overrule(f field) string {
	name := c.Heading()
	if name == "" || len(name) > 60 || strings.ContainsAny(name, "\"$`\\!") {
		name = strconv.Itoa(c.Number)
	}
	return fmt.Sprintf(`--column "%s=%s"`, name, f)
}
