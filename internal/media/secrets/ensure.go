package secrets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/output"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
)

// Ensure returns the secrets for p, making those that auth/ lacks. It overwrites no file that it did not make.
func Ensure(ctx context.Context, dir string, p *plan.Plan) (*Secrets, error) {
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer auth.Close()
	s, err := Load(dir)
	changed := errors.Is(err, fs.ErrNotExist)
	if changed {
		s, err = generate(p)
	}
	if err != nil {
		return nil, err
	}
	if err := s.Matches(dir, &p.Cluster); err != nil {
		return nil, err
	}
	if s.OpenShift == nil && p.Mode.CreatesCluster() {
		changed = true
		if s.OpenShift, err = generateOpenShift(s); err != nil {
			return nil, err
		}
	}
	if s.Engine == nil && p.Mode.AddsNodes() {
		changed, s.Engine = true, new(Engine)
		if err := s.Engine.newEngineTokens(s.InfraEnvID); err != nil {
			return nil, err
		}
	}
	missing, err := s.missingCopies(dir)
	if err != nil {
		return nil, err
	}
	var changes []output.Change
	if changed {
		changes = append(changes, change(output.Replace, StoreFile, s.encode()))
	}
	for name, content := range missing {
		changes, s.written = append(changes, change(output.Add, name, content)), append(s.written, name)
	}
	return s, auth.Commit(ctx, changes...)
}

// ForPeople lists the files in auth/ with which people sign in to the cluster, and says which of them Ensure wrote.
func (s *Secrets) ForPeople(dir string) (files []output.Result) {
	for _, name := range []string{KubeconfigFile, PasswordFile} {
		files = append(files, output.Result{Path: Path(dir, name), Written: slices.Contains(s.written, name)})
	}
	return files
}

// Matches refuses secrets that were made for another cluster than c.
func (s *Secrets) Matches(dir string, c *plan.Cluster) error {
	if s.Name == c.Name && s.BaseDomain == c.BaseDomain {
		return nil
	}
	fix := "run 'agentgen rotate auth' to set it aside and make new secrets"
	if s.Engine != nil {
		fix = "remove that folder once its hosts have joined, or use another directory"
	}
	return fmt.Errorf("%s was made for the cluster %s.%s, not %s, and %w: %s", Path(dir, ""), s.Name, s.BaseDomain, c.Domain(), ErrForeign, fix)
}

// missingCopies returns the copies still to be written, and refuses a file that holds someone else's credentials.
func (s *Secrets) missingCopies(dir string) (map[string]string, error) {
	missing := s.copies()
	for _, name := range copyNames {
		want, wanted := missing[name]
		if !wanted {
			continue
		}
		have, err := os.ReadFile(Path(dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, exit.InvalidInput.Wrap(err)
		case !sameCredential(name, string(have), want):
			return nil, fmt.Errorf("%s holds credentials that agentgen did not make for this image, and %w: move it away, or run 'agentgen rotate auth' to set it aside",
				Path(dir, name), ErrForeign)
		}
		delete(missing, name)
	}
	return missing, nil
}

var clientKey = regexp.MustCompile(`client-key-data: (\S+)`)

// sameCredential allows for line endings, and for oc, which rewrites a kubeconfig when it changes project.
func sameCredential(name, have, want string) bool {
	if key := clientKey.FindStringSubmatch(want); name == KubeconfigFile && key != nil {
		return strings.Contains(have, key[1])
	}
	return strings.Join(strings.Fields(have), "") == strings.Join(strings.Fields(want), "")
}
