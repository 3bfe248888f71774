package secrets

import (
	"errors"
	"io/fs"
	"os"

	"agentgen/internal/shared/atomicfile"
)

// Once returns the file of that name in auth/, and has create make it if there is none. Of several runs at the same
// time only one creates it.
func Once(dir, name string, create func() ([]byte, error)) (data []byte, created bool, err error) {
	unlock, err := lock(dir)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	if data, err = os.ReadFile(Path(dir, name)); !errors.Is(err, fs.ErrNotExist) || exists(Path(dir, name)) {
		return data, false, err
	}
	if data, err = create(); err != nil {
		return nil, false, err
	}
	return data, true, atomicfile.WriteFile(Path(dir, name), data, 0o600)
}
