package nmstate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// profile is one NetworkManager connection, by section.
type profile map[string]section

// section holds keys and their values, not yet escaped.
type section map[string]string

// set does nothing for an empty value, which stands for an unset one.
func (s section) set(key, value string) {
	if value != "" {
		s[key] = value
	}
}

// section returns a section, adding it if need be. An empty section is still written.
func (p profile) section(name string) section {
	if p[name] == nil {
		p[name] = section{}
	}
	return p[name]
}

// put sets a key, and adds its section only when there is a value.
func (p profile) put(name, key, value string) {
	if value != "" {
		p.section(name)[key] = value
	}
}

// identify fills in what every [connection] has. The UUID follows from nmstate's type and the name.
func (p profile) identify(id, name, nmstateType, nmType string, autoconnect bool) section {
	c := p.section("connection")
	c["id"] = id
	c["uuid"] = uuid.NewSHA1(uuid.NameSpaceURL, []byte(nmstateType+"://"+name)).String()
	c["type"] = nmType
	c["interface-name"] = name
	c["autoconnect"] = strconv.FormatBool(autoconnect)
	c["autoconnect-slaves"] = "-1"
	return c
}

// keyfile writes [connection] first, then the other sections and all keys in order of name.
func (p profile) keyfile() Keyfile {
	var b strings.Builder
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(name string) bool { return name == "connection" })
	for n, name := range append([]string{"connection"}, others...) {
		if n > 0 {
			b.WriteByte('\n')
		}
		b.WriteString("[" + name + "]\n")
		for _, key := range slices.Sorted(maps.Keys(p[name])) {
			b.WriteString(key + "=" + escape(p[name][key]) + "\n")
		}
	}
	return Keyfile{Name: p["connection"]["id"] + ".nmconnection", Content: b.String()}
}

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// escape writes a value so that GLib's key file reader gives it back unchanged.
func escape(value string) string {
	value = escaper.Replace(value)
	if rest, ok := strings.CutPrefix(value, " "); ok {
		return `\s` + rest
	}
	return value
}
