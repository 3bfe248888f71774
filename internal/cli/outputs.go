package cli

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"agentgen/internal/output"
)

// outputFile is a file that a command made, or found already made.
type outputFile struct {
	Path    string `json:"path"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
	Written bool   `json:"written"`
}

// listOutputs prints what a command made. Only JSON has digests, since hashing an ISO takes longer than making it.
func listOutputs(w io.Writer, format string, results []output.Result) (err error) {
	files := make([]outputFile, len(results))
	for i, r := range results {
		switch {
		case format == "json":
			files[i], err = describeFile(r)
		case r.Written:
			_, err = fmt.Fprintln(w, "Wrote", r.Path)
		default:
			_, err = fmt.Fprintln(w, "Kept", r.Path)
		}
		if err != nil {
			return err
		}
	}
	if format != "json" {
		return nil
	}
	return writeJSON(w, map[string]any{"outputs": files})
}

func describeFile(r output.Result) (outputFile, error) {
	f, err := os.Open(r.Path)
	if err != nil {
		return outputFile{}, err
	}
	defer f.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, f)
	return outputFile{r.Path, size, hex.EncodeToString(sum.Sum(nil)), r.Written}, err
}
