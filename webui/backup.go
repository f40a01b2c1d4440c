package webui

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const backupPath = "/backup"

// startedWriter notes whether an answer has begun.
type startedWriter struct {
	io.Writer
	started bool
}

func (w *startedWriter) Write(p []byte) (int, error) {
	w.started = true
	return w.Writer.Write(p)
}

func (s *Server) getBackup(w http.ResponseWriter, r *http.Request) error {
	// A large backup to slow storage may take any time.
	control := http.NewResponseController(w)
	if err := errors.Join(control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{})); err != nil {
		return err
	}
	out := &startedWriter{Writer: w}
	err := s.deps.Backup(r.Context(), out)
	if err != nil && out.started {
		s.deps.Log.Error("the backup failed", "error", err)
		panic(http.ErrAbortHandler) // Only a broken connection tells the client that what it has is not whole.
	}
	return err
}
