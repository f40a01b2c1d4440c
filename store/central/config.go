// Package central follows a head office's MySQL or MariaDB server. It owns the tables there,
// publishing to them, and copying what is addressed to this gateway into the local rule store.
package central

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"weir/ingest/connect"
)

const (
	defaultEvery   = 2 * time.Second
	defaultTimeout = 10 * time.Second
	leastInterval  = 100 * time.Millisecond
)

// Config is the central block of the configuration.
type Config struct {
	// DSN is user:password@tcp(host:port)/database.
	DSN connect.Secret `yaml:"dsn"`
	// Password or PasswordFile replaces the password in DSN.
	Password     connect.Secret `yaml:"password"`
	PasswordFile string         `yaml:"password_file"`
	TLS          *connect.TLS   `yaml:"tls"`
	// Every is the time between syncs; zero means 2s.
	Every time.Duration `yaml:"every"`
	// Timeout is how long the server may stay silent; zero means 10s.
	Timeout time.Duration `yaml:"timeout"`
	// Query reads settings from a table that is not weir's own.
	Query string `yaml:"query"`
}

// Validate reports every mistake in the block. It opens no file and no connection.
func (c Config) Validate() error {
	dsn, err := c.parseDSN()
	errs := []error{err}
	if err == nil {
		errs = append(errs, connect.CheckPassword(dsn.User, c.Password, c.PasswordFile))
	}
	if c.Every != 0 && c.Every < leastInterval {
		errs = append(errs, fmt.Errorf("every is %s; write %s or more", c.Every, leastInterval))
	}
	if c.Timeout != 0 && c.Timeout < leastInterval {
		errs = append(errs, fmt.Errorf("timeout is %s; write %s or more", c.Timeout, leastInterval))
	}
	return errors.Join(errs...)
}

// parseDSN passes on neither the driver's error nor a doubtful part of the DSN: either may quote the password.
func (c Config) parseDSN() (*mysql.Config, error) {
	const form = "write it like user:password@tcp(host:3306)/database"
	text := strings.TrimSpace(string(c.DSN))
	if text == "" {
		return nil, errors.New("dsn is missing; " + form)
	}
	dsn, err := mysql.ParseDSN(text)
	switch {
	case err != nil, strings.HasPrefix(text, "mysql://"), strings.HasPrefix(text, "jdbc:"):
		return nil, errors.New("dsn cannot be read; " + form)
	case !strings.Contains("@"+text, "@tcp(") && !strings.Contains("@"+text, "@unix("), strings.Contains(text, dsn.Net+"()/"):
		return nil, errors.New("dsn names no server; " + form)
	case dsn.DBName == "":
		return nil, errors.New("dsn names no database; " + form)
	}
	return dsn, nil
}

// address names the server and database, without credentials.
func (c Config) address() string {
	dsn, err := c.parseDSN()
	if err != nil {
		return ""
	}
	return dsn.Addr + "/" + dsn.DBName
}

// open reads the password and TLS files and returns a handle that has not connected yet.
// silence bounds each read and write, so a slow link that makes progress is not cut off.
func (c Config) open(silence time.Duration) (*sql.DB, error) {
	dsn, err := c.parseDSN()
	if err != nil {
		return nil, err
	}
	password, err := c.Password.OrFile(c.PasswordFile)
	if err != nil {
		return nil, err
	}
	dsn.Passwd = cmp.Or(string(password), dsn.Passwd)
	if c.TLS != nil {
		if dsn.TLS, err = c.TLS.Client(); err != nil {
			return nil, err
		}
		dsn.AllowFallbackToPlaintext = false
	}
	dsn.Timeout, dsn.ReadTimeout, dsn.WriteTimeout = c.timeout(), silence, silence
	dsn.Logger = &mysql.NopLogger{} // failures come back as errors too
	dsn.MultiStatements, dsn.ColumnsWithAlias, dsn.AllowAllFiles = false, false, false
	connector, err := mysql.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (c Config) timeout() time.Duration { return cmp.Or(c.Timeout, defaultTimeout) }
