package yamltree

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	// tidy ends lines where editors do, and drops the characters that have no width.
	tidy = strings.NewReplacer("\u0085", "\n", "\u2028", "\n", "\u2029", "\n", "\ufeff", "", "\u200b", "", "\u2060", "")
)

// DecodeText returns a text file as UTF-8 with "\n" line ends and no byte order mark. It reads UTF-8, UTF-16, UTF-32
// and Windows-1252. Positions from Parse count lines and characters of this text.
func DecodeText(data []byte) string {
	text := decode(data)
	if isASCII(text) {
		return text
	}
	return tidy.Replace(text)
}

// decode is DecodeText without the tidying.
func decode(data []byte) string {
	if enc := wideEncoding(data); enc != nil {
		if decoded, err := enc.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	// DOS programs end a file with Ctrl-Z.
	data = bytes.TrimRight(data, "\x1a")
	text := string(data)
	if !utf8.Valid(data) {
		text = fromWindows1252(data)
	}
	if text = strings.TrimLeft(text, "\ufeff"); strings.Contains(text, "\r") {
		return lineEnds.Replace(text)
	}
	return text
}

// wideEncoding recognises UTF-16 and UTF-32 by their mark, and UTF-16 also by a first character that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// fromWindows1252 keeps what is valid UTF-8 and reads each other byte as Notepad's "ANSI" meant it.
func fromWindows1252(data []byte) string {
	var b strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		b.WriteRune(r)
		data = data[size:]
	}
	return b.String()
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
