package server

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"sync"
)

// maxSessions bounds the browsers that are signed in. One more signs out the oldest.
const maxSessions = 256

// sessions are the browsers that have signed in. They have no expiry time, which a host's clock could not be trusted
// with: they end with the live system.
type sessions struct {
	store store
	mu    sync.Mutex
	// hashes are of each cookie's value with the token's hash, so that a new token ends them all.
	hashes []string
}

func loadSessions(from store) *sessions {
	s := &sessions{store: from}
	if err := from.read(sessionsFile, &s.hashes); err != nil {
		s.hashes = nil // everyone signs in again
	}
	return s
}

func (s *sessions) hash(value string) string { return hashHex(s.store.auth.TokenSHA256 + value) }

// start returns a new cookie value. It works even if the error says that it will not survive a restart.
func (s *sessions) start() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value := rand.Text()
	s.hashes = append(s.hashes[max(0, len(s.hashes)-maxSessions+1):], s.hash(value))
	return value, s.store.write(sessionsFile, s.hashes)
}

func (s *sessions) end(value string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.hashes, s.hash(value))
	if i < 0 {
		return nil
	}
	s.hashes = slices.Delete(s.hashes, i, i+1)
	return s.store.write(sessionsFile, s.hashes)
}

func (s *sessions) has(value string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.hashes, s.hash(value))
}

func hashHex(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// sameSecret compares in constant time. An empty secret matches nothing.
func sameSecret(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
