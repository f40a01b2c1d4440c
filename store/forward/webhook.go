package forward

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"weir/store/state"
)

const (
	defaultWebhookTimeout = 10 * time.Second
	maxRedirects          = 3
	// maxReply is how much of a reply is read, so that its connection can be used again.
	maxReply = 64 << 10
)

// webhookSender posts each alert by itself. Its errors never quote the URL or the reply, which may hold secrets.
type webhookSender struct {
	config WebhookConfig
	url    *url.URL
	client *http.Client
	header http.Header
}

// check only reads the files: any request might sound a siren.
func (w *webhookSender) check(context.Context) error {
	if w.client != nil {
		return nil
	}
	secure, err := w.config.TLS.Client()
	if err != nil {
		return err
	}
	password, err := w.config.Password.OrFile(w.config.PasswordFile)
	if err != nil {
		return err
	}
	// An Idempotency-Key with no value is not sent, but lets net/http retry at once on a connection that had gone stale.
	model := http.Request{Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"weir"}, "Idempotency-Key": nil}}
	if w.config.Username != "" {
		model.SetBasicAuth(w.config.Username, string(password))
	}
	for name, value := range w.config.Headers {
		model.Header.Set(name, string(value))
	}
	w.header = model.Header
	w.client = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxReply,
		},
		Timeout:       cmp.Or(w.config.Timeout, defaultWebhookTimeout),
		CheckRedirect: sameServer,
	}
	return nil
}

// sameServer follows a redirect only if the alert and the credentials go with it to the same server.
func sameServer(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if next.Method != http.MethodPost || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

func (w *webhookSender) send(ctx context.Context, entries []state.Entry, _ func(error)) (int, error) {
	if err := w.check(ctx); err != nil {
		return 0, err
	}
	if err := w.post(ctx, entries[0].Body); err != nil {
		w.close()
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err
		}
		return 0, err
	}
	return 1, nil
}

func (w *webhookSender) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = w.header.Clone()
	request.Host = cmp.Or(w.header.Get("Host"), request.Host)
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReply) // the status is the answer
	return statusError(response.StatusCode)
}

func statusError(code int) error {
	if code/100 == 2 {
		return nil
	}
	err := fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	switch code {
	case http.StatusRequestEntityTooLarge:
		return refusal{err, 0}
	case http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity:
		return refusal{err, fewDoubts}
	case http.StatusForbidden, http.StatusInternalServerError:
		return refusal{err, manyDoubts}
	}
	if code/100 == 3 {
		return fmt.Errorf("%w; set url to the final address, as only 307 and 308 to the same server are followed", err)
	}
	return err
}

func (w *webhookSender) close() {
	if w.client != nil {
		w.client.CloseIdleConnections()
		w.client = nil
	}
}
