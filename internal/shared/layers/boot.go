package layers

import (
	"fmt"
	"slices"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// CheckPush refuses a plan that differs from the running one in what only a boot can change, and names all of that.
func CheckPush(running, next *plan.Plan) error {
	var names []string
	a, b := &running.Cluster, &next.Cluster
	for _, setting := range []struct {
		name    string
		differs bool
	}{
		{"the cluster's name", a.Name != b.Name},
		{"baseDomain", a.BaseDomain != b.BaseDomain},
		{"the architecture", a.Architecture != b.Architecture},
		{"the install mode", running.Mode != next.Mode},
		{"fips", a.FIPS != b.FIPS},
		{"kernelArguments", !slices.Equal(running.BootArguments, next.BootArguments)},
	} {
		if setting.differs {
			names = append(names, setting.name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("only a new image and a boot can change %s", prose.List(names))
	}
	return nil
}
