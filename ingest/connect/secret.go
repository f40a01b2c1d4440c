// Package connect sets up connections to MQTT brokers and Kafka, for inputs and outputs alike.
// It owns their addresses, credentials and TLS, the pause between attempts, and the words for a failure.
package connect

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
)

const redacted = "[redacted]"

// Secret is a password or token. It prints, logs and marshals redacted; string(s) gives its text.
type Secret string

// String hides the secret from fmt.
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return redacted
}

// GoString hides the secret from the %#v verb.
func (s Secret) GoString() string { return s.String() }

// LogValue hides the secret from log/slog.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText hides the secret from JSON and YAML.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// OrFile returns the contents of the named file without its line ending, or s if no file is named.
func (s Secret) OrFile(path string) (Secret, error) {
	if path == "" {
		return s, nil
	}
	data, err := readText(path)
	if err != nil {
		return "", fmt.Errorf("password_file: %w", err)
	}
	text := strings.TrimRight(string(data), "\r\n")
	if text == "" || strings.ContainsAny(text, "\x00\r\n") {
		return "", fmt.Errorf("password_file: %s must hold the password alone, on one line of UTF-8 text", path)
	}
	return Secret(text), nil
}

// readText drops the byte order mark that some editors put before UTF-8.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}

// CheckPassword reports a password that is given twice, or without a user name.
func CheckPassword(username string, password Secret, file string) error {
	switch {
	case password != "" && file != "":
		return errors.New("password and password_file are both set; keep one")
	case username == "" && (password != "" || file != ""):
		return errors.New("a password needs a username")
	}
	return nil
}
