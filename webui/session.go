package webui

import (
	"crypto/rand"
	"sync"
	"time"
)

const (
	sessionIdle = 12 * time.Hour
	maxSessions = 256
)

type session struct {
	passwordHash string // a new password ends the session
	used         time.Time
}

// sessions are the page's logins. They live in memory, so a restart ends them.
type sessions struct {
	mu      sync.Mutex
	byToken map[string]*session
}

func (s *sessions) start(passwordHash string) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byToken) >= maxSessions {
		delete(s.byToken, s.idlest())
	}
	token = rand.Text()
	s.byToken[token] = &session{passwordHash: passwordHash, used: time.Now()}
	return token
}

func (s *sessions) idlest() (token string) {
	for candidate, session := range s.byToken {
		if token == "" || session.used.Before(s.byToken[token].used) {
			token = candidate
		}
	}
	return token
}

// use reports whether token is a live session, and keeps it alive.
func (s *sessions) use(token, passwordHash string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byToken[token]
	if found == nil || found.passwordHash != passwordHash || time.Since(found.used) > sessionIdle {
		return false
	}
	found.used = time.Now()
	return true
}

func (s *sessions) end(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byToken, token)
}
