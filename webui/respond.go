package webui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"weir/engine"
	"weir/engine/strict"
	"weir/store/rules"
)

// handler answers a request, or returns an error having written nothing.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	refused := refusal{Status: statusOf(err, r), Message: err.Error()}
	errors.As(err, &refused.Mistakes)
	if refused.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", strconv.Itoa(int(longestWait.Seconds())))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refused.Status)
	_ = json.NewEncoder(w).Encode(refused) // If the client has gone, there is nobody to tell.
}

// refusal is the body of every error.
type refusal struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Mistakes places each fault of a rule at its line.
	Mistakes strict.Errors `json:"mistakes,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func (r *refusal) Is(target error) bool {
	return target == ErrBadRequest && r.Status == http.StatusBadRequest
}

func refuse(status int, message string) error { return &refusal{Status: status, Message: message} }

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

func statusOf(err error, r *http.Request) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.Status
	}
	conditional := r.Header.Get("If-Match") != "" || r.Header.Get("If-None-Match") != ""
	switch {
	case errors.Is(err, rules.ErrNotFound), errors.Is(err, engine.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, rules.ErrConflict) && conditional:
		return http.StatusPreconditionFailed
	case errors.Is(err, rules.ErrConflict), errors.Is(err, rules.ErrCentral):
		return http.StatusConflict
	case errors.Is(err, rules.ErrInvalid), errors.Is(err, engine.ErrBadAction), errors.As(err, new(strict.Errors)):
		return http.StatusBadRequest
	case errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func writeText(w http.ResponseWriter, contentType string, body []byte) error {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body) // If the client has gone, there is nobody to tell.
	return nil
}

func writeJSON(w http.ResponseWriter, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeText(w, "application/json", append(body, '\n'))
}

// writePage writes a part of a longer list as a plain array, with the whole length in a header.
func writePage[T any](w http.ResponseWriter, items []T, total int) error {
	w.Header().Set("X-Total-Count", strconv.Itoa(total))
	return writeJSON(w, orEmpty(items))
}

// orEmpty keeps an empty list from being written as null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func setVersion(w http.ResponseWriter, version int64) {
	w.Header().Set("ETag", fmt.Sprintf(`"%d"`, version))
}

func noContent(w http.ResponseWriter) error {
	w.WriteHeader(http.StatusNoContent)
	return nil
}
