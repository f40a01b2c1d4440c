package webui

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"syscall"
)

// ErrNotRunning means that no gateway is serving a data folder.
var ErrNotRunning = errors.New("the gateway is not running")

// ErrBadRequest matches the gateway's refusal of a request that is wrong in itself.
var ErrBadRequest = errors.New("bad request")

// Client reaches the API of the gateway on this machine through the socket in its data folder.
// Being allowed to open the socket stands in for the password.
type Client struct {
	dir string
}

// NewClient returns a client for the gateway whose data folder is dir.
func NewClient(dir string) *Client { return &Client{dir: dir} }

// Get decodes the JSON at path into result.
func (c *Client) Get(ctx context.Context, path string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.do(ctx, http.MethodGet, path, nil, func(body io.Reader) error {
		return json.NewDecoder(body).Decode(result)
	})
}

// Post sends request to path as JSON.
func (c *Client) Post(ctx context.Context, path string, request any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.do(ctx, http.MethodPost, path, body, func(io.Reader) error { return nil })
}

// Backup copies to w what the gateway's Deps.Backup writes. One that is cut short is an error.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.do(ctx, http.MethodGet, backupPath, nil, func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	})
}

func (c *Client) do(ctx context.Context, method, path string, body []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://weir"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	transport := &http.Transport{DialContext: c.dial, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return read(response.Body)
	}
	refused := &refusal{Status: response.StatusCode, Message: response.Status}
	_ = json.NewDecoder(response.Body).Decode(refused) // Without a message, the status has to do.
	return refused
}

func (c *Client) dial(ctx context.Context, _, _ string) (conn net.Conn, err error) {
	err = withSocketPath(c.dir, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w on the data folder %s; start it, or name its configuration with --config", ErrNotRunning, c.dir)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("the data folder %s belongs to another user; run this as that user or as root", c.dir)
	}
	return conn, err
}
