package sheet

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/input/manifest"
)

const (
	// headerSearch is how many rows, titles among them, may come before the headings.
	headerSearch = 50
	// sampled is how many rows below them are looked at, where a heading alone does not tell.
	sampled = 20
)

var (
	anyMAC = regexp.MustCompile(`(?i)(?:[0-9a-f]{2}[: -]){5}[0-9a-f]{2}|\b(?:[0-9a-f]{4}[.-]?){2}[0-9a-f]{4}\b`)
	// slashedPort is a switch's port such as Eth1/1 or xe-0/0/1.
	slashedPort = regexp.MustCompile(`^[A-Za-z]{0,24}[- ]?\d+(?:[/:]\d+)+$`)
	version     = regexp.MustCompile(`^\d\.\d+\.\d+`)
)

// Column is one column of the sheet, and how it is read.
type Column struct {
	heading
	// Number counts from 1.
	Number int
	title  cell
	// forced is set when the user has said what the column holds.
	forced bool
	// why says why a column that has a field is not used.
	why string
}

// header is the headings of a table, and the rows below them.
type header struct {
	*table
	columns []*Column
	// first and last are the indexes of the rows that hold the headings.
	first, last int
}

func (h *header) body() [][]cell { return h.rows[h.last+1:] }

// of returns the columns of one field, in any network.
func (h *header) of(f field) []*Column {
	return slices.DeleteFunc(slices.Clone(h.columns), func(c *Column) bool { return c.field != f })
}

// score is zero for a row that cannot be the headings.
func (h *header) score() (known int) {
	if h == nil {
		return 0
	}
	for _, c := range h.columns {
		if c.field != "" && c.field != colNote {
			known++
		}
	}
	switch {
	case known < 2:
		return 0
	case h.hasMACs():
		return known + maxColumns
	}
	return known
}

func (h *header) hasMACs() bool { return len(h.of(colMAC)) > 0 }

// findHeader returns the row or the two rows that have the most known headings, or nil. given is by lettersAndDigits of a heading.
func findHeader(t *table, given map[string]heading) (best *header) {
	for i, row := range t.rows[:min(len(t.rows), headerSearch)] {
		if holdsValues(row) && best.score() > maxColumns {
			break
		} else if holdsValues(row) {
			continue
		}
		one := newHeader(t, i, i, row, given)
		if one.score() > best.score() {
			best = one
		}
		if i+1 < len(t.rows) && !holdsValues(t.rows[i+1]) && (one.score() > maxColumns || groups(row, t.rows[i+1])) {
			if two := newHeader(t, i, i+1, stack(row, t.rows[i+1]), given); two.score() > best.score() {
				// The lower row alone may seem to say more, by taking the BMC's columns for the host's.
				if best = two; two.score() > maxColumns {
					return best
				}
			}
		}
	}
	return best
}

func holdsValues(row []cell) bool {
	return len(row) > maxColumns || slices.ContainsFunc(row, func(c cell) bool { return isMAC(c.text) || isIP(c.text) })
}

func firstItem(text string) string {
	if end := strings.IndexAny(text, " \n,;/|"); end >= 0 {
		return text[:end]
	}
	return text
}

func isMAC(text string) bool {
	_, ok := manifest.ParseMAC(firstItem(text))
	return ok
}

func isIP(text string) bool {
	_, err := netip.ParseAddr(firstItem(text))
	return err == nil
}

// groups reports whether upper holds headings over those of lower, and is no title.
func groups(upper, lower []cell) bool {
	if filled(upper) == 1 && slices.IndexFunc(upper, cell.filled) <= slices.IndexFunc(lower, cell.filled) {
		return false
	}
	seen := map[string]bool{}
	for i := range max(len(upper), len(lower)) {
		above, below := at(upper, i), at(lower, i)
		h := parseHeading(above.text)
		namesGroup := slices.Contains(sideNetworks, h.network) || (h.network == "" || h.network == management) && (h.has("bmc") || h.has("mgmt") || h.has("nic"))
		if namesGroup || below.fromAbove || below.text == "" && h.field != "" && h.field != colNote || below.text != "" && seen[below.text] {
			return true
		}
		seen[below.text] = true
	}
	return false
}

// stack joins two rows of headings. An upper one reaches as far as it is merged, or else up to the next.
func stack(upper, lower []cell) []cell {
	joined := make([]cell, max(len(upper), len(lower)))
	group, end := "", 0
	merged := slices.ContainsFunc(upper, func(c cell) bool { return c.width > 1 })
	for i := range joined {
		above, below := at(upper, i), at(lower, i)
		if above.text != "" {
			if group, end = above.text, len(joined); merged {
				end = i + max(1, above.width)
			}
		}
		if below.text == "" || below.fromAbove {
			joined[i], end = above, 0
			continue
		}
		joined[i] = below
		// A heading such as "Server details" adds nothing to "Hostname".
		both, alone := parseHeading(group+" "+below.text), parseHeading(below.text)
		adds := both.field != "" && both.field != colNote || alone.field == "" || (both.has("bmc") || both.has("switch")) && alone.field != colDisk && alone.field != colRole
		if i < end && adds {
			joined[i].text = group + " " + below.text
		}
	}
	return joined
}

func newHeader(t *table, first, last int, titles []cell, given map[string]heading) *header {
	h := &header{table: t, first: first, last: last}
	for i, title := range titles {
		c := &Column{Number: i + 1, title: title}
		if c.heading, c.forced = given[lettersAndDigits(title.text)]; !c.forced {
			c.heading = parseHeading(title.text)
			h.checkAgainstCells(c)
		}
		h.columns = append(h.columns, c)
	}
	return h
}

// sample counts the first cells of a column that are filled, and those of them that fit.
func (h *header) sample(c *Column, fits func(string) bool) (fitting, all int) {
	for _, row := range h.body()[:min(len(h.body()), sampled)] {
		if text := at(row, c.Number-1).text; !isBlank(text) {
			if all++; fits(text) {
				fitting++
			}
		}
	}
	return fitting, all
}

// holds reports whether most cells of a column fit.
func (h *header) holds(c *Column, fits func(string) bool) bool {
	fitting, all := h.sample(c, fits)
	return 2*fitting > all
}

// fitsVague says what a cell under a vague heading looks like.
var fitsVague = map[field]func(string) bool{
	colRole:    func(text string) bool { return roleOf(text) != "" },
	colPrefix:  func(text string) bool { return isIP(text) || wholeNumber(strings.TrimPrefix(text, "/")) > 0 },
	colLink:    func(text string) bool { return linkStates[lettersAndDigits(text)] != "" },
	colPort:    func(text string) bool { return slashedPort.MatchString(strings.Trim(strings.Fields(text)[0], ",;")) },
	colRelease: version.MatchString,
}

// checkAgainstCells settles a heading that leaves the field open, as "NIC 1", "Storage" and "Type" do.
func (h *header) checkAgainstCells(c *Column) {
	onlyNetwork := c.field == "" && c.title.text != "" && (len(c.terms) == 0 && slices.Contains(sideNetworks, c.network) ||
		c.network == "" && len(c.terms) == 1 && (c.has("mgmt") || c.has("boot") || c.has("main")))
	switch {
	case c.title.struck:
		c.field, c.why = colNote, "its heading is struck out"
	case (onlyNetwork || c.field == colNIC || c.field == colPort || c.field == colAddress) && h.holds(c, isMAC) && !c.has("ip") && !c.has("switch"):
		c.heading = parseHeading(c.title.text + " MAC")
	case (onlyNetwork || c.field == colNIC) && h.holds(c, isIP):
		c.heading = parseHeading(c.title.text + " IP")
	case c.field == colAddress && c.has("prefix") && h.holds(c, func(text string) bool { return !isIP(text) || isNetmask(text) || isSubnet(text) }):
		// "IPv6 prefix" and "IP subnet" hold no address, unlike "IP/prefix".
		c.field = colPrefix
	case c.field == colHostname && h.holds(c, isIP):
		c.heading = parseHeading("IP")
	case c.field == colSerial && h.holds(c, func(text string) bool { return len(text) < 4 && isDigits(text) }):
		c.field, c.why = colNote, "it numbers the rows"
	case c.field == colSwitch && h.holds(c, slashedPort.MatchString):
		c.field = colPort
	case c.field == colBMC && h.holds(c, isMAC):
		c.field = colNote
	case c.vagueness == vague:
		if fitting, all := h.sample(c, fitsVague[c.field]); fitting == 0 && all > 0 {
			c.field = ""
		}
	case c.field == colDisk && c.vagueness > 0 && h.holds(c, diskSize.MatchString):
		c.field, c.why = colNote, "it gives sizes, and names no disk"
	}
}

func isSubnet(text string) bool {
	p, err := netip.ParsePrefix(text)
	return err == nil && p == p.Masked() && !p.IsSingleIP()
}

// Heading is the text above the column.
func (c *Column) Heading() string { return strings.Join(strings.Fields(c.title.text), " ") }

// Meaning says how the column is read, in the words that --column takes.
func (c *Column) Meaning() string {
	switch {
	case c.why != "":
		return "not read: " + c.why
	case c.field == "" || c.field == colNote:
		return "not read"
	}
	return strings.TrimSpace(c.network + " " + string(c.field))
}

func (c *Column) isRead() bool { return c.field != "" && c.field != colNote }

// drop leaves a column unread, and says why.
func (c *Column) drop(why string) { c.field, c.why = colNote, cmp.Or(c.why, why) }
