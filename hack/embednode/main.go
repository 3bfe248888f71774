// Command embednode compiles agentgen-node for each architecture, to where the build tag embednode finds it.
// Run it from the top of the checkout.
package main

import (
	"context"
	"log"

	"agentgen/internal/media/nodebin"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
)

func main() {
	for architecture, name := range plan.ImageArchitectures {
		node, err := nodebin.Compile(context.Background(), ".", architecture)
		if err == nil {
			err = atomicfile.WriteFile("internal/media/nodebin/embedded/"+name+".gz", node, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
