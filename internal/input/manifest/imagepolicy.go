package manifest

import (
	"os"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/engine"
)

// imagePolicy decides whether the cluster is to demand signed images. The key in agentgen.yaml outranks the variable,
// which openshift-install takes as set whatever its value.
func (l *loader) imagePolicy(off cluster.Value[bool]) {
	if off.State == cluster.Absent {
		off.V = os.Getenv(engine.ImagePolicyVariable) != ""
	}
	l.c.Settings.Engine.DisableImagePolicy = off.V && l.c.Settings.Mode.CreatesCluster()
}
