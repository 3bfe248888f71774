package osinstall

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agentgen/internal/shared/atomicfile"
)

// formatVersion is that of every file that this package stores. They last only as long as one boot of one image.
const formatVersion = 1

// load reads a stored value. A file that is not there is no error.
func load(path string, into any) (found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", path, err)
	}
	return true, nil
}

func store(path string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = atomicfile.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}
