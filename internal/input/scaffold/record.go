package scaffold

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
	"agentgen/internal/input/yamledit"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/yamltree"
)

const recordVersion = 1

// fromSheet lists the parts of each file that a sheet decides.
var fromSheet = map[string][][]any{
	"agent-config":   {{"hosts"}, {"additionalNTPSources"}},
	"agentgen":       {{"hosts"}},
	"install-config": {{"networking"}, {"platform", "baremetal", "apiVIPs"}, {"platform", "baremetal", "ingressVIPs"}},
}

// remembered are the flags that have a part in those.
var remembered = []string{"gateway", "dns", "ntp", "machine-network", "api-vip", "ingress-vip"}

// CompletesSheet reports whether a flag has a part in what a sheet gives.
func CompletesSheet(flag string) bool { return slices.Contains(remembered, flag) }

// Record is the content of manifest.SheetRecord. It holds no secret.
type Record struct {
	Version int `json:"version"`
	// Columns holds each --column.
	Columns []string `json:"columns,omitempty"`
	// Flags holds the answers that completed the sheet.
	Flags map[string]string `json:"flags,omitempty"`
	// Files holds the parts that fromSheet lists, by the file's name without its ending.
	Files map[string]json.RawMessage `json:"files"`
}

// Records returns manifest.SheetRecord for a draft that was made from o, if that has hosts or dir has the record of others.
func (d *Draft) Records(dir string, o Options, reading sheet.Options) []manifest.File {
	if _, err := os.Lstat(filepath.Join(dir, manifest.SheetRecord)); err != nil && len(o.Hosts) == 0 {
		return nil
	}
	return []manifest.File{d.record(o, reading)}
}

func (d *Draft) record(o Options, reading sheet.Options) manifest.File {
	r := Record{Version: recordVersion, Flags: map[string]string{}, Files: map[string]json.RawMessage{}}
	for _, column := range slices.Concat(reading.Earlier, reading.Columns) {
		r.Columns = append(slices.DeleteFunc(r.Columns, func(known string) bool { return known == column }), column)
	}
	for _, name := range remembered {
		if answer, given := o.answers[name]; given {
			r.Flags[name] = answer
		}
	}
	for stem, paths := range fromSheet {
		doc := d.tree(stem)
		if doc == nil {
			continue
		}
		parts := &yamltree.Node{Kind: yamltree.Mapping}
		for _, path := range paths {
			parts = yamledit.Set(parts, withoutSecrets(get(doc, path...)), path...)
		}
		r.Files[stem] = parts.JSON()
	}
	data, _ := json.Marshal(r) // Each part is valid JSON.
	return manifest.File{Name: manifest.SheetRecord, Content: append(data, '\n')}
}

// tree is nil for a file that the draft lacks.
func (d *Draft) tree(stem string) *yamltree.Node {
	if i := slices.IndexFunc(d.Files, func(f manifest.File) bool { return f.Name == stem+".yaml" }); i >= 0 {
		return parseOne(d.Files[i].Content)
	}
	return nil
}

func parseOne(data []byte) *yamltree.Node {
	if docs, _ := yamltree.Parse(manifest.SheetRecord, data); len(docs) > 0 {
		return docs[0]
	}
	return nil
}

// withoutSecrets keeps of each BMC's password only that there was one.
func withoutSecrets(hosts *yamltree.Node) *yamltree.Node {
	if hosts == nil {
		return nil
	}
	clean := *hosts
	clean.Items = slices.Clone(hosts.Items)
	for i, h := range clean.Items {
		if address := get(h, "bmc", "address"); address != nil {
			h = yamledit.Set(h, yamledit.Text(redact.Mask(address.Text)), "bmc", "address")
		}
		if get(h, "bmc", "password") != nil {
			h = yamledit.Set(h, yamledit.Text(""), "bmc", "password")
		}
		clean.Items[i] = h
	}
	return &clean
}

// ReadRecord returns an empty record for a directory that was not made from a sheet.
func ReadRecord(dir string) (r Record, err error) {
	path := filepath.Join(dir, manifest.SheetRecord)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	data, err := manifest.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	switch {
	case r.Version > recordVersion:
		return r, exit.InvalidInput.Errorf("%s has format version %d, and this agentgen reads version %d: use a newer one", path, r.Version, recordVersion)
	case err != nil:
		return r, exit.InvalidInput.Errorf("%s cannot be read: %v. Remove it, and the sheet's values will replace those that differ", path, err)
	}
	return r, nil
}

// Recall gives the answers of the last run to the questions that are still open.
func (r Record) Recall(o *Options) error {
	for _, q := range o.Questions() {
		if answer, known := r.Flags[q.Flag]; known && CompletesSheet(q.Flag) && !o.Answered(q.Flag) {
			if err := q.Set(answer); err != nil {
				return fmt.Errorf("%s: --%s: %w", manifest.SheetRecord, q.Flag, err)
			}
		}
	}
	return nil
}
