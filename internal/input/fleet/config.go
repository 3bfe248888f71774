package fleet

import (
	"net/netip"
	"os"
	"path/filepath"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/scaffold"
	"agentgen/internal/input/sheet"
	"agentgen/internal/output"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// sitesFolder holds a folder for each site, with its own files, its auth/ and its output/.
const sitesFolder = "sites"

// Find returns the fleet's directory if dir is one, or is a site's folder in one. It is empty otherwise.
func Find(dir string) (top, site string) {
	isFleet := func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, output.FleetFile))
		return err == nil
	}
	if isFleet(dir) {
		return dir, ""
	}
	// The folder of a site need not exist.
	abs, _ := filepath.Abs(dir)
	if top = filepath.Join(dir, "..", ".."); filepath.Base(filepath.Dir(abs)) == sitesFolder && isFleet(top) {
		return top, filepath.Base(abs)
	}
	return "", ""
}

// config is what agentgen-fleet.yaml says.
type config struct {
	// Sheet is the path of the sheet, and Reading says how it is read.
	Sheet   cluster.Value[string]
	Reading sheet.Options
	rows    *scaffold.Layerer
}

func readConfig(dir string) (config, diag.List) {
	path := filepath.Join(dir, output.FleetFile)
	var findings diag.List
	data, err := manifest.ReadFile(path)
	if err != nil {
		findings.Errorf(diag.Pos{File: path}, codes.UnreadableFile, "cannot read it: %v", err).Fix("check its type and permissions")
		return config{}, findings
	}
	return parseConfig(path, data)
}

func parseConfig(path string, data []byte) (config, diag.List) {
	docs, findings := yamltree.Parse(path, data)
	if len(docs) > 1 {
		findings.Errorf(docs[1].Pos, codes.ExtraDocument, "%s must hold one document, and a second starts here", output.FleetFile).Fix(`remove the "---" between them`)
	}
	if findings.HasErrors() {
		return config{}, findings
	}
	docs = append(docs, &yamltree.Node{Kind: yamltree.Mapping, Pos: diag.Pos{File: path, Line: 1, Column: 1}})
	c, more := located.Read(located.Hints{}, func(r *located.Reader) config { return decodeConfig(r.Root(docs[0])) })
	return c, append(findings, more...)
}

func decodeConfig(o located.Field) (c config) {
	if version := o.Get("version"); version.Count().Or(scaffold.FleetVersion).V != scaffold.FleetVersion && version.Count().OK() {
		version.Errorf(codes.UnsupportedVersion, "the fleet has format version %d, and this agentgen reads version %d", version.Count().V, scaffold.FleetVersion).
			Fix("use a newer agentgen")
		o.Open()
		return c
	}
	c.Sheet = o.Get("sheet").Required(`the sheet's file, as in "sheet: sites.csv"`).File()
	c.Reading.Sheet = o.Get("worksheet").Text().V
	c.Reading.Columns = located.ListOf(o.Get("columns"), located.Field.Text).Values()
	addresses := func(key string) []netip.Addr { return located.ListOf(o.Get(key), located.Field.Addr).Values() }
	c.rows = new(scaffold.Layerer)
	c.rows.Defaults.Gateways, c.rows.Defaults.DNS = addresses("gateway"), addresses("dns")
	c.rows.Defaults.MachineNetworks = located.ListOf(o.Get("machineNetwork"), located.Field.Prefix).Values()
	c.rows.At = map[string]diag.Pos{"gateway": o.Get("gateway").Pos, "dns": o.Get("dns").Pos, "machine-network": o.Get("machineNetwork").Pos}
	return c
}
