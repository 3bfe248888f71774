package image

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"
)

// maxWindow limits the memory that a compressed stream can ask for.
const maxWindow = 16 << 20

// compression names the format that head starts, or returns "".
func compression(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gzip"
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		return "xz"
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return "zstd"
	}
	return ""
}

// decompress unpacks r if it is compressed.
func decompress(r *bufio.Reader) (io.ReadCloser, error) {
	head, _ := r.Peek(6) // A shorter stream is not compressed.
	switch compression(head) {
	case "gzip":
		z, err := gzip.NewReader(r)
		if err != nil {
			return nil, err
		}
		z.Multistream(false) // Zeros follow.
		return z, nil
	case "xz":
		z, err := xzBlock(r)
		return io.NopCloser(z), err
	case "zstd":
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return z.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// xzBlock unpacks the first block of an xz stream; coreos-installer writes only one. It goes around xz.Reader, which
// allocates whatever dictionary the header asks for, up to 4 GiB.
func xzBlock(r io.Reader) (io.Reader, error) {
	const streamHeader = 12
	head := make([]byte, streamHeader+2)
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, err
	}
	blockHeader, filters := (int64(head[streamHeader])+1)*4, head[streamHeader+1]&3+1
	if compression(head) != "xz" || filters != 1 {
		return nil, errors.New("not a plain xz stream")
	}
	if _, err := io.CopyN(io.Discard, r, blockHeader-2); err != nil {
		return nil, err
	}
	return lzma.Reader2Config{DictCap: maxWindow}.NewReader2(r)
}
