package cli

import (
	"io"

	"agentgen/internal/shared/redact"
)

// hide takes a set of secrets out of all that the command prints from here on.
func (a *app) hide(secrets *redact.Redactor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.secrets = append(a.secrets, secrets)
}

// cleared is standard output or standard error. A secret is found only within one write.
type cleared struct {
	app   *app
	to    io.Writer
	clear func(*redact.Redactor, string) string
}

func (c cleared) Write(p []byte) (int, error) {
	text := string(p)
	c.app.mu.Lock()
	for _, secrets := range c.app.secrets {
		text = c.clear(secrets, text)
	}
	c.app.mu.Unlock()
	if _, err := io.WriteString(c.to, text); err != nil {
		return 0, err
	}
	return len(p), nil
}
