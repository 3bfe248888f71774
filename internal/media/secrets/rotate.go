package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/crypto/bcrypt"

	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
)

// pendingPasswordFile holds a new password from before the cluster is told until after it has answered.
const pendingPasswordFile = PasswordFile + ".new"

// Rotate makes new secrets for p. It returns the directory that now holds the old ones, or "" if there were none.
func Rotate(dir string, p *plan.Plan) (s *Secrets, aside string, err error) {
	unlock, err := lock(dir)
	if err != nil {
		return nil, "", err
	}
	defer unlock()
	if aside, err = setAside(dir, append([]string{pendingPasswordFile, StoreFile}, copyNames...)...); err != nil {
		return nil, "", err
	}
	s, err = ensure(dir, p)
	return s, aside, err
}

// RotatePassword makes a kubeadmin password, has apply give its hash to the cluster, and then stores it. It returns the
// directory that holds the old one. When apply fails the cluster may still have taken the password, so it is kept,
// and the next call uses it again.
func RotatePassword(dir string, apply func(hash plan.Secret) error) (aside string, err error) {
	unlock, err := lock(dir)
	if err != nil {
		return "", err
	}
	defer unlock()
	s, err := Load(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	password, hash, err := pendingPassword(dir)
	if err != nil {
		return "", err
	}
	if err := apply(hash); err != nil {
		return "", fmt.Errorf("%w (in case the cluster took the new password, it is in %s)", err, Path(dir, pendingPasswordFile))
	}
	if aside, err = setAside(dir, PasswordFile); err != nil {
		return "", err
	}
	if s != nil && s.OpenShift != nil {
		s.OpenShift.Password, s.OpenShift.PasswordHash = password, hash
		if err := s.save(dir); err != nil {
			return "", err
		}
	}
	return aside, os.Rename(Path(dir, pendingPasswordFile), Path(dir, PasswordFile))
}

func pendingPassword(dir string) (password, hash plan.Secret, err error) {
	path := Path(dir, pendingPasswordFile)
	if text, err := os.ReadFile(path); err == nil && len(text) == passwordLength {
		sum, err := bcrypt.GenerateFromPassword(text, passwordCost)
		return plan.Secret(text), plan.Secret(sum), err
	}
	if password, hash, err = newPassword(); err != nil {
		return "", "", err
	}
	return password, hash, atomicfile.WriteFile(path, []byte(password), 0o600)
}

// setAside moves those of names that exist into a new directory under auth/.
func setAside(dir string, names ...string) (aside string, err error) {
	for _, name := range names {
		if !exists(Path(dir, name)) {
			continue
		}
		if aside == "" {
			if aside, err = os.MkdirTemp(Path(dir, ""), time.Now().UTC().Format("old-20060102-150405-")); err != nil {
				return "", err
			}
		}
		if err := os.Rename(Path(dir, name), filepath.Join(aside, name)); err != nil {
			return "", err
		}
	}
	return aside, nil
}
