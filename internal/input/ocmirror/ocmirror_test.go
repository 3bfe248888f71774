package ocmirror_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/input/ocmirror"
	"agentgen/internal/shared/registry"
)

// The signatures in testdata were made by GnuPG, with a key that was thrown away.
func TestTheReleaseIsChosenFromTheResults(t *testing.T) {
	const (
		public = registry.PublicRelease
		digest = "@sha256:5d591a70c92a6dfa3b6b948ffe5e5eac7ab339c49005744006aa0dd9d6d98898"
	)
	of := func(letter string) string { return "@sha256:" + strings.Repeat(letter, 64) }
	unreadable, unsigned, noRelease := [2]string{`ow[\w+/]{40,}=*`, "owGbwMvM"}, [2]string{`sha256-\w+-1`, "other"}, [2]string{"quay.io/openshift-release-dev", "example.com/x"}
	for name, tc := range map[string]struct {
		dir, asked, architecture string
		edit                     [2]string
		want, finding            string
	}{
		"the only one":              {dir: "v2", want: public + ":4.21.0-x86_64" + digest},
		"by version":                {dir: "v2/working-dir", asked: "v4.21.0", want: public + ":4.21.0-x86_64" + digest},
		"by tag":                    {dir: "v2/working-dir/cluster-resources", asked: public + ":4.21.0-x86_64", want: public + ":4.21.0-x86_64" + digest},
		"by another digest":         {dir: "v2", asked: public + of("f"), want: public + of("f")},
		"from elsewhere":            {dir: "v2", asked: "example.com/release:1", want: "example.com/release:1"},
		"another version":           {dir: "v2", asked: "4.21.1", finding: "error[invalid-release]: oc-mirror's results have no release 4.21.1, only 4.21.0-x86_64"},
		"another architecture":      {dir: "v2", architecture: "arm64", finding: "no release for this architecture"},
		"a signature of another":    {dir: "v2", edit: [2]string{"sha256-5d", "sha256-6d"}, want: public + strings.Replace(digest, "5d", "6d", 1)},
		"unreadable, with a name":   {dir: "v2", edit: unreadable, asked: "4.21.3", want: public + ":4.21.3-x86_64" + digest, finding: "nothing shows that it is 4.21.3"},
		"unsigned, with a name":     {dir: "v2", edit: unsigned, asked: "4.21.3", want: "4.21.3"},
		"unsigned":                  {dir: "v2", edit: unsigned, finding: "do not say which release"},
		"only operators":            {dir: "v2", edit: [2]string{noRelease[0] + "|release-images", noRelease[1]}, asked: "4.21.0", finding: "copied no release"},
		"several":                   {dir: "v1", finding: "several releases: 4.13.12-x86_64, 4.13.5-x86_64, 4.13.9-x86_64"},
		"one of several":            {dir: "v1", asked: "4.13.9", want: public + ":4.13.9-x86_64" + of("b")},
		"one for the architecture":  {dir: "v1", architecture: "arm64", want: public + ":4.13.9-aarch64" + of("c")},
		"only in mapping.txt":       {dir: "v1/results-1767150000", asked: "4.13.12", want: public + ":4.13.12-x86_64" + of("d")},
		"carried through a Windows": {dir: "v1", edit: [2]string{"\n", "\r\n"}, asked: "4.13.12", want: public + ":4.13.12-x86_64" + of("d")},
	} {
		root := edited(t, tc.edit)
		results, findings := ocmirror.Read(filepath.Join(root, tc.dir))
		added, more := results.Add(&cluster.Cluster{}, cluster.Value[string]{V: tc.asked}, tc.architecture, nil)
		findings.Add(more...)
		if got := findings.String(); !findings.HasErrors() && added.Release != tc.want || !strings.Contains(got, tc.finding) || tc.finding == "" && got != "" {
			t.Errorf("%s: got %q and\n%s\nwant %q and %q", name, added.Release, got, tc.want, tc.finding)
		}
	}
}

// edited copies testdata, with a pattern replaced in every file.
func edited(t *testing.T, edit [2]string) string {
	root := t.TempDir()
	err := os.CopyFS(root, os.DirFS("testdata"))
	if err == nil && edit[0] != "" {
		err = filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
				return os.WriteFile(path, regexp.MustCompile(edit[0]).ReplaceAll(data, []byte(edit[1])), 0o600)
			}
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}
