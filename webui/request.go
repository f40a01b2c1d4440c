package webui

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/engine/strict"
	"weir/store/rules"
)

// The limits on a request's body.
const (
	smallBody = 64 << 10
	largeBody = 8 << 20 // a rule with its overrides, or a list
)

// Content-Type is never looked at, so that curl's default will do.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %s", strict.Size(limit)))
	} else if err != nil {
		return nil, badRequest("the request was cut short: %v", err)
	}
	return body, nil
}

func readJSON(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	body, err := readBody(w, r, limit)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	misfit, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")):
		return badRequest("%s takes a JSON object, in braces; check how the shell quoted it", r.Pattern)
	case misfit != nil:
		return badRequest("a JSON %s does not fit in %s", misfit.Value, misfit.Field)
	case err != nil:
		return badRequest("the body is not the JSON object that %s takes: %v", r.Pattern, err)
	case decoder.More():
		return badRequest("the body must be one JSON object, with nothing after it")
	}
	return nil
}

// query reads a request's parameters, and keeps the first mistake for done.
type query struct {
	values url.Values
	asked  []string
	err    error
}

func queryOf(r *http.Request) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &query{values: values}
	if err != nil {
		q.fail("the query cannot be read (%v); percent-encode its values", err)
	}
	return q
}

func (q *query) fail(format string, args ...any) {
	if q.err == nil {
		q.err = badRequest(format, args...)
	}
}

func (q *query) text(name string) string {
	q.asked = append(q.asked, name)
	if len(q.values[name]) > 1 {
		q.fail("%s may be given only once", name)
	}
	return q.values.Get(name)
}

func (q *query) count(name string, otherwise, most int) int {
	text := q.text(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		q.fail("%s must be a whole number from 0 to %d", name, most)
		return otherwise
	}
	return n
}

// duration is zero if the parameter is absent.
func (q *query) duration(name string) time.Duration {
	text := q.text(name)
	if text == "" {
		return 0
	}
	d, err := strict.ParseDuration(text)
	if err != nil {
		q.fail("%s: %v", name, err)
	} else if d <= 0 {
		q.fail("%s must be longer than 0s", name)
	}
	return d
}

// done also refuses a parameter that nothing asked for: a misspelt key= must not change a whole rule.
func (q *query) done() error {
	for name := range q.values {
		if !slices.Contains(q.asked, name) {
			q.fail("there is no parameter %q here; %s", name, strict.Suggest(name, q.asked))
		}
	}
	return q.err
}

// editOf says who is making a change, and reads the optional condition on it.
func editOf(r *http.Request) (rules.Edit, error) {
	edit := rules.Edit{By: actor(r)}
	if r.Header.Get("If-None-Match") == "*" {
		edit.IfVersion = rules.Absent
	}
	if tag := r.Header.Get("If-Match"); tag != "" && tag != "*" {
		// A proxy that compresses answers marks their tags as weak.
		version, err := strconv.ParseInt(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`), 10, 64)
		if err != nil || version < 1 {
			return edit, refuse(http.StatusPreconditionFailed, "If-Match must be the version that was read, as ETag gave it")
		}
		edit.IfVersion = version
	}
	return edit, nil
}

// actor names the one account, and where it was used from.
func actor(r *http.Request) string {
	if address := clientAddress(r); address != "" {
		return userName + "@" + address
	}
	return userName
}
