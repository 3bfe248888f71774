package openshift

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

// pullTimeout ends a pull that has stalled. The next one keeps the layers that were finished.
const pullTimeout = time.Hour

// imagePattern keeps a pull spec from being read as an option or as several words.
var imagePattern = regexp.MustCompile(`^[A-Za-z0-9\[][A-Za-z0-9._:/@\[\]-]*$`)

// puller fetches images with podman, and shows on a board how that goes.
type puller struct {
	sys   *system
	plan  *plan.Plan
	board *board
}

// pull makes one try, and reports whether the image is now on this host. A failure stays on the board
// during the next try, until layers arrive.
func (p *puller) pull(ctx context.Context, id, what, image string) bool {
	if !imagePattern.MatchString(image) {
		p.board.set(failed(id, fmt.Sprintf("The name of %s, %q, is not a pull spec.", what, image), "Correct it and run agentgen apply."))
		return false
	}
	if _, err := p.sys.run(ctx, "podman", "image", "exists", image); err == nil {
		return true
	}
	if !p.board.failing(id) {
		p.board.set(pending(id, fmt.Sprintf("Pulling %s, %s.", what, image)))
	}
	err := p.fetch(ctx, image, func(layers int) {
		p.board.set(pending(id, fmt.Sprintf("Pulling %s, %s: at layer %d.", what, image, layers)))
	})
	if err != nil && ctx.Err() == nil {
		cause := longDigest.ReplaceAllString(err.Error(), "$1…")
		c := failed(id, fmt.Sprintf("Cannot pull %s: %s", what, cause), p.advice(image, cause))
		c.Tried = "podman pull " + image + ", again and again"
		p.board.set(c)
	}
	return err == nil
}

func (p *puller) fetch(ctx context.Context, image string, progress func(layers int)) error {
	if err := p.sys.write(authFile, []byte(p.plan.Cluster.PullSecret), 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	log := &pullLog{progress: progress, layers: map[string]bool{}}
	err := p.sys.exec(ctx, io.Discard, log, "podman", "pull", "--authfile="+authFile, image)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("timeout: not finished after %v", pullTimeout)
	}
	if _, words, found := strings.Cut(log.text.String(), "Error: "); err != nil && found {
		return errors.New(lastLines(words, 20))
	}
	return err
}

var layerPattern = regexp.MustCompile(`(?m)^Copying blob (?:sha256:)?([0-9a-f]{12})`)

// pullLog takes podman's standard error, and counts the layers that it names.
type pullLog struct {
	text     bytes.Buffer
	layers   map[string]bool
	progress func(layers int)
}

func (l *pullLog) Write(data []byte) (int, error) {
	start := bytes.LastIndexByte(l.text.Bytes(), '\n') + 1
	l.text.Write(data)
	for _, m := range layerPattern.FindAllSubmatch(l.text.Bytes()[start:], -1) {
		if id := string(m[1]); !l.layers[id] {
			l.layers[id] = true
			l.progress(len(l.layers))
		}
	}
	return len(data), nil
}

var (
	// mirrorsAnswer finds what the mirrors said. podman adds the source's failure, which at an offline site is no news.
	mirrorsAnswer = regexp.MustCompile(`(?s)\(Mirrors also failed: \[(.*)\]\)`)
	longDigest    = regexp.MustCompile(`(sha256:[0-9a-f]{12})[0-9a-f]{52}`)
)

// pullAdvice goes from the most telling words to the least.
var pullAdvice = []struct {
	words *regexp.Regexp
	fix   string
}{
	{regexp.MustCompile(`no space left`), "The live system keeps images in memory: give this host more."},
	{regexp.MustCompile(`certificate has expired or is not yet valid`), "Set this host's clock, or renew the registry's certificate."},
	{regexp.MustCompile(`x509:`), "Put the registry's CA certificate in additionalTrustBundle, check that the certificate names the registry, and run agentgen apply."},
	{regexp.MustCompile(`(?i)proxyconnect|proxy authentication`), "Check the proxy's address and password, or add the registry to noProxy."},
	{regexp.MustCompile(`(?i)unauthorized|authentication required|invalid username/password|denied`), "The registry refused the pull secret. Put working credentials for it in pullSecret and run agentgen apply."},
	{regexp.MustCompile(`(?i)manifest unknown|name unknown|not found`), "The registry does not have this image: mirror the whole release to it, or correct the release's name."},
	{regexp.MustCompile(`connection (refused|reset)|EOF|no route to host|Service Unavailable|Bad Gateway`), "Start the registry, or open the way to it. The pull goes on by itself."},
	{regexp.MustCompile(`no such host|lookup `), "Make the registry's name resolve through this host's DNS servers. The pull goes on by itself."},
}

func (p *puller) advice(image, cause string) string {
	if registry.NeedsDigest(p.plan.Cluster.Mirrors, image) {
		return "Mirrors serve digests only, and this image is named by a tag. Name it by its digest under engine.images in agentgen.yaml, and run agentgen apply."
	}
	if m := mirrorsAnswer.FindStringSubmatch(cause); m != nil {
		cause = m[1]
	}
	for _, a := range pullAdvice {
		if a.words.MatchString(cause) {
			return a.fix
		}
	}
	return "Check the route, firewall and proxy between this host and the registry. The pull goes on by itself."
}
