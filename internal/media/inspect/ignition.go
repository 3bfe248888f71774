package inspect

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/crypto/ssh"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/internal/shared/sysconf"
)

// maxFile limits the unpacked size of a file in the config.
const maxFile = 256 << 20

// errNotIgnition leaves out the decoder's message, which may quote a secret.
var errNotIgnition = errors.New("the embedded config.ign is not an Ignition config")

// config is the part of an Ignition config that is the same in every version 3.
type config struct {
	Ignition struct{ Version string }
	Storage  struct{ Files []file }
	Systemd  struct{ Units []struct{ Name string } }
}

type file struct {
	Path     string
	Contents struct{ Source, Compression string }
}

func parseConfig(data []byte) (*config, error) {
	if data == nil {
		return nil, errors.New("the image holds no Ignition config")
	}
	var c config
	if json.Unmarshal(data, &c) != nil {
		return nil, errNotIgnition
	}
	return &c, nil
}

// open reads a file that is given as agentgen gives them.
func (f file) open() (io.Reader, error) {
	kind, data, _ := strings.Cut(f.Contents.Source, ",")
	if !strings.HasPrefix(kind, "data:") || !strings.HasSuffix(kind, ";base64") {
		return nil, errors.New("its source is not a data URL in base64")
	}
	content := base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))
	if f.Contents.Compression != "gzip" {
		return content, nil
	}
	plain, err := gzip.NewReader(content)
	return io.LimitReader(plain, maxFile), err
}

// shownFields are the text fields of a config that hold no secret. The items of a list share its path.
var shownFields = []string{
	"ignition.version",
	"passwd.groups.name", "passwd.users.name", "passwd.users.groups", "passwd.users.homeDir", "passwd.users.shell",
	"storage.directories.path", "storage.links.path", "storage.links.target",
	"storage.files.path", "storage.files.user.name", "storage.files.group.name",
	"storage.files.contents.compression", "storage.files.append.compression",
	"systemd.units.name", "systemd.units.dropins.name",
}

// shownFiles are the files whose content holds no secret in an image whose Ignition config has them from agentgen.
var shownFiles = []string{sysconf.RegistriesPath, sysconf.ChronyPath}

// RedactedIgnition returns a config with every text replaced that is not known to be harmless.
func RedactedIgnition(data []byte) (any, error) {
	parsed, err := parseConfig(data)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var whole any
	if decoder.Decode(&whole) != nil {
		return nil, errNotIgnition
	}
	f := filter{ours: slices.ContainsFunc(parsed.Storage.Files, func(f file) bool { return f.Path == plan.Path || f.Path == plan.NodeBinary })}
	return f.walk("", "", whole), nil
}

// filter redacts a config. ours is set if agentgen made it.
type filter struct{ ours bool }

// walk takes the path of a value, and the path or name of the file or unit that it belongs to.
func (f filter) walk(path, owner string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range []string{"name", "path"} {
			if name, ok := value[key].(string); ok {
				owner = name
			}
		}
		for key, item := range value {
			value[key] = f.walk(strings.TrimPrefix(path+"."+key, "."), owner, item)
		}
	case []any:
		for i, item := range value {
			value[i] = f.walk(path, owner, item)
		}
	case string:
		return f.text(path, owner, value)
	}
	return value
}

func (f filter) text(path, owner, text string) string {
	switch {
	case text == "", slices.Contains(shownFields, path),
		path == "passwd.users.sshAuthorizedKeys" && isPublicKey(text),
		f.ours && path == "systemd.units.contents" && strings.HasPrefix(owner, "agentgen-"),
		f.ours && path == "storage.files.contents.source" && slices.Contains(shownFiles, owner):
		return text
	case strings.HasSuffix(path, ".source"):
		return "data:," + url.PathEscape(redact.Mark) // so that Ignition's validator still reads the config
	}
	return redact.Mark
}

func isPublicKey(text string) bool {
	_, _, _, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	return err == nil && len(rest) == 0 && !strings.Contains(strings.TrimSpace(text), "\n")
}
