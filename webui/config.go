// Package webui owns the HTTP API, the embedded page and the password that guards them.
package webui

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"

	"weir/ingest/connect"
)

// DefaultListen keeps the page on the gateway itself until someone chooses to share it.
const DefaultListen = "127.0.0.1:8080"

// Config is the web section of the configuration.
type Config struct {
	// Listen is a host and port; empty means DefaultListen.
	Listen string `yaml:"listen"`
	// TLS, with its cert and key, serves HTTPS in place of HTTP.
	TLS *connect.TLS `yaml:"tls"`
}

// Validate reports an address that cannot be listened on, or a tls block that cannot be served.
func (c Config) Validate() error {
	_, port, err := net.SplitHostPort(c.address())
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("listen: %q is not a host and port; write it like %q", c.Listen, DefaultListen)
	}
	if c.TLS != nil && c.TLS.Cert == "" {
		return errors.New("tls: the page needs cert and key to serve HTTPS")
	}
	return nil
}

func (c Config) address() string { return cmp.Or(c.Listen, DefaultListen) }
