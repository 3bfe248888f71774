package manifest

import (
	"os"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
)

// imagePolicy decides whether the cluster is to demand signed images. The key in agentgen.yaml outranks the variable,
// which openshift-install takes as set whatever its value.
func (l *loader) imagePolicy(off cluster.Value[bool]) {
	cause, fix := "engine.disableImagePolicy is true", "remove the key"
	if value := os.Getenv(engine.ImagePolicyVariable); value != "" && off.State == cluster.Absent {
		off = cluster.At(true, diag.Pos{File: "$" + engine.ImagePolicyVariable})
		cause, fix = "the variable is set, to "+located.Clip(value), "unset the variable: any value turns the check off"
	}
	if s := &l.c.Settings; off.V && s.Mode.CreatesCluster() {
		s.Engine.DisableImagePolicy = true
		l.Findings.Warnf(off.Pos, codes.ImagePolicyOff, "the cluster will not check the signatures of OpenShift's images, because %s", cause).
			Fix("unless the release's signatures cannot be had, as for a nightly build, %s", fix)
	}
}
