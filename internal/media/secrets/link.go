package secrets

import (
	"context"
	"html"

	"agentgen/internal/output"
)

const linkFile = "sign-in.html"

// SaveLink writes a page that leads to link, and returns its path. A browser is given that path, because any user of
// the machine could read the link in its arguments.
func SaveLink(ctx context.Context, dir, link string) (path string, err error) {
	auth, err := output.OpenAuth(ctx, dir)
	if err != nil {
		return "", err
	}
	defer auth.Close()
	link = html.EscapeString(link)
	page := `<!doctype html><title>agentgen</title><meta http-equiv="refresh" content="0; url=` + link + `"><a href="` + link + `">Open the page</a>` + "\n"
	return Path(dir, linkFile), auth.Commit(ctx, change(output.Replace, linkFile, page))
}
