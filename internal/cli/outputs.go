package cli

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// outputFile is a file that a create command made.
type outputFile struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// listOutputs prints what a create command made. Only JSON has digests, since hashing an ISO takes longer than making it.
func listOutputs(w io.Writer, format string, paths []string) error {
	if format != "json" {
		for _, path := range paths {
			if _, err := fmt.Fprintln(w, "Wrote", path); err != nil {
				return err
			}
		}
		return nil
	}
	files := make([]outputFile, len(paths))
	for i, path := range paths {
		var err error
		if files[i], err = describeFile(path); err != nil {
			return err
		}
	}
	return writeJSON(w, map[string]any{"outputs": files})
}

func describeFile(path string) (outputFile, error) {
	f, err := os.Open(path)
	if err != nil {
		return outputFile{}, err
	}
	defer f.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, f)
	return outputFile{path, size, hex.EncodeToString(sum.Sum(nil))}, err
}
