package image

import (
	"bytes"
	"compress/gzip"
	"io"
	"runtime"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"agentgen/test/isotest"
)

// foreignISOs hold the config "{}" as other tools embed it: compressed, in the area, with zeros after it.
func foreignISOs(t testing.TB) map[string][]byte {
	archive := allBytes(t, must(Payload{Ignition: []byte("{}")}.archive())(t))
	isos := map[string][]byte{}
	for name, compressor := range map[string]func(io.Writer) io.WriteCloser{
		"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"xz":   func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w))(t) },
		"zstd": func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w))(t) },
	} {
		var area bytes.Buffer
		z := compressor(&area)
		must(z.Write(archive))(t)
		must(0, z.Close())(t)
		area.Write(make([]byte, 1000))
		isos[name] = tinyISO(t, area.Bytes())
	}
	return isos
}

func tinyISO(t testing.TB, area []byte) []byte {
	return isotest.Bytes(t, isotest.Options{Arch: "aarch64", RootFSSize: 1, Files: map[string][]byte{pathEmbedArea: area}})
}

func TestReadOtherToolsArchives(t *testing.T) {
	for name, iso := range foreignISOs(t) {
		if c, err := Read(bytes.NewReader(iso), int64(len(iso))); err != nil || string(c.Payload.Ignition) != "{}" {
			t.Errorf("%s: %+v, %v", name, c, err)
		}
	}
	_, err := ReadFile(writeTemp(t, tinyISO(t, bytes.Repeat([]byte("junk"), 100))))
	wantError(t, err, ErrDamaged, "embedded archive")
}

// FuzzReader edits the ISOs below, so that its inputs stay small: each five bytes of edits are an offset and a value,
// and cut is taken off the end.
func FuzzReader(f *testing.F) {
	small := map[string][]byte{pathEmbedArea: make([]byte, 16)}
	hybrid := isotest.Bytes(f, isotest.Options{RootFSSize: 1, Files: small})
	legacy := tinyISO(f, make([]byte, 16))
	legacy = bytes.Replace(legacy, []byte("KARGS.JSO"), []byte("OTHER.JSO"), 1)
	text := uint64(bytes.LastIndex(legacy, []byte(isotest.KernelArgs+"\n#")))
	copy(legacy[legacyKargsHeader:], le.AppendUint64(le.AppendUint64(le.AppendUint64([]byte("coreKarg"), 1139), text), text))
	copy(legacy[legacyAreaHeader:], "coreiso+")
	ours := must(must(NewBase(bytes.NewReader(legacy), int64(len(legacy))))(f).Full(Payload{Ignition: []byte("{}")}))(f)
	foreign := foreignISOs(f)
	isos := [][]byte{hybrid, legacy, allBytes(f, ours), foreign["gzip"], foreign["xz"], foreign["zstd"]}

	// Most of an ISO is zeros, so offsets count only the bytes near other bytes.
	spots := make([][]int, len(isos))
	for i, iso := range isos {
		for at := 0; at < len(iso); at += 16 {
			if bytes.Count(iso[at:at+16], iso[at:at+1]) < 16 {
				spots[i] = append(spots[i], at)
			}
		}
		f.Add(uint8(i), uint16(0), []byte{})
		f.Add(uint8(i), uint16(0), []byte{40, 0, 3, 0xff, 1})
	}
	f.Fuzz(func(t *testing.T, which uint8, cut uint16, edits []byte) {
		i := int(which) % len(isos)
		iso := bytes.Clone(isos[i])
		for ; len(edits) >= 5; edits = edits[5:] {
			at := spots[i][int(le.Uint16(edits))%len(spots[i])] + int(edits[2]%16)
			copy(iso[at:], bytes.Repeat(edits[3:4], int(edits[4]%8)+1))
		}
		iso = iso[:max(0, len(iso)-int(cut))]

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		useEveryWay(t, iso)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 256<<20 {
			t.Errorf("%d MiB were allocated", used>>20)
		}
	})
}

// useEveryWay wants errors, or images that can be read to their end.
func useEveryWay(t *testing.T, iso []byte) {
	_, _ = Read(bytes.NewReader(iso), int64(len(iso)))
	b, err := NewBase(bytes.NewReader(iso), int64(len(iso)))
	if err != nil {
		return
	}
	p := Payload{Ignition: []byte("{}"), KernelArgs: []string{"fips=1"}}
	var images []*Image
	if full, err := b.Full(p); err == nil {
		images = append(images, full)
	}
	if minimal, err := b.Minimal(p, testRootFSURL); err == nil {
		images = append(images, minimal)
	}
	if pxe, err := b.PXE(p, testRootFSURL); err == nil {
		images = append(images, pxe.Kernel, pxe.Initrd, pxe.RootFS)
	}
	for _, m := range images {
		if n, err := m.WriteRange(io.Discard, 0, m.Size()); err != nil || n != m.Size() {
			t.Errorf("read %d of %d bytes: %v", n, m.Size(), err)
		}
	}
}
