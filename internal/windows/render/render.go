// Package render writes the files that other tools need to add Windows workers, and a sample workload.
package render

import (
	"embed"
	"encoding/json"
	"strings"
	"text/template"

	"agentgen/internal/cluster"
	"agentgen/internal/windows"
)

// File is one file to write.
type File struct {
	Name    string
	Content []byte
}

// Output is a target's files, and what a person does with them.
type Output struct {
	Files []File
	// Steps is text of several lines. Its commands are run in the directory of the files.
	Steps string
}

//go:embed templates
var sources embed.FS

var templates = template.Must(template.New("").Option("missingkey=error").
	Funcs(template.FuncMap{"yaml": yamlText, "ansible": ansibleText, "hcl": hclText}).ParseFS(sources, "templates/*/*"))

func execute(name string, data any) (string, error) {
	var b strings.Builder
	err := templates.ExecuteTemplate(&b, name, data)
	return b.String(), err
}

// fill runs the named templates, and the one that holds the steps.
func fill(data any, steps string, names ...string) (out Output, err error) {
	for _, name := range names {
		text, err := execute(name, data)
		if err != nil {
			return out, err
		}
		out.Files = append(out.Files, File{name, []byte(text)})
	}
	out.Steps, err = execute(steps, data)
	return out, err
}

// yamlText writes a double-quoted string, which JSON and YAML read alike.
func yamlText(text string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text) // A string always encodes.
	return strings.TrimSpace(b.String())
}

// ansibleText keeps Ansible from running text as a Jinja template.
func ansibleText(text string) string {
	if strings.Contains(text, "{") {
		return "!unsafe " + yamlText(text)
	}
	return yamlText(text)
}

func hclText(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(yamlText(text))
}

// OpenShift returns the manifests that an image would carry, for a cluster that was installed without them.
func OpenShift(w *windows.Config, c *cluster.Cluster) (Output, error) {
	manifests, err := w.OwnManifests(c)
	if err != nil {
		return Output{}, err
	}
	out, err := fill(nil, "openshift.txt")
	for _, m := range manifests {
		out.Files = append(out.Files, File{m.Name, []byte(m.Content)})
	}
	return out, err
}

// Sample returns a web server and its Service for each version, as YAML documents.
func Sample(target windows.Target, versions []windows.Version) (string, error) {
	return execute("sample.yaml", map[string]any{"Versions": versions, "Taint": target.Taint(), "RuntimeClass": target == windows.OpenShift})
}
