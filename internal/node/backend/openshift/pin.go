package openshift

import (
	"context"
	"fmt"
	"os"
	"strings"

	"agentgen/internal/shared/registry"
)

// pinFile holds a release's name by tag and, after a space, the name by digest that it was resolved to.
const pinFile = configDir + "/release"

// pinRelease gives the launcher's plan the digest of a mirrored release that is named by a tag, because neither podman nor
// the engine asks a digest mirror for a tag. The answer outlasts the process: a tag that moves must not split an install.
func (l *launcher) pinRelease(ctx context.Context) bool {
	tagged := l.plan.Release.Image
	if !registry.MirroredTag(l.plan.Cluster.Mirrors, tagged) {
		return true
	}
	kept, _ := os.ReadFile(l.sys.path(pinFile)) // Without the file, the tag has not been resolved yet.
	image, resolved := strings.CutPrefix(string(kept), tagged+" ")
	if !resolved {
		if !l.board.failing(checkRelease) {
			l.board.set(pending(checkRelease, fmt.Sprintf("Asking the mirror for the digest of %s.", tagged)))
		}
		pinned, search := l.sys.findRelease(ctx, l.plan)
		if pinned == "" {
			c := failed(checkRelease, fmt.Sprintf("Cannot learn the digest of %s. %s", tagged, search.Message), search.Fix)
			c.Tried = search.Tried
			l.board.set(c)
			return false
		}
		if err := l.sys.write(pinFile, []byte(tagged+" "+pinned), 0o644); err != nil {
			l.board.set(failed(checkRelease, fmt.Sprintf("Cannot store the release's digest: %v.", err), "See the rendezvous host's journal."))
			return false
		}
		image = pinned
	}
	p := *l.plan
	p.Release.Image = image
	l.plan = &p
	return true
}
