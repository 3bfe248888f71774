package image

import (
	"bytes"
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"agentgen/test/isotest"
)

func TestOpenRefuses(t *testing.T) {
	good := isotest.Bytes(t, isotest.Options{})
	with := func(path string, data []byte) []byte {
		return isotest.Bytes(t, isotest.Options{Files: map[string][]byte{path: data}})
	}
	base := must(NewBase(bytes.NewReader(good), int64(len(good))))(t)
	for name, tc := range map[string]struct {
		data []byte
		kind error
		text string
	}{
		"empty":           {nil, ErrNotLiveISO, "empty"},
		"zeros":           {make([]byte, 1<<20), ErrNotLiveISO, "no ISO 9660"},
		"a web page":      {[]byte("\n<!DOCTYPE html>"), ErrNotLiveISO, "web page"},
		"compressed":      {[]byte("\xfd7zXZ\x00..."), ErrNotLiveISO, "compressed with xz"},
		"another ISO":     {with(pathEmbedArea, nil), ErrNotLiveISO, isotest.VolumeID},
		"a minimal ISO":   {with(pathRootFS, nil), ErrNotLiveISO, "minimal ISO"},
		"a few bytes":     {good[:9000], ErrNotLiveISO, "cut short"},
		"half":            {good[:200_000], ErrTruncated, "200000 of its"},
		"no backup GPT":   {good[:len(good)-512], ErrTruncated, "of its 1048576 bytes"},
		"our own output":  {allBytes(t, must(base.Full(testPayload()))(t)), ErrCustomised, "as it was downloaded"},
		"one byte in use": {with(pathEmbedArea, append(make([]byte, 200_000), 1)), ErrCustomised, ""},
		"s390x":           {isotest.Bytes(t, isotest.Options{Arch: "s390x"}), ErrArchitecture, "s390x"},
		"ppc64le":         {isotest.Bytes(t, isotest.Options{Arch: "ppc64le"}), ErrArchitecture, "ppc64le"},
		"broken JSON":     {with(pathKargs, []byte("{")), ErrDamaged, "kargs.json"},
		"area in a file":  {with(pathIgnInfo, []byte(`{"file":"images/ignition.img","offset":4}`)), ErrUnsupported, "embed area"},
	} {
		t.Run(name, func(t *testing.T) {
			path := writeTemp(t, tc.data)
			_, err := Open(path)
			wantError(t, err, tc.kind, tc.text)
			wantError(t, err, nil, path)
		})
	}
	_, err := Open(t.TempDir())
	wantError(t, err, ErrNotLiveISO, "not a regular file")
	_, err = Open(filepath.Join(t.TempDir(), "absent.iso"))
	wantError(t, err, fs.ErrNotExist, "absent.iso")
}

func TestS390xFixtureIsReadAndRefused(t *testing.T) {
	path := isotest.Fixture(t, "2023-07.s390x")
	_, err := Open(path)
	wantError(t, err, ErrArchitecture, "s390x")
	if c := must(ReadFile(path))(t); c.Architecture != "s390x" || c.Customised {
		t.Errorf("read as %+v", c)
	}
}

func TestArchitecture(t *testing.T) {
	arm := openBase(t, isotest.File(t, isotest.Options{Arch: "aarch64"}))
	if err := arm.CheckArchitecture("aarch64"); err != nil {
		t.Error(err)
	}
	wantError(t, arm.CheckArchitecture("x86_64"), ErrArchitecture, "the ISO is for aarch64 and the cluster is x86_64")

	bzImage := append(make([]byte, 0x202), "HdrS"...)
	uefiOnly := openBase(t, isotest.File(t, isotest.Options{Arch: "aarch64", Files: map[string][]byte{pathKernel: bzImage}}))
	if got := uefiOnly.Architecture(); got != "x86_64" {
		t.Errorf("an ISO with an x86 kernel and no isolinux is taken for %s", got)
	}
}

// eachBase runs a test on synthetic ISOs of both architectures and on every x86_64 fixture.
func eachBase(t *testing.T, test func(*testing.T, *Base)) {
	for _, arch := range []string{"x86_64", "aarch64"} {
		t.Run(arch, func(t *testing.T) { test(t, openBase(t, isotest.File(t, isotest.Options{Arch: arch}))) })
	}
	for _, name := range isotest.X86Fixtures {
		t.Run(name, func(t *testing.T) { test(t, openBase(t, isotest.Fixture(t, name))) })
	}
}

func TestFullReadsBack(t *testing.T) {
	eachBase(t, func(t *testing.T, b *Base) {
		p := payloadFor(b)
		full := must(b.Full(p))(t)
		got := must(Read(full, full.Size()))(t)
		want := &Contents{Size: full.Size(), VolumeID: b.VolumeID(), Architecture: b.Architecture(), HasMinimal: b.HasMinimal(), Customised: true, Payload: p}
		if b.iso.kargs != nil {
			want.Payload.KernelArgs = append(strings.Fields(b.iso.kargs.original), p.KernelArgs...)
		}
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if !bytes.Equal(libraryRead(t, allBytes(t, full), pathEmbedArea), allBytes(t, must(p.archive())(t))) {
			t.Error("another reader does not find the archive")
		}
	})
}

func TestFullPatchesEveryStructure(t *testing.T) {
	eachBase(t, func(t *testing.T, b *Base) {
		full := must(b.Full(payloadFor(b)))(t)
		data, iso := allBytes(t, full), must(readLive(full))(t)
		area := must(iso.stat(pathEmbedArea))(t)
		if len(iso.trees) != 2 || area.offset != b.source.size || iso.size < area.offset+area.length+150*sectorSize {
			t.Fatalf("%d trees, the archive at %+v, a volume of %d bytes", len(iso.trees), area, iso.size)
		}
		for _, tree := range iso.trees {
			r := must(iso.find(tree, pathEmbedArea))(t)
			if !bytes.HasPrefix(data[r.at+recordExtent:], slices.Concat(bothEndian(area.offset/sectorSize), bothEndian(area.length))) ||
				!bytes.HasPrefix(data[tree.descriptor+descriptorVolumeSize:], bothEndian(iso.size/sectorSize)) {
				t.Errorf("the tree at %d is not patched", tree.descriptor)
			}
		}
		if h := data[legacyAreaHeader:]; bytes.HasPrefix(h, []byte("coreiso+")) &&
			(le.Uint64(h[8:]) != uint64(area.offset) || le.Uint64(h[16:]) != uint64(area.length)) {
			t.Error("the legacy header points at the old area")
		}
		if b.iso.partitions.mbr == nil {
			return
		}
		if blocks := int(le.Uint32(data[mbrEntries+mbrCount:])); blocks*blockSize != len(data) || len(data)%(1<<20) != 0 {
			t.Errorf("partition 1 has %d blocks in a file of %d bytes", blocks, len(data))
		}
		if g := iso.partitions.gpt; bytes.Count(data, []byte(gptSignature)) != 2 || g.backupAt != full.size-blockSize ||
			int64(le.Uint64(g.entries[gptEntryLast:])) != iso.size/blockSize-1 {
			t.Error("the GPT does not cover the volume, with one backup at the end")
		}
	})
}

func TestKeyfileOrderDoesNotMatter(t *testing.T) {
	b := openBase(t, isotest.File(t, isotest.Options{}))
	reversed := testPayload()
	slices.Reverse(reversed.Keyfiles)
	if !bytes.Equal(allBytes(t, must(b.Full(testPayload()))(t)), allBytes(t, must(b.Full(reversed))(t))) {
		t.Error("the images differ")
	}
}

func TestBadPayloads(t *testing.T) {
	b := openBase(t, isotest.File(t, isotest.Options{}))
	old := openBase(t, isotest.File(t, isotest.Options{Files: map[string][]byte{pathKargs: nil, pathFeatures: nil}}))
	config := []byte("{}")
	for text, tc := range map[string]struct {
		base *Base
		p    Payload
	}{
		"config is empty":       {},
		"not a plain file name": {p: Payload{Ignition: config, Keyfiles: []Keyfile{{Name: "a/b"}}}},
		"two keyfiles":          {p: Payload{Ignition: config, Keyfiles: []Keyfile{{Name: "a"}, {Name: "b"}, {Name: "a"}}}},
		"room for 1138":         {p: Payload{Ignition: config, KernelArgs: []string{strings.Repeat("a", 1100)}}},
		"no network settings":   {old, Payload{Ignition: config, Keyfiles: []Keyfile{{Name: "a"}}}},
		"cannot be edited":      {old, Payload{Ignition: config, KernelArgs: []string{"a"}}},
	} {
		_, err := cmp.Or(tc.base, b).Full(tc.p)
		wantError(t, err, nil, text)
	}
}

func TestKernelArgumentsStayText(t *testing.T) {
	for arg, want := range map[string]string{
		"quiet":              "quiet",
		"a=1 b=":             "a=1|b=",
		"ip=[fd00::1]::x":    "ip=[fd00::1]::x",
		`a="b c"`:            `a="b c"`,
		"url=http://h/?a&b":  `url="http://h/?a&b"`,
		"a=b;reboot":         `a="b;reboot"`,
		"a\nlinux /x":        "",
		"a=$root":            "",
		`a=b\`:               "",
		`a="b`:               "",
		"#a":                 "",
		"=a":                 "",
		"console=tty\u00a00": "",
	} {
		args, err := appendArgs(nil, []string{arg}, specialToGRUB)
		if got := strings.Join(args, "|"); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", arg, got, err, want)
		}
	}
}
