package isotest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kdomanski/iso9660"
	"github.com/ulikunitz/xz"
)

// span is where a file's data is.
type span struct{ offset, size int64 }

// shared is a range that the minimal ISO takes from the full one.
type shared struct{ minimal, full, size int64 }

// EmbedMinimal fills in the full ISO's /coreos/miniso.dat, a placeholder, with the recipe for its minimal twin.
func EmbedMinimal(full *os.File, minimal io.ReaderAt, minimalSize int64) error {
	inFull, err := listFiles(full)
	if err != nil {
		return fmt.Errorf("the full ISO: %w", err)
	}
	inMinimal, err := listFiles(minimal)
	if err != nil {
		return fmt.Errorf("the minimal ISO: %w", err)
	}
	var ranges []shared
	for name, m := range inMinimal {
		if f, ok := inFull[name]; ok {
			same, err := sameSectors(minimal, full, shared{m.offset, f.offset, min(m.size, f.size)})
			if err != nil {
				return err
			}
			ranges = append(ranges, same...)
		}
	}
	slices.SortFunc(ranges, func(a, b shared) int { return cmp.Compare(a.minimal, b.minimal) })
	data, err := encodeMiniso(slices.Compact(ranges), io.NewSectionReader(minimal, 0, minimalSize))
	if err != nil {
		return err
	}
	place := inFull[pathMiniso]
	if int64(len(data)) > place.size {
		return fmt.Errorf("the recipe takes %d bytes, and the full ISO's /%s has %d", len(data), pathMiniso, place.size)
	}
	_, err = full.WriteAt(append(data, make([]byte, place.size-int64(len(data)))...), place.offset)
	return err
}

// listFiles returns an ISO's files by path, in lower case.
func listFiles(r io.ReaderAt) (map[string]span, error) {
	iso, err := iso9660.OpenImage(r)
	if err != nil {
		return nil, err
	}
	root, err := iso.RootDir()
	if err != nil {
		return nil, err
	}
	files := map[string]span{}
	var walk func(string, *iso9660.File) error
	walk = func(name string, f *iso9660.File) error {
		if !f.IsDir() {
			_, offset, size := f.Reader().(*io.SectionReader).Outer()
			files[strings.ToLower(name)] = span{offset, size}
			return nil
		}
		children, err := f.GetChildren()
		for _, child := range children {
			err = errors.Join(err, walk(path.Join(name, child.Name()), child))
		}
		return err
	}
	return files, walk("", root)
}

// sameSectors returns the parts of a range that are equal in both ISOs. Mastering patches some boot files.
func sameSectors(minimal, full io.ReaderAt, whole shared) ([]shared, error) {
	var runs []shared
	a, b := make([]byte, sector), make([]byte, sector)
	for off := int64(0); off < whole.size; off += sector {
		n := min(sector, whole.size-off)
		_, errA := minimal.ReadAt(a[:n], whole.minimal+off)
		_, errB := full.ReadAt(b[:n], whole.full+off)
		switch last := len(runs) - 1; {
		case errA != nil || errB != nil:
			return nil, errors.Join(errA, errB)
		case !bytes.Equal(a[:n], b[:n]):
		case last >= 0 && runs[last].minimal+runs[last].size == whole.minimal+off:
			runs[last].size += n
		default:
			runs = append(runs, shared{whole.minimal + off, whole.full + off, n})
		}
	}
	return runs, nil
}

func encodeMiniso(ranges []shared, minimal *io.SectionReader) ([]byte, error) {
	const producer = "agentgen isotest"
	out := append(appendNumbers([]byte("MINISO\x00\x00"), 1, int64(len(producer))), producer...)
	out = appendNumbers(out, int64(len(ranges)))
	var rest []io.Reader
	var done int64
	for _, r := range ranges {
		out = appendNumbers(out, r.minimal/sector, r.full/sector, r.size)
		rest = append(rest, io.NewSectionReader(minimal, done, r.minimal-done))
		done = r.minimal + r.size
	}
	rest = append(rest, io.NewSectionReader(minimal, done, minimal.Size()-done))

	var packed bytes.Buffer
	z, err := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&packed)
	if err != nil {
		return nil, err
	}
	_, packErr := io.Copy(z, io.MultiReader(rest...))
	digest := sha256.New()
	_, hashErr := io.Copy(digest, minimal)
	if err := errors.Join(packErr, z.Close(), hashErr); err != nil {
		return nil, err
	}
	return append(appendNumbers(digest.Sum(out), int64(packed.Len())), packed.Bytes()...), nil
}

// appendNumbers writes bincode's variable-length integers.
func appendNumbers(out []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		switch {
		case n < 251:
			out = append(out, byte(n))
		case n < 1<<16:
			out = le.AppendUint16(append(out, 251), uint16(n))
		default:
			out = le.AppendUint32(append(out, 252), uint32(n))
		}
	}
	return out
}
