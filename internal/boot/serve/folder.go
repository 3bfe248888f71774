package serve

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"sync"

	"agentgen/internal/media/build"
)

// Folder is the files under one secret. A server has one, and one more for each site of a fleet.
type Folder struct {
	server *Server
	// site is empty for the server's own folder.
	site   string
	secret string
	// files holds a source by each name.
	files sync.Map
}

// source gives a file's content, which it may make at the first call.
type source func() (build.Content, error)

// NewFolder adds an empty folder for a site.
func (s *Server) NewFolder(site string) *Folder {
	f := &Folder{server: s, site: site}
	f.moveTo(strings.ToLower(rand.Text()))
	return f
}

// folderKey is a digest, so that the time of a look-up tells nothing of any secret.
func folderKey(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

func (f *Folder) moveTo(secret string) {
	f.server.folders.CompareAndDelete(folderKey(f.secret), f)
	f.secret = secret
	f.server.folders.Store(folderKey(secret), f)
}

// find returns a file's source, and what the log calls it.
func (s *Server) find(secret, name string) (content source, label string, found bool) {
	folder, found := s.folders.Load(folderKey(secret))
	if !found {
		return nil, "", false
	}
	f := folder.(*Folder)
	file, found := f.files.Load(name)
	if !found {
		return nil, "", false
	}
	return file.(source), strings.TrimPrefix(f.site+"/"+name, "/"), true
}

// BaseURL returns the URL under which the files lie. It holds the secret.
func (f *Folder) BaseURL() string { return f.server.root.JoinPath(f.secret).String() }

// Add offers a file and returns its URL.
func (f *Folder) Add(name string, content build.Content) string {
	return f.add(name, func() (build.Content, error) { return content, nil })
}

func (f *Folder) add(name string, content source) string {
	f.files.Store(name, content)
	return f.server.root.JoinPath(f.secret, name).String()
}
