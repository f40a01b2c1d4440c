package webui

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest/servertest"
	"weir/store/rules"
)

func noPassword(_ *Config, d *Deps) { d.Password = "" }

// logIn returns the header that carries a new session.
func (r *rig) logIn(password string) []string {
	r.t.Helper()
	set := r.send("POST /api/login", `{"password":"`+password+`"}`).is(http.StatusNoContent).header.Get("Set-Cookie")
	cookie, err := http.ParseSetCookie(set)
	servertest.Must(r.t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure != (r.server.scheme == "https") {
		r.t.Errorf("the cookie is %s", set)
	}
	return []string{"Cookie", cookie.Name + "=" + cookie.Value}
}

func TestOnlyHealthAndThePageItselfNeedNoPassword(t *testing.T) {
	r := newRig(t)
	for pattern := range r.server.guardedRoutes() {
		line := strings.NewReplacer("{id}", "overheat", "{name}", "trusted", "{action}", "forget").Replace(pattern)
		if a := r.send(line, "{}").is(http.StatusUnauthorized); !strings.HasPrefix(a.header.Get("WWW-Authenticate"), "Basic") {
			t.Errorf("%s gives no challenge", line)
		}
	}
	r.send("GET /healthz", "").is(http.StatusOK)
	r.send("GET /page/app.js", "").is(http.StatusOK)
	index := r.send("GET /", "").is(http.StatusOK).has("<title>weir</title>")
	if policy := index.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	r.send("GET /api/status", "", basic("")...).is(http.StatusUnauthorized)
	r.get("/metrics").has("weir_messages_total")
}

func TestASessionLastsUntilLogout(t *testing.T) {
	r := newRig(t)
	r.send("POST /api/login", `{"password":"wrong"}`).is(http.StatusUnauthorized)
	session := r.logIn(testPassword)
	r.send("GET /api/status", "", session...).is(http.StatusOK)
	r.send("POST /api/logout", "", session...).is(http.StatusNoContent)
	r.send("GET /api/status", "", session...).is(http.StatusUnauthorized)
}

func TestSessionsExpireAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sessions{byToken: map[string]*session{}}
		busy := s.start("")
		for range 2 * maxSessions {
			time.Sleep(time.Hour)
			if !s.use(busy, "") {
				t.Fatal("a session in use has ended")
			}
			s.start("")
		}
		time.Sleep(sessionIdle + time.Second)
		if s.use(busy, "") || len(s.byToken) > maxSessions {
			t.Errorf("an idle session lives on, among %d", len(s.byToken))
		}
	})
}

func TestThePasswordIsMadeOnceAndStoredHashed(t *testing.T) {
	first := newRig(t, noPassword)
	password := first.server.FirstPassword()
	if hash, err := first.deps.Rules.PasswordHash(); err != nil || len(password) < 16 || hash == "" || strings.Contains(hash, password) {
		t.Fatalf("password %q, hash %q, %v", password, hash, err)
	}
	second := newRig(t, noPassword, func(_ *Config, d *Deps) { d.Rules = first.deps.Rules })
	if again := second.server.FirstPassword(); again != "" {
		t.Errorf("a second start made the password %q", again)
	}
	second.send("GET /api/status", "", basic("")...).is(http.StatusUnauthorized)
	second.send("GET /api/status", "", basic(password)...).is(http.StatusOK)
	second.send("GET /api/status", "", basic(password+"x")...).is(http.StatusUnauthorized)

	third := newRig(t, func(_ *Config, d *Deps) { d.Rules = first.deps.Rules })
	third.send("GET /api/status", "", basic(password)...).is(http.StatusUnauthorized)
}

func TestANewPasswordEndsTheOldOneAndItsSessions(t *testing.T) {
	r := newRig(t, noPassword)
	old := r.server.FirstPassword()
	session := r.logIn(old)
	for _, unfit := range []string{"short", "\uFEFFsaved by Notepad"} {
		if err := SetPassword(r.deps.Rules, unfit); !errors.Is(err, ErrUnfitPassword) {
			t.Errorf("SetPassword(%q) = %v", unfit, err)
		}
	}
	fresh, err := ResetPassword(r.deps.Rules)
	servertest.Must(t, err)
	r.send("GET /api/status", "", session...).is(http.StatusUnauthorized)
	r.send("GET /api/status", "", basic(old)...).is(http.StatusUnauthorized)
	r.send("GET /api/status", "", basic(fresh)...).is(http.StatusOK)
}

func TestAPasswordThatCannotBeStoredStillWorks(t *testing.T) {
	r := newRig(t, noPassword, func(_ *Config, d *Deps) {
		dir := filepath.Join(t.TempDir(), "data")
		var err error
		d.Rules, err = rules.Open(dir, rules.Options{})
		servertest.Must(t, err)
		servertest.Must(t, os.Symlink("unmounted/data", dir))
	})
	r.send("GET /metrics", "", basic(r.server.FirstPassword())...).is(http.StatusOK)
}

func TestWrongPasswordsAreSlowedButTheRightOneGetsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuard(nil, testPassword)
		try := func(address, password string, want error, wantWait time.Duration) {
			t.Helper()
			started := time.Now()
			if err := g.check(t.Context(), address, password, ""); !errors.Is(err, want) || time.Since(started) != wantWait {
				t.Errorf("%v after %v, want %v after %v", err, time.Since(started), want, wantWait)
			}
		}
		for range 100 {
			try("a", testPassword, nil, 0)
		}
		for range freeFailures {
			try("a", "wrong", errWrongPassword, 0)
		}
		for range 20 {
			try("a", "wrong", errTooManyTries, failureCost)
		}
		try("b", testPassword, nil, 0)
		try("a", testPassword, nil, failureCost)
		try("a", testPassword, nil, 0)

		var together sync.WaitGroup
		for range 50 {
			together.Go(func() { _ = g.check(t.Context(), "a", "wrong", "") })
		}
		synctest.Wait()
		try("a", testPassword, errTooManyTries, 0)
		together.Wait()
		try("a", testPassword, nil, failureCost)
	})
}

func TestTheThrottleIsBounded(t *testing.T) {
	limiter, now := throttle{paidUntil: map[string]time.Time{}}, time.Now()
	for i := range maxAddresses + 100 {
		limiter.charge(strconv.Itoa(i), now)
	}
	if len(limiter.paidUntil) > maxAddresses+1 || limiter.wait("new", now) == 0 || limiter.wait("new", now.Add(time.Hour)) > 0 {
		t.Errorf("%d addresses; a new one waits %v", len(limiter.paidUntil), limiter.wait("new", now))
	}
}

func TestWrongPasswordsDoNotDisturbASession(t *testing.T) {
	r := newRig(t)
	session := r.logIn(testPassword)
	for range 1000 {
		r.server.guard.throttle.charge("127.0.0.1", time.Now())
	}
	if a := r.send("GET /api/status", "", basic("wrong")...).is(http.StatusTooManyRequests); a.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	r.send("GET /api/status", "", session...).is(http.StatusOK)
}

func TestAnotherSiteCannotMakeChanges(t *testing.T) {
	r := newRig(t)
	r.curl("DELETE /api/rules/overheat", "", "Origin", "http://elsewhere.example").is(http.StatusForbidden)
	r.curl("DELETE /api/rules/overheat", "", "Sec-Fetch-Site", "same-site").is(http.StatusForbidden)
	r.curl("DELETE /api/rules/overheat", "", "Origin", r.server.URL()).is(http.StatusNoContent)
}

func TestThePageCanBeServedOverTLS(t *testing.T) {
	ca := servertest.NewCA(t)
	r := newRig(t, func(c *Config, _ *Deps) { c.TLS = ca.Server })
	trusting, err := ca.Client.Client()
	servertest.Must(t, err)
	r.client.Transport = &http.Transport{TLSClientConfig: trusting, DisableKeepAlives: true}
	r.send("GET /api/status", "", r.logIn(testPassword)...).is(http.StatusOK)
	if !strings.HasPrefix(r.server.URL(), "https://") {
		t.Errorf("the page is at %s", r.server.URL())
	}
}
