package image

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"slices"
	"strings"
	"testing"

	"agentgen/test/isotest"
)

func TestMinimal(t *testing.T) {
	eachBase(t, func(t *testing.T, b *Base) {
		p := payloadFor(b)
		minimal, err := b.Minimal(p, testRootFSURL)
		if strings.HasSuffix(t.Name(), "/2020-09") || strings.HasSuffix(t.Name(), "/2021-01") {
			wantError(t, err, ErrUnsupported, "no /coreos/miniso.dat")
			return
		}
		digest := sha256.Sum256(allBytes(t, must(b.unpackMinimal())(t)))
		if !bytes.Contains(libraryRead(t, allBytes(t, b.iso.image), pathMiniso), digest[:]) {
			t.Error("the minimal ISO does not have the stored digest")
		}
		got := must(Read(must(minimal, err)(t), minimal.Size()))(t)
		args := strings.Join(got.Payload.KernelArgs, " ")
		if !got.Minimal || !bytes.Equal(got.Payload.Ignition, p.Ignition) || len(got.Payload.Keyfiles) != 2 ||
			!strings.HasSuffix(args, requiredArgs+" "+argRootFSURL+testRootFSURL+" fips=1 console=ttyS0,115200n8") {
			t.Errorf("minimal %v, %d keyfiles, arguments %q", got.Minimal, len(got.Payload.Keyfiles), args)
		}
		if original := must(readLive(minimal))(t).kargs.original; strings.Contains(args+original, argLiveISO) {
			t.Errorf("it still waits for the full ISO: %q, by default %q", args, original)
		}
	})
}

func TestMinimalKeepsEditedArguments(t *testing.T) {
	plain := openBase(t, isotest.File(t, isotest.Options{}))
	edited := plain.iso.image.clone()
	if err := plain.iso.kargs.write(edited, isotest.KernelArgs+" nomodeset"); err != nil {
		t.Fatal(err)
	}
	minimal := must(must(NewBase(edited, edited.size))(t).Minimal(testPayload(), testRootFSURL))(t)
	if args := must(Read(minimal, minimal.size))(t).Payload.KernelArgs; !slices.Contains(args, "nomodeset") {
		t.Errorf("the arguments are %q", args)
	}
}

func TestMinimalRefuses(t *testing.T) {
	good := isotest.Bytes(t, isotest.Options{})
	for text, data := range map[string][]byte{
		"does not match the SHA-256": bytes.Replace(good, []byte(isotest.Kernel), []byte("THE kernel\n"), 1),
		"format version 2":           bytes.Replace(good, []byte(minisoMagic+"\x01"), []byte(minisoMagic+"\x02"), 1),
	} {
		_, err := openBase(t, writeTemp(t, data)).Minimal(testPayload(), testRootFSURL)
		wantError(t, err, ErrDamaged, text)
	}
	b := openBase(t, writeTemp(t, good))
	for _, url := range []string{"", "192.0.2.1/rootfs.img", "ftp://h/r", "http://h/a b", "http://h/$a", "http://h/a\nb"} {
		_, err := b.Minimal(testPayload(), url)
		wantError(t, err, nil, "URL")
	}
}

func TestPXE(t *testing.T) {
	eachBase(t, func(t *testing.T, b *Base) {
		p, iso := payloadFor(b), allBytes(t, b.iso.image)
		pxe := must(b.PXE(p, testRootFSURL+"?a&b"))(t)
		initrd := libraryRead(t, iso, pathInitrd)
		initrd = slices.Concat(initrd, make([]byte, -len(initrd)&3), allBytes(t, must(p.archive())(t)))
		if !bytes.Equal(allBytes(t, pxe.Initrd), initrd) || !bytes.Equal(allBytes(t, pxe.RootFS), libraryRead(t, iso, pathRootFS)) ||
			!bytes.HasPrefix(allBytes(t, pxe.Kernel), []byte("the ")) {
			t.Error("a file has the wrong content")
		}
		args := strings.Join(pxe.KernelArgs, " ")
		if strings.Contains(args, argLiveISO) || !strings.Contains(args, requiredArgs+" "+argRootFSURL+testRootFSURL+"?a&b") {
			t.Errorf("the arguments are %q", args)
		}
		if args := strings.Join(must(b.PXE(p, ""))(t).KernelArgs, " "); strings.Contains(args, argRootFSURL) {
			t.Errorf("with no URL the arguments are %q", args)
		}
	})
}

func TestPXEUnpacksTheKernel(t *testing.T) {
	kernel := bytes.Repeat([]byte("arm64 "), 100_000)
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	must(z.Write(kernel))(t)
	must(0, z.Close())(t)
	base := func(kernel []byte) *Base {
		return openBase(t, isotest.File(t, isotest.Options{Arch: "aarch64", Files: map[string][]byte{pathKernel: kernel}}))
	}
	if !bytes.Equal(allBytes(t, must(base(packed.Bytes()).PXE(testPayload(), ""))(t).Kernel), kernel) {
		t.Error("the kernel is not unpacked")
	}
	_, err := base(packed.Bytes()[:packed.Len()/2]).PXE(testPayload(), "")
	wantError(t, err, ErrDamaged, "vmlinuz")
}
