//go:build lab

package baseiso

import (
	"testing"

	"agentgen/test/registry"
)

func TestLabFromRealRegistry(t *testing.T) { testFromMirror(t, registry.Start) }
