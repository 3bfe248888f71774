package secrets

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/crypto/bcrypt"

	"agentgen/internal/output"
	"agentgen/internal/shared/plan"
)

// pendingPasswordFile holds a new password from before the cluster is told until after it has answered.
const pendingPasswordFile = PasswordFile + ".new"

// Rotate makes new secrets for p. It returns the directory that now holds the old ones, or "" if there were none.
func Rotate(ctx context.Context, dir string, p *plan.Plan) (s *Secrets, aside string, err error) {
	if s, err = generate(p); err == nil && p.Mode.CreatesCluster() {
		s.OpenShift, err = generateOpenShift(s)
	}
	if err != nil {
		return nil, "", err
	}
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	defer auth.Close()
	files := s.copies()
	files[StoreFile] = s.encode()
	names := append([]string{StoreFile, pendingPasswordFile, linkFile, installedFile}, copyNames...)
	changes, aside, err := keepAside(dir, names...)
	if err != nil {
		return nil, "", err
	}
	for _, name := range names {
		if content, ok := files[name]; ok {
			changes = append(changes, change(output.Replace, name, content))
		} else {
			changes = append(changes, change(output.Remove, name, ""))
		}
	}
	if err := auth.Commit(ctx, changes...); err != nil {
		return nil, "", err
	}
	return s, aside, nil
}

// RotatePassword makes a kubeadmin password, has apply give its hash to the cluster, and then stores it. It returns the
// directory that holds the old one. When apply fails the cluster may still have taken the password, so it is kept,
// and the next call uses it again.
func RotatePassword(ctx context.Context, dir string, apply func(hash plan.Secret) error) (aside string, err error) {
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return "", err
	}
	defer auth.Close()
	s, err := Load(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	password, hash, err := pendingPassword(ctx, auth, dir)
	if err != nil {
		return "", err
	}
	if err := apply(hash); err != nil {
		return "", fmt.Errorf("%w (in case the cluster took the new password, it is in %s)", err, Path(dir, pendingPasswordFile))
	}
	changes, aside, err := keepAside(dir, PasswordFile)
	if err != nil {
		return "", err
	}
	if s != nil && s.OpenShift != nil {
		s.OpenShift.Password, s.OpenShift.PasswordHash = password, hash
		changes = append(changes, change(output.Replace, StoreFile, s.encode()))
	}
	changes = append(changes, change(output.Replace, PasswordFile, string(password)), change(output.Remove, pendingPasswordFile, ""))
	// The cluster has the password, so Ctrl-C comes too late.
	if err := auth.Commit(context.WithoutCancel(ctx), changes...); err != nil {
		return "", fmt.Errorf("%w (the cluster's new password is in %s)", err, Path(dir, pendingPasswordFile))
	}
	return aside, nil
}

func pendingPassword(ctx context.Context, auth *output.Folder, dir string) (password, hash plan.Secret, err error) {
	if text, err := os.ReadFile(Path(dir, pendingPasswordFile)); err == nil && len(text) == passwordLength {
		sum, err := bcrypt.GenerateFromPassword(text, passwordCost)
		return plan.Secret(text), plan.Secret(sum), err
	}
	if password, hash, err = newPassword(); err != nil {
		return "", "", err
	}
	return password, hash, auth.Commit(ctx, change(output.Replace, pendingPasswordFile, string(password)))
}

// keepAside returns the changes that copy those of names that exist into a new directory under auth/.
func keepAside(dir string, names ...string) (changes []output.Change, aside string, err error) {
	folder := time.Now().UTC().Format("old-20060102-150405-") + rand.Text()[:8]
	for _, name := range names {
		if old, err := os.ReadFile(Path(dir, name)); err == nil {
			changes, aside = append(changes, change(output.Add, filepath.Join(folder, name), string(old))), Path(dir, folder)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, "", err
		}
	}
	return changes, aside, nil
}
