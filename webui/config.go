// Package webui owns the HTTP API, the embedded page and the password that guards them.
package webui

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
)

// DefaultListen keeps the page on the gateway itself until someone chooses to share it.
const DefaultListen = "127.0.0.1:8080"

// Config is the web section of the configuration.
type Config struct {
	// Listen is a host and port; empty means DefaultListen.
	Listen string `yaml:"listen"`
}

// Validate reports an address that cannot be listened on.
func (c Config) Validate() error {
	_, port, err := net.SplitHostPort(c.address())
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("listen: %q is not a host and port; write it like %q", c.Listen, DefaultListen)
	}
	return nil
}

func (c Config) address() string { return cmp.Or(c.Listen, DefaultListen) }
