package secrets

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"agentgen/internal/output"
)

// Once returns the file of that name in auth/, and has create make it if there is none. Of several runs at the same
// time only one creates it.
func Once(ctx context.Context, dir, name string, create func() ([]byte, error)) (data []byte, created bool, err error) {
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return nil, false, err
	}
	defer auth.Close()
	if data, err = os.ReadFile(Path(dir, name)); !errors.Is(err, fs.ErrNotExist) || exists(Path(dir, name)) {
		return data, false, err
	}
	if data, err = create(); err != nil {
		return nil, false, err
	}
	return data, true, auth.Commit(ctx, output.Change{Action: output.Add, Name: name, Content: data})
}
