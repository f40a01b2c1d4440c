package webui

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"sync"
	"time"

	"weir/store/rules"
)

var (
	errWrongPassword = refuse(http.StatusUnauthorized, "wrong password")
	errTooManyTries  = refuse(http.StatusTooManyRequests, "too many wrong passwords; wait a few seconds and try again")
)

// guard checks passwords, one at a time so that guessing cannot take more than one core.
type guard struct {
	store *rules.Store
	fixed bool // the password came from the environment, and the stored one is ignored

	mu       sync.Mutex
	throttle throttle
	// Once the password behind knownHash has been seen, its digest settles every later
	// attempt, so that polling with Basic auth stays cheap.
	known       bool
	knownHash   string
	knownDigest [sha256.Size]byte
}

func newGuard(store *rules.Store, password string) *guard {
	g := &guard{store: store, throttle: throttle{paidUntil: map[string]time.Time{}}}
	if password != "" {
		g.fixed, g.known, g.knownDigest = true, true, sha256.Sum256([]byte(password))
	}
	return g
}

// hash identifies the password in force. Another process may change it at any time.
func (g *guard) hash() (string, error) {
	if g.fixed {
		return "", nil
	}
	return g.store.PasswordHash()
}

// check returns nil if password is the one behind hash.
func (g *guard) check(ctx context.Context, address, password, hash string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	wait := g.throttle.wait(address, time.Now())
	if wait > longestWait {
		return errTooManyTries
	}
	g.throttle.charge(address, time.Now())
	if wait > 0 {
		g.mu.Unlock()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		g.mu.Lock()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}

	right, err := g.matches(password, hash)
	switch {
	case err != nil:
		return err
	case right:
		g.throttle.refund(address, time.Now())
		return nil
	case wait > 0:
		return errTooManyTries
	}
	return errWrongPassword
}

func (g *guard) matches(password, hash string) (bool, error) {
	digest := sha256.Sum256([]byte(password))
	if g.known && g.knownHash == hash {
		return subtle.ConstantTimeCompare(digest[:], g.knownDigest[:]) == 1, nil
	}
	right, err := matchesHash(password, hash)
	if right {
		g.known, g.knownHash, g.knownDigest = true, hash, digest
	}
	return right, err
}
