package server

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"
)

const (
	// codeAlphabet has 32 signs that are hard to mistake for one another on a console.
	codeAlphabet = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"
	codeLength   = 8
	// codeShown is how long a code stays on the console. It is good for as long again, for whoever has just read it.
	codeShown      = 5 * time.Minute
	maxWrongCodes  = 5
	pairingLockout = time.Minute
)

var (
	errWrongCode     = errors.New("wrong code")
	errPairingLocked = errors.New("pairing is locked")
)

// pairing lets whoever sees the rendezvous host's console sign in. A code works once. The limit on guesses is
// for all clients together, because an address on the local network is easy to change.
type pairing struct {
	show func(code string, expires time.Time)

	mu                sync.Mutex
	current, previous string
	// renewAt is when the current code leaves the console, or when a lockout ends.
	renewAt time.Time
	wrong   int
}

// tick replaces the code when its time has come.
func (p *pairing) tick(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.renewIfDue(now)
}

func (p *pairing) renewIfDue(now time.Time) {
	switch {
	case now.Before(p.renewAt):
	case now.Sub(p.renewAt) < time.Minute:
		p.set(newCode(), p.current, now.Add(codeShown))
	default:
		p.set(newCode(), "", now.Add(codeShown))
	}
}

func (p *pairing) set(current, previous string, renewAt time.Time) {
	p.current, p.previous, p.renewAt, p.wrong = current, previous, renewAt, 0
	if current != "" {
		current = current[:codeLength/2] + "-" + current[codeLength/2:]
	}
	if p.show != nil {
		p.show(current, renewAt)
	}
}

// redeem uses up a code, which is in the form that normalizeCode gives.
func (p *pairing) redeem(code string, now time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.renewIfDue(now)
	switch {
	case p.current == "":
		return errPairingLocked
	case sameSecret(code, p.current) || sameSecret(code, p.previous):
		p.set(newCode(), "", now.Add(codeShown))
		return nil
	}
	if p.wrong++; p.wrong >= maxWrongCodes {
		p.set("", "", now.Add(pairingLockout))
	}
	return errWrongCode
}

func newCode() string {
	code := make([]byte, codeLength)
	_, _ = rand.Read(code) // it never fails
	for i, b := range code {
		code[i] = codeAlphabet[int(b)%len(codeAlphabet)]
	}
	return string(code)
}

func normalizeCode(typed string) string {
	return strings.ToUpper(strings.NewReplacer("-", "", " ", "").Replace(typed))
}
