package webui

import (
	"net"
	"net/http"
)

const (
	userName = "admin"
	// pageHeader marks the page's own requests. They are refused without a challenge,
	// which would make the browser open its password box over the page's.
	pageHeader = "X-Requested-With"
)

var errNoLogin = refuse(http.StatusUnauthorized, "log in, or use Basic auth as "+userName)

// requireLogin lets a request through if it has a session or the password.
func (s *Server) requireLogin(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.authenticate(r); err != nil {
			if r.Header.Get(pageHeader) == "" {
				w.Header().Set("WWW-Authenticate", `Basic realm="weir", charset="UTF-8"`)
			}
			return err
		}
		return next(w, r)
	}
}

func (s *Server) authenticate(r *http.Request) error {
	hash, err := s.guard.hash()
	if err != nil {
		return err
	}
	if cookie, err := r.Cookie(s.cookieName()); err == nil && s.sessions.use(cookie.Value, hash) {
		return nil
	}
	user, password, ok := r.BasicAuth()
	if !ok || user != userName {
		return errNoLogin
	}
	return s.guard.check(r.Context(), clientAddress(r), password, hash)
}

func (s *Server) login(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Password string `json:"password"`
	}
	if err := readJSON(w, r, smallBody, &body); err != nil {
		return err
	}
	hash, err := s.guard.hash()
	if err != nil {
		return err
	}
	if err := s.guard.check(r.Context(), clientAddress(r), body.Password, hash); err != nil {
		return err
	}
	http.SetCookie(w, s.cookie(r, s.sessions.start(hash)))
	return noContent(w)
}

func (s *Server) logout(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(s.cookieName()); err == nil {
		s.sessions.end(cookie.Value)
	}
	ended := s.cookie(r, "")
	ended.MaxAge = -1
	http.SetCookie(w, ended)
	return noContent(w)
}

func (s *Server) cookie(r *http.Request, token string) *http.Cookie {
	return &http.Cookie{
		Name: s.cookieName(), Value: token, Path: "/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil,
	}
}

// cookieName differs between servers, because cookies ignore ports: gateways reached
// through tunnels on one host would otherwise end each other's logins.
func (s *Server) cookieName() string { return "weir-" + s.cookieSuffix }

func clientAddress(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // A caller on the socket has no address.
	return host
}
