package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"

	"weir/ingest/connect"
)

// DefaultListen keeps the broker on the gateway itself until someone chooses to share it.
const DefaultListen = "127.0.0.1:1883"

// Config is the broker section of the configuration.
type Config struct {
	// Listen is a host and port; empty means DefaultListen.
	Listen string `yaml:"listen"`
	// Users, if there are any, are the only ones let in.
	Users []User `yaml:"users"`
	// TLS with a ca demands a client certificate.
	TLS *connect.TLS `yaml:"tls"`
	// AllowAnonymous lets anyone in, even from beyond loopback.
	AllowAnonymous bool `yaml:"allow_anonymous"`
}

// User is one login to the broker.
type User struct {
	Username     string         `yaml:"username"`
	Password     connect.Secret `yaml:"password"`
	PasswordFile string         `yaml:"password_file"`
}

// Validate reports an incomplete login.
func (u User) Validate() error {
	if u.Username == "" || u.Password == "" && u.PasswordFile == "" {
		return errors.New("a user needs a username, and a password or password_file")
	}
	return connect.CheckPassword(u.Username, u.Password, u.PasswordFile)
}

// Validate reports an unusable address, and one that would let strangers publish readings.
func (c Config) Validate() error {
	host, port, err := net.SplitHostPort(c.address())
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return fmt.Errorf("listen: %q is not a host and port; write it like %q", c.Listen, DefaultListen)
	case c.TLS != nil && c.TLS.Cert == "":
		return errors.New("tls: the broker needs cert and key")
	case c.AllowAnonymous && len(c.Users) > 0:
		return errors.New("allow_anonymous would let in anyone without the users' passwords; keep one of the two")
	case host == "localhost" || net.ParseIP(host).IsLoopback(), c.AllowAnonymous, len(c.Users) > 0, c.TLS != nil && c.TLS.CA != "":
		return nil
	}
	return fmt.Errorf("listen: anyone who can reach %s could publish and read readings; "+
		"add users or tls.ca, or accept that with allow_anonymous: true", c.Listen)
}

func (c Config) address() string { return cmp.Or(c.Listen, DefaultListen) }
