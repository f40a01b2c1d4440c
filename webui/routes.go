package webui

import (
	"embed"
	"net/http"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// The page's files hold no data, so they are served without a login: they are what asks for one.
//
//go:embed page
var page embed.FS

// routes maps patterns of http.ServeMux to their handlers.
type routes map[string]handler

func (s *Server) openRoutes() routes {
	return routes{
		"GET /healthz":     healthy,
		"POST /api/login":  s.login,
		"POST /api/logout": s.logout,
	}
}

func (s *Server) guardedRoutes() routes {
	return routes{
		"GET /api/status":    s.getStatus,
		"GET /api/seen":      s.getSeen,
		"GET /api/set-aside": s.getSetAside,
		"GET /metrics":       s.getMetrics,

		"GET /api/alarms":           s.getAlarms,
		"POST /api/alarms/{action}": s.act,
		"GET /api/alerts":           s.getAlerts,

		"GET /api/rules":                  s.getRules,
		"POST /api/rules":                 s.createRule,
		"GET /api/rules/{id}":             s.getRule,
		"PUT /api/rules/{id}":             s.putRule,
		"DELETE /api/rules/{id}":          s.deleteRule,
		"GET /api/rules/{id}/yaml":        s.getRuleYAML,
		"PATCH /api/rules/{id}/settings":  s.patchSettings,
		"POST /api/rules/{id}/preview":    s.preview,
		"GET /api/rules/{id}/keys":        s.getKeys,
		"GET /api/rules/{id}/key":         s.getKey,
		"GET /api/rules/{id}/history.csv": s.getHistoryCSV,
		"POST /api/check":                 checkRule,
		"GET /api/changes":                s.getChanges,

		"GET /api/lists":           s.getLists,
		"GET /api/lists/{name}":    s.getList,
		"PUT /api/lists/{name}":    s.putList,
		"DELETE /api/lists/{name}": s.deleteList,
	}
}

func (s *Server) networkHandler() http.Handler {
	mux := http.NewServeMux()
	for pattern, h := range s.openRoutes() {
		mux.Handle(pattern, h)
	}
	for pattern, h := range s.guardedRoutes() {
		mux.Handle(pattern, s.requireLogin(h))
	}
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /page/{file...}", servePage)

	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(handler(func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusForbidden, "another site may not make changes here")
	}))
	return withSafeHeaders(origins.Handler(mux))
}

func (s *Server) socketHandler() http.Handler {
	mux := http.NewServeMux()
	for pattern, h := range s.guardedRoutes() {
		mux.Handle(pattern, h)
	}
	if s.deps.Backup != nil {
		mux.Handle("GET "+backupPath, handler(s.getBackup))
	}
	return mux
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func servePage(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	http.ServeFileFS(w, r, page, "page/"+name)
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	return writeText(w, "text/plain; charset=utf-8", []byte("ok\n"))
}
