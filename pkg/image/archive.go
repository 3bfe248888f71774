package image

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/cavaliergopher/cpio"
)

// Members of the archive, which the kernel unpacks over the initramfs.
const (
	memberIgnition = "config.ign"
	memberNetwork  = "etc/coreos-firstboot-network"
	memberDropIn   = "etc/systemd/system/coreos-livepxe-rootfs.service.d/agentgen.conf"
)

// maxArchive limits the unpacked size of an archive that is read back.
const maxArchive = 128 << 20

// Payload is what an image adds to its base. Images keep its byte slices without copying them.
type Payload struct {
	// Ignition is the config that the live system applies.
	Ignition []byte
	// IgnitionRest continues Ignition, so that many images can share one copy of a large part of it.
	IgnitionRest [][]byte
	// Keyfiles replace all network profiles in the initramfs, the default DHCP one included. Every host gets them all.
	Keyfiles []Keyfile
	// RootFSDropIn, if set, is a systemd drop-in for the initramfs's unit that fetches the root file system.
	RootFSDropIn []byte
	// KernelArgs follow the base's own.
	KernelArgs []string
}

// Keyfile is a NetworkManager profile.
type Keyfile struct {
	Name    string
	Content []byte
}

// archive returns the payload as an uncompressed newc cpio archive, with no times or owners.
func (p Payload) archive() (*Image, error) {
	if len(p.Ignition) == 0 {
		return nil, errors.New("the Ignition config is empty")
	}
	out := &Image{}
	inode := 0
	// The headers are written here, not by a cpio.Writer, so that the data stays where it is.
	add := func(name string, mode int, parts ...[]byte) {
		data := &Image{}
		for _, part := range parts {
			data.addBytes(part)
		}
		inode++
		out.addBytes(fmt.Appendf(nil, "070701%08X%08X%016X%08X%08X%08X%032X%08X%08X%s\x00",
			inode, mode, 0, 1, 0, data.size, 0, len(name)+1, 0, name))
		out.align(4)
		out.addImage(data)
		out.align(4)
	}
	dirs := map[string]bool{}
	addFile := func(name string, parts ...[]byte) {
		// The kernel drops a member whose directory does not exist.
		for i, c := range name {
			if c == '/' && !dirs[name[:i]] {
				dirs[name[:i]] = true
				add(name[:i], cpio.TypeDir|0o755)
			}
		}
		add(name, cpio.TypeReg|0o600, parts...)
	}
	addFile(memberIgnition, append([][]byte{p.Ignition}, p.IgnitionRest...)...)
	if len(p.RootFSDropIn) > 0 {
		addFile(memberDropIn, p.RootFSDropIn)
	}
	keyfiles := slices.SortedFunc(slices.Values(p.Keyfiles), func(a, b Keyfile) int { return strings.Compare(a.Name, b.Name) })
	for i, k := range keyfiles {
		if k.Name == "" || k.Name[0] == '.' || len(k.Name) > 255 || strings.ContainsAny(k.Name, "/\x00") {
			return nil, fmt.Errorf("the keyfile name %q is not a plain file name", k.Name)
		}
		if i > 0 && keyfiles[i-1].Name == k.Name {
			return nil, fmt.Errorf("two keyfiles are named %q", k.Name)
		}
		addFile(memberNetwork+"/"+k.Name, k.Content)
	}
	add("TRAILER!!!", 0, nil)
	return out, nil
}

// readArchive reads the payload in an archive, which other tools compress.
func readArchive(area io.Reader) (Payload, error) {
	var p Payload
	plain, err := decompress(bufio.NewReader(area))
	if err != nil {
		return p, err
	}
	defer plain.Close()
	members := cpio.NewReader(io.LimitReader(plain, maxArchive))
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return p, nil
		} else if err != nil {
			return p, err
		}
		name := strings.TrimPrefix(path.Clean(header.Name), "/")
		if name != memberIgnition && name != memberDropIn && path.Dir(name) != memberNetwork {
			continue
		}
		data, err := io.ReadAll(members)
		if err != nil || int64(len(data)) != header.Size {
			return p, fmt.Errorf("%q ends early", name)
		}
		switch name {
		case memberIgnition:
			p.Ignition = data
		case memberDropIn:
			p.RootFSDropIn = data
		default:
			p.Keyfiles = append(p.Keyfiles, Keyfile{path.Base(name), data})
		}
	}
}
