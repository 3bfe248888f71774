//go:build embednode

package nodebin

import _ "embed"

// hack/embednode writes these files.
var (
	//go:embed embedded/amd64.gz
	amd64 []byte
	//go:embed embedded/arm64.gz
	arm64 []byte
)

func init() { builtIn = map[string][]byte{"amd64": amd64, "arm64": arm64} }
