package lab

import (
	"fmt"
	"os"
	"path/filepath"

	"agentgen/internal/media/configiso"
	"agentgen/internal/shared/exit"
	"agentgen/pkg/image"
)

// CheckMedium finds in an image what would otherwise show only as guests that never answer. It returns the image's
// absolute path, and a warning if the guests may not get far.
func (c *Config) CheckMedium(path string) (absolute, warning string, err error) {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return "", "", fmt.Errorf("there is no image at %s: run 'agentgen create image' first, or name one with --iso", path)
	}
	contents, err := image.ReadFile(path)
	switch {
	case err != nil:
		return "", "", err
	case !contents.Customised:
		return "", "", exit.InvalidInput.Errorf("%s is a base ISO, which knows nothing of the cluster: give it to 'agentgen create image --base-iso'", path)
	case contents.Architecture != c.Architecture:
		return "", "", exit.InvalidInput.Errorf("%s is for %s and the cluster is %s: run 'agentgen create image' again", path, contents.Architecture, c.Architecture)
	case contents.Minimal && c.Bridge == "" && len(c.Services) == 0:
		warning = "this is a minimal ISO, and the sealed guests cannot fetch its root file system: --expose its server, or use a full ISO"
	}
	absolute, err = filepath.Abs(path)
	return absolute, warning, err
}

// CheckConfigImage returns the absolute path of one that can be read. Whether it suits the guests is theirs to say.
func CheckConfigImage(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("there is no config image at %s: run 'agentgen create config-image' first", path)
	}
	if _, err := configiso.Read(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
