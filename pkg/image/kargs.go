package image

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	argLiveISO   = "coreos.liveiso="
	argRootFSURL = "coreos.live.rootfs_url="
	// requiredArgs stand in for the arguments of an ISO that does not tell its own.
	requiredArgs = "ignition.firstboot ignition.platform.id=metal"

	maxKargAreas    = 16
	maxKargAreaSize = 64 << 10
)

// kargAreas are the padded places in the boot loaders' configs that hold the kernel arguments.
type kargAreas struct {
	size     int64
	areas    []kargArea
	original string
	current  string
}

type kargArea struct {
	offset   int64
	end, pad byte
}

// readKargs returns nil for an ISO with no such areas.
func readKargs(v *volume) (*kargAreas, error) {
	k, err := readKargsJSON(v)
	if k == nil && err == nil {
		k, err = readKargsHeader(v.image)
	}
	if k == nil {
		return nil, err
	}
	if len(k.areas) == 0 {
		return nil, nil
	}
	for i, area := range k.areas {
		text, err := area.read(v.image, k.size)
		if err != nil {
			return nil, err
		}
		if i > 0 && text != k.current {
			return nil, fmt.Errorf("%w: its boot loaders have different kernel arguments", ErrDamaged)
		}
		k.current = text
	}
	return k, nil
}

func readKargsJSON(v *volume) (*kargAreas, error) {
	var info struct {
		Default string
		Size    int64
		Files   []struct {
			Path, Pad, End string
			Offset         int64
		}
	}
	if found, err := v.readJSON(pathKargs, &info); !found {
		return nil, err
	}
	k := &kargAreas{size: info.Size, original: info.Default}
	for i, f := range info.Files {
		r, err := v.stat(f.Path)
		if err != nil || i == maxKargAreas || f.Offset < 0 || f.Offset > r.length || info.Size > r.length-f.Offset {
			return nil, fmt.Errorf("%w: /%s does not fit %q", ErrDamaged, pathKargs, f.Path)
		}
		k.areas = append(k.areas, kargArea{r.offset + f.Offset, cmp.Or(f.End, "\n")[0], cmp.Or(f.Pad, "#")[0]})
	}
	return k, nil
}

// readKargsHeader reads the magic, the size, the place of the original text, and up to six areas.
func readKargsHeader(m *Image) (*kargAreas, error) {
	header, err := m.bytesAt(legacyKargsHeader, legacyAreaHeader-legacyKargsHeader)
	if err != nil || string(header[:8]) != "coreKarg" {
		return nil, err
	}
	at := func(field []byte) kargArea { return kargArea{int64(le.Uint64(field)), '\n', '#'} }
	k := &kargAreas{size: int64(le.Uint64(header[8:]))}
	if k.original, err = at(header[16:]).read(m, k.size); err != nil {
		return nil, err
	}
	for field := range slices.Chunk(header[24:], 8) {
		if at(field).offset == 0 {
			break
		}
		k.areas = append(k.areas, at(field))
	}
	return k, nil
}

func (a kargArea) read(m *Image, size int64) (string, error) {
	if size < 1 || size > maxKargAreaSize {
		return "", fmt.Errorf("%w: it claims %d bytes for kernel arguments", ErrDamaged, size)
	}
	data, err := m.bytesAt(a.offset, size)
	text, _, _ := bytes.Cut(data, []byte{a.end})
	return strings.TrimSpace(string(text)), err
}

// text returns the arguments that the ISO boots with.
func (k *kargAreas) text() string {
	if k == nil {
		return requiredArgs
	}
	return k.current
}

// write puts text into every area.
func (k *kargAreas) write(out *Image, text string) error {
	switch {
	case text == k.text():
		return nil
	case k == nil:
		return fmt.Errorf("%w: its kernel arguments cannot be edited; use RHCOS 4.7 or later", ErrUnsupported)
	case int64(len(text)) >= k.size:
		return fmt.Errorf("the kernel arguments take %d bytes and the ISO has room for %d: drop or shorten some", len(text), k.size-1)
	}
	for _, area := range k.areas {
		data := bytes.Repeat([]byte{area.pad}, int(k.size))
		data[copy(data, text)] = area.end
		out.patch(area.offset, data)
	}
	return nil
}

// splitArgs splits a command line as the kernel does: at spaces outside double quotes.
func splitArgs(text string) []string {
	quoted := false
	return strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ' ' && !quoted
	})
}

// withoutLiveISO drops the argument that makes the initramfs wait for the full ISO.
func withoutLiveISO(args []string) []string {
	return slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, argLiveISO) })
}

// Characters that make an argument need double quotes. GRUB's config is a script; isolinux and iPXE pass the line on,
// and the kernel drops the quotes.
const (
	specialToKernel = " "
	specialToGRUB   = " ;&|<>{}'#"
)

// appendArgs adds the caller's arguments to a command line, quoting values that hold one of special.
func appendArgs(args, extra []string, special string) ([]string, error) {
	for _, text := range extra {
		for _, arg := range splitArgs(text) {
			key, value, hasValue := strings.Cut(arg, "=")
			if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
				value = value[1 : len(value)-1]
			}
			if key == "" || strings.ContainsAny(key, specialToGRUB) || strings.ContainsFunc(key+value, unquotable) {
				return nil, fmt.Errorf("the kernel argument %q cannot be written in a boot loader's config: "+
					`use KEY or KEY=VALUE in printable ASCII, with no $, \ or inner "`, arg)
			}
			if strings.ContainsAny(value, special) {
				value = `"` + value + `"`
			}
			if hasValue {
				key += "=" + value
			}
			args = append(args, key)
		}
	}
	return args, nil
}

func unquotable(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`$\"`, r) }
