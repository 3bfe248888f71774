package render

import (
	"fmt"
	"strings"

	"agentgen/internal/windows"
)

// nodeGroup is the managed node group of one Windows version.
type nodeGroup struct {
	Version           windows.Version
	AMIType           string
	Min, Desired, Max int
}

// EKS returns a CloudFormation template with a managed node group for each Windows version, and their role.
func EKS(w *windows.Config) (Output, error) {
	var groups []nodeGroup
	for _, version := range w.Versions(windows.EKS) {
		groups = append(groups, newNodeGroup(w, version))
	}
	return fill(map[string]any{
		"Settings": w.EKS, "Groups": groups, "Subnets": strings.Join(w.EKS.Subnets.Values(), ","), "Taint": windows.EKS.Taint(),
	}, "eks.txt", "windows-nodegroup.yaml")
}

// newNodeGroup sizes a group by the listed hosts, within whichever sizes the user gave.
func newNodeGroup(w *windows.Config, version windows.Version) nodeGroup {
	e, listed := w.EKS, 0
	for _, h := range w.Hosts {
		if e.Version.OK() || h.Version.V == version {
			listed++
		}
	}
	desired := max(listed, 1, e.MinSize.V)
	desired = e.DesiredSize.Or(min(desired, e.MaxSize.Or(desired).V)).V
	return nodeGroup{
		Version: version, AMIType: fmt.Sprintf("WINDOWS_%s_%s_x86_64", strings.ToUpper(e.Edition.V), version),
		Min: e.MinSize.Or(min(desired, 1)).V, Desired: desired, Max: e.MaxSize.Or(max(desired, 1)).V,
	}
}
