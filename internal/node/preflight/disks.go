package preflight

import (
	"context"
	"fmt"

	"agentgen/internal/shared/api"
)

// checkBootLabels warns of an older CoreOS, which is harmless only on the disk that the install erases.
func checkBootLabels(_ context.Context, s *site) []api.Check {
	var problems []string
	eligible := 0
	for _, disk := range s.machine.Disks() {
		if disk.Eligibility.Eligible {
			eligible++
			if s.machine.HasBootLabel(disk) {
				problems = append(problems, fmt.Sprintf("%s holds a file system labelled boot, as an earlier CoreOS does.", disk.Path))
			}
		}
	}
	if eligible < 2 {
		return nil
	}
	return []api.Check{verdict(api.Check{
		ID: "boot-label", Category: "hardware", Advisory: true, Message: "No disk holds an earlier CoreOS.",
		Tried: "Read the labels of the file systems on each disk.",
		Fix:   "Unless you install to that disk, wipe it first: CoreOS does not start while two disks have that label.",
	}, problems)}
}
