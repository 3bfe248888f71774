// Package isotest makes small ISOs with the layout of a CoreOS live ISO, for tests. They do not boot.
// It shares no code with the reader that they test.
package isotest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// VolumeID is the label of the ISOs that this package makes, unless Options name another.
const VolumeID = "rhcos-9.6.20250101-0"

// KernelArgs are their kernel arguments.
const KernelArgs = "coreos.liveiso=" + VolumeID + " ignition.firstboot ignition.platform.id=metal"

// The default content of the files for network boot. Initrd's length is no multiple of four.
const (
	Kernel = "the kernel\n"
	Initrd = "the initramfs\n"
)

const (
	pathRootFS  = "images/pxeboot/rootfs.img"
	pathMiniso  = "coreos/miniso.dat"
	minisoSize  = 16384
	kargsSize   = 1139
	defaultRoot = 200_000
)

// Options vary an ISO. The zero value gives a hybrid x86_64 ISO of 1 MiB, with a minimal twin.
type Options struct {
	// Arch is x86_64, aarch64, ppc64le or s390x.
	Arch string
	// Label replaces VolumeID in the volume descriptors.
	Label string
	// RootFSSize is the size of rootfs.img, which holds pseudo-random bytes.
	RootFSSize int64
	// NoMinimal leaves miniso.dat out.
	NoMinimal bool
	// Files adds or replaces files, by path with no leading slash. A nil value removes one.
	Files map[string][]byte
}

// File writes an ISO into a temporary directory and returns its path.
func File(t testing.TB, o Options) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "base.iso")
	if err := WriteFile(path, o); err != nil {
		t.Fatal(err)
	}
	return path
}

// Bytes returns an ISO.
func Bytes(t testing.TB, o Options) []byte {
	t.Helper()
	data, err := os.ReadFile(File(t, o))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// WriteFile writes an ISO, in constant memory. The same options give the same bytes.
func WriteFile(path string, o Options) error {
	o.Arch = cmp.Or(o.Arch, "x86_64")
	small := liveFiles(o)
	files := map[string]content{}
	for name, data := range small {
		files[name] = fixed(data)
	}
	var minimal bytes.Buffer
	if err := master(&minimal, files, cmp.Or(o.Label, VolumeID), o.Arch == "x86_64"); err != nil {
		return err
	}
	if _, named := o.Files[pathRootFS]; !named {
		size := cmp.Or(o.RootFSSize, defaultRoot)
		files[pathRootFS] = content{size, func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }}
	}
	_, named := o.Files[pathMiniso]
	twin := !named && !o.NoMinimal
	if twin {
		files[pathMiniso] = fixed(make([]byte, minisoSize))
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	err = master(f, files, cmp.Or(o.Label, VolumeID), o.Arch == "x86_64")
	if err == nil && twin {
		err = EmbedMinimal(f, bytes.NewReader(minimal.Bytes()), int64(minimal.Len()))
	}
	return cmp.Or(err, f.Close())
}

func fixed(data []byte) content {
	return content{int64(len(data)), func() io.Reader { return bytes.NewReader(data) }}
}

// liveFiles returns the files that the full and the minimal ISO both have.
func liveFiles(o Options) map[string][]byte {
	files := map[string][]byte{
		"images/ignition.img":       make([]byte, 256<<10),
		"images/pxeboot/vmlinuz":    []byte(Kernel),
		"images/pxeboot/initrd.img": []byte(Initrd),
		"coreos/igninfo.json":       []byte(`{"file": "images/ignition.img"}`),
		"coreos/features.json":      []byte(`{"live-initrd-network": true}`),
	}
	var areas []map[string]any
	config := func(path, before, after string) {
		files[path] = fmt.Appendf(nil, "%s%s\n%s\n%s\n", before, KernelArgs, strings.Repeat("#", kargsSize-len(KernelArgs)-1), after)
		areas = append(areas, map[string]any{"path": path, "offset": len(before)})
	}
	grub := func(path string) {
		config(path, "menuentry 'Live' {\n\tlinux /images/pxeboot/vmlinuz ", "\tinitrd /images/pxeboot/initrd.img /images/ignition.img\n}")
	}
	switch o.Arch {
	case "x86_64":
		files["isolinux/isolinux.bin"] = bytes.Repeat([]byte("isolinux"), 256)
		config("isolinux/isolinux.cfg", "label linux\n  append initrd=/images/pxeboot/initrd.img,/images/ignition.img ", "")
		fallthrough
	case "aarch64":
		files["images/efiboot.img"] = bytes.Repeat([]byte("efi "), 512)
		grub("EFI/redhat/grub.cfg")
	case "ppc64le":
		grub("boot/grub/grub.cfg")
	case "s390x":
		config("images/cdboot.img", "", "")
	}
	files["coreos/kargs.json"], _ = json.Marshal(map[string]any{"default": KernelArgs, "size": kargsSize, "files": areas})
	for name, data := range o.Files {
		if files[name] = data; data == nil {
			delete(files, name)
		}
	}
	return files
}
