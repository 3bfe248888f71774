// Package prepare writes the PowerShell script that makes a Windows server ready to be joined.
package prepare

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"
	"unicode/utf16"

	"agentgen/internal/windows"
)

//go:embed prepare.ps1.tmpl
var source string

var script = template.Must(template.New("prepare").Funcs(template.FuncMap{"quote": Quote}).Parse(source))

// Script returns the script for one host. It is plain ASCII, because Windows PowerShell 5.1 reads a file without a
// byte order mark in the machine's own code page.
func Script(host windows.Host, publicKey string, ports []windows.Port) ([]byte, error) {
	address := ""
	if ip, ok := host.IP(); ok {
		address = ip.String()
	}
	var b strings.Builder
	err := script.Execute(&b, map[string]any{
		"Name": host.Name.V, "Address": address, "User": host.User.V, "Version": host.Version.V,
		"PublicKey": publicKey, "Ports": ports, "Server2022": windows.Server2022,
	})
	return []byte(strings.ReplaceAll(strings.ReplaceAll(b.String(), "\r\n", "\n"), "\n", "\r\n")), err
}

// Quote returns an ASCII PowerShell expression whose value is text. Characters outside printable ASCII are spelt by
// number, which also disarms the typographic quotes that PowerShell takes for plain ones.
func Quote(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '\'':
			b.WriteString("''")
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&b, "' + [char]0x%04X + '", unit)
		default:
			b.WriteByte(byte(unit))
		}
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "('" + b.String() + "')"
	}
	return "'" + b.String() + "'"
}
