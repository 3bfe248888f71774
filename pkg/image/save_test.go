package image

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"agentgen/test/isotest"
)

func init() {
	// -rapid.seed on the command line still overrides this.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

func TestPatchesAgreeWithASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "base")
		m := (&source{ReaderAt: bytes.NewReader(bytes.Clone(want)), size: int64(len(want))}).whole()
		for range rapid.IntRange(0, 10).Draw(t, "patches") {
			off := rapid.IntRange(0, len(want)).Draw(t, "offset")
			data := rapid.SliceOfN(rapid.Byte(), 0, len(want)-off).Draw(t, "data")
			m.patch(int64(off), data)
			copy(want[off:], data)
		}
		if err := iotest.TestReader(m.reader(), want); err != nil {
			t.Fatal(err)
		}
	})
}

func TestStreamedBytesEqualSavedBytes(t *testing.T) {
	b := openBase(t, isotest.File(t, isotest.Options{}))
	f := createTemp(t)
	full := must(b.SaveFull(t.Context(), f, func() (Payload, error) { return testPayload(), nil }))(t)
	saved := map[*Image][]byte{full: must(os.ReadFile(f.Name()))(t)}
	images := []*Image{full, must(b.Full(testPayload()))(t), must(b.Minimal(testPayload(), testRootFSURL))(t), must(b.PXE(testPayload(), ""))(t).Initrd}
	for _, m := range images[1:] {
		f := createTemp(t)
		must(0, m.Save(t.Context(), f))(t)
		saved[m] = must(os.ReadFile(f.Name()))(t)
	}
	if !bytes.Equal(saved[images[0]], saved[images[1]]) {
		t.Fatal("SaveFull and Save differ")
	}
	rapid.Check(t, func(t *rapid.T) {
		m := images[rapid.IntRange(0, len(images)-1).Draw(t, "image")]
		// Mistakes are likeliest where pieces meet.
		edge := m.pieces[rapid.IntRange(0, len(m.pieces)-1).Draw(t, "piece")].at
		off := min(m.size, max(0, edge+rapid.Int64Range(-5000, 5000).Draw(t, "shift")))
		n := rapid.Int64Range(0, m.size-off).Draw(t, "length")
		want := saved[m][off : off+n]

		read := make([]byte, n)
		var asFile, buffered bytes.Buffer
		_, errRead := m.ReadAt(read, off)
		_, errFile := m.WriteRange(&asFile, off, n)
		_, errBuffered := m.WriteRange(struct{ io.Writer }{&buffered}, off, n)
		if err := errors.Join(errRead, errFile, errBuffered); err != nil || int64(len(saved[m])) != m.size {
			t.Fatalf("%d bytes saved of %d: %v", len(saved[m]), m.size, err)
		}
		if !bytes.Equal(read, want) || !bytes.Equal(asFile.Bytes(), want) || !bytes.Equal(buffered.Bytes(), want) {
			t.Fatal("the bytes differ")
		}
	})
}

func TestSaveFullCopiesWhileThePayloadIsMade(t *testing.T) {
	b, f := openBase(t, isotest.File(t, isotest.Options{})), createTemp(t)
	must(b.SaveFull(t.Context(), f, func() (Payload, error) {
		for deadline := time.Now().Add(time.Minute); must(f.Stat())(t).Size() < b.source.size; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the base is not being copied")
			}
		}
		return testPayload(), nil
	}))(t)
}

func TestSaveFullFails(t *testing.T) {
	path := isotest.File(t, isotest.Options{})
	b := openBase(t, path)
	payload := func() (Payload, error) { return testPayload(), nil }

	noKeys := errors.New("no keys")
	_, err := b.SaveFull(t.Context(), createTemp(t), func() (Payload, error) { return Payload{}, noKeys })
	wantError(t, err, noKeys, "")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = b.SaveFull(cancelled, createTemp(t), payload)
	wantError(t, err, context.Canceled, "")

	must(0, os.Truncate(path, 100_000))(t)
	_, err = b.SaveFull(t.Context(), createTemp(t), payload)
	if err == nil {
		t.Error("a base that shrank was saved")
	}
}

func TestImagesOutliveARenamedBase(t *testing.T) {
	path := isotest.File(t, isotest.Options{})
	full := must(openBase(t, path).Full(testPayload()))(t)
	want := allBytes(t, full)
	if err := os.Rename(writeTemp(t, make([]byte, 1<<20)), path); err != nil {
		t.Skip("this system does not replace open files: ", err)
	}
	var got bytes.Buffer
	must(full.WriteRange(&got, 0, full.size))(t)
	if !bytes.Equal(got.Bytes(), want) {
		t.Error("the image took bytes from the new file")
	}
}
