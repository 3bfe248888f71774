package secrets

import (
	"bytes"
	"context"
	"os"

	"agentgen/internal/output"
)

// AmendKubeconfig replaces auth/kubeconfig with what edit makes of it, if that differs. Images stay the same, since they
// are made from agentgen.json, and builds accept the file for as long as it holds its key.
func AmendKubeconfig(ctx context.Context, dir string, edit func([]byte) ([]byte, error)) (changed bool, err error) {
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return false, err
	}
	defer auth.Close()
	before, err := os.ReadFile(Path(dir, KubeconfigFile))
	if err != nil {
		return false, err
	}
	after, err := edit(before)
	if err != nil || bytes.Equal(before, after) {
		return false, err
	}
	return true, auth.Commit(ctx, change(output.Replace, KubeconfigFile, string(after)))
}
