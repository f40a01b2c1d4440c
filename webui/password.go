package webui

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"weir/store/rules"
)

// PasswordVariable names the environment variable whose value, if any, replaces the stored password.
const PasswordVariable = "WEIR_PASSWORD"

const (
	hashFormat = "pbkdf2-sha256 %d %x %x" // rounds, salt, key
	// A chosen password may be guessable, so each guess at it is made dear. A made one has
	// 80 random bits and needs no such help, which keeps a gateway's first start quick.
	chosenRounds = 600_000
	madeRounds   = 10_000

	shortestPassword = 8
)

// ErrUnfitPassword is SetPassword's refusal of a password that is too easily guessed, or could not be typed.
var ErrUnfitPassword = fmt.Errorf("a password needs at least %d characters, all visible or spaces, in UTF-8 with no byte order mark", shortestPassword)

var errUnreadableHash = errors.New("the stored password cannot be read; run `weir password` to make a new one")

// ResetPassword stores the hash of a new random password, and returns the password.
// A running gateway follows at once, and ends every login.
func ResetPassword(store *rules.Store) (string, error) {
	text := strings.ToLower(rand.Text())
	password := strings.Join([]string{text[0:4], text[4:8], text[8:12], text[12:16]}, "-")
	return password, storePassword(store, password, madeRounds)
}

// SetPassword is ResetPassword for a password that someone chose.
func SetPassword(store *rules.Store, password string) error {
	untypable := func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }
	if utf8.RuneCountInString(password) < shortestPassword || strings.ContainsFunc(password, untypable) {
		return ErrUnfitPassword
	}
	return storePassword(store, password, chosenRounds)
}

func storePassword(store *rules.Store, password string, rounds int) error {
	salt := []byte(rand.Text())
	key, err := pbkdf2.Key(sha256.New, password, salt, rounds, sha256.Size)
	if err != nil {
		return fmt.Errorf("hash the password: %w", err)
	}
	return store.SetPasswordHash(fmt.Sprintf(hashFormat, rounds, salt, key))
}

func matchesHash(password, hash string) (bool, error) {
	var rounds int
	var salt, want []byte
	if _, err := fmt.Sscanf(hash, hashFormat, &rounds, &salt, &want); err != nil {
		return false, errUnreadableHash
	}
	key, err := pbkdf2.Key(sha256.New, password, salt, rounds, sha256.Size)
	if err != nil {
		return false, fmt.Errorf("hash the password: %w", err)
	}
	return subtle.ConstantTimeCompare(key, want) == 1, nil
}
