// Package keyfile edits NetworkManager profiles line by line, so that whatever is not edited stays as it was.
// Values are as they stand in the file, escapes included.
package keyfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// InitrdPrefix starts the name of each profile that is only for the initramfs.
const InitrdPrefix = "agentgen-initrd-"

// MaxDeviceName is the kernel's limit, in bytes.
const MaxDeviceName = 15

// BondModes are the kernel's, in the order of their numbers.
var BondModes = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}

// File is one profile.
type File struct {
	Name  string
	lines []line
}

// line has a key when it is a setting. Otherwise value is the whole line.
type line struct{ section, key, value string }

// Parse reads a profile.
func Parse(name, content string) *File {
	f := &File{Name: name}
	section := ""
	for text := range strings.Lines(content) {
		text = strings.TrimSuffix(text, "\n")
		trimmed := strings.TrimSpace(text)
		key, value, isSetting := strings.Cut(text, "=")
		switch {
		case strings.HasPrefix(trimmed, "["):
			section = strings.Trim(trimmed, "[]")
		case isSetting && !strings.HasPrefix(trimmed, "#"):
			f.lines = append(f.lines, line{section, strings.TrimSpace(key), strings.TrimLeft(value, " \t")})
			continue
		}
		f.lines = append(f.lines, line{section: section, value: text})
	}
	return f
}

func (f *File) String() string {
	var b strings.Builder
	for _, l := range f.lines {
		if l.key != "" {
			b.WriteString(l.key + "=")
		}
		b.WriteString(l.value + "\n")
	}
	return b.String()
}

func (f *File) index(section, key string) int {
	return slices.IndexFunc(f.lines, func(l line) bool { return l.section == section && l.key == key })
}

// Get returns a setting, or "".
func (f *File) Get(section, key string) string {
	if i := f.index(section, key); i >= 0 {
		return f.lines[i].value
	}
	return ""
}

// Set changes a setting, or adds it at the top of its section, which it adds too if needed.
func (f *File) Set(section, key, value string) {
	if i := f.index(section, key); i >= 0 {
		f.lines[i].value = value
		return
	}
	if f.index(section, "") < 0 {
		f.lines = append(f.lines, line{section: section, value: "[" + section + "]"})
	}
	f.lines = slices.Insert(f.lines, f.index(section, "")+1, line{section, key, value})
}

// SetDefault adds a setting unless it is there already.
func (f *File) SetDefault(section, key, value string) {
	if f.Get(section, key) == "" {
		f.Set(section, key, value)
	}
}

// Delete removes a setting.
func (f *File) Delete(section, key string) {
	if i := f.index(section, key); i >= 0 {
		f.lines = slices.Delete(f.lines, i, i+1)
	}
}

// Keys returns the names of a section's settings.
func (f *File) Keys(section string) (keys []string) {
	for _, l := range f.lines {
		if l.section == section && l.key != "" {
			keys = append(keys, l.key)
		}
	}
	return keys
}

// Numbered returns the keys that are stem and a number, such as route0, in the order of the numbers.
func (f *File) Numbered(section, stem string) []string {
	keys := slices.DeleteFunc(f.Keys(section), func(key string) bool { return key == stem || strings.TrimRight(key, "0123456789") != stem })
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return keys
}

// Unused returns the first such key that is free.
func (f *File) Unused(section, stem string) string {
	for n := 0; ; n++ {
		if key := stem + strconv.Itoa(n); f.index(section, key) < 0 {
			return key
		}
	}
}

// Drop removes a section.
func (f *File) Drop(section string) {
	f.lines = slices.DeleteFunc(f.lines, func(l line) bool { return l.section == section })
}

// Take replaces a section with that of another profile.
func (f *File) Take(from *File, section string) {
	f.Drop(section)
	f.lines = append(f.lines, slices.DeleteFunc(slices.Clone(from.lines), func(l line) bool { return l.section != section })...)
}

// GoesBy reports whether a parent or controller setting with this value means the profile.
func (f *File) GoesBy(name string) bool {
	return name != "" && (f.Device() == name || f.Get("connection", "uuid") == name)
}

// Device is the interface that the profile is for. It is empty when the profile matches by MAC.
func (f *File) Device() string { return f.Get("connection", "interface-name") }

// Kind is the profile's type.
func (f *File) Kind() string { return f.Get("connection", "type") }

// Controller is the bond, bridge or the like that the profile is a port of.
func (f *File) Controller() string {
	return cmp.Or(f.Get("connection", "master"), f.Get("connection", "controller"))
}

// Parent is the device that a VLAN or the like sits on.
func (f *File) Parent() string { return f.Get(f.Kind(), "parent") }

// ForNIC reports whether the profile configures hardware.
func (f *File) ForNIC() bool {
	return slices.Contains([]string{"802-3-ethernet", "ethernet", "infiniband"}, f.Kind()) && f.Parent() == ""
}

// MakesDevice reports whether the profile creates a kernel device. An OVS port only borrows the name of its member.
func (f *File) MakesDevice() bool { return !f.ForNIC() && f.Kind() != "ovs-port" && f.Device() != "" }

// deviceKeys are the settings whose whole value names a device, beside "parent" in any section.
var deviceKeys = map[string][]string{
	"connection": {"interface-name", "master", "controller"},
	"bond":       {"primary", "active_slave"},
	"hsr":        {"port1", "port2"},
	"veth":       {"peer"},
	"ovs-patch":  {"peer"},
}

// Rename replaces each mention of a device in one pass, so two names may trade places.
func (f *File) Rename(names map[string]string) {
	for i := range f.lines {
		l := &f.lines[i]
		switch {
		case l.key == "parent" || slices.Contains(deviceKeys[l.section], l.key):
			l.value = cmp.Or(names[l.value], l.value)
		case strings.HasPrefix(l.key, "routing-rule"):
			words := strings.Split(l.value, " ")
			for w := len(words) - 1; w > 0; w-- {
				if words[w-1] == "iif" || words[w-1] == "oif" {
					words[w] = cmp.Or(names[words[w]], words[w])
				}
			}
			l.value = strings.Join(words, " ")
		}
	}
}
