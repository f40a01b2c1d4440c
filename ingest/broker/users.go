package broker

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
)

// users holds each user's password as a digest, so that comparing takes the same time whatever its length.
type users map[string][sha256.Size]byte

func loadUsers(configured []User) (users, error) {
	loaded := users{}
	for _, user := range configured {
		password, err := user.Password.OrFile(user.PasswordFile)
		if err = errors.Join(err, user.Validate()); err != nil {
			return nil, fmt.Errorf("broker user %q: %w", user.Username, err)
		}
		if _, twice := loaded[user.Username]; twice {
			return nil, fmt.Errorf("broker user %q is listed twice; keep one", user.Username)
		}
		loaded[user.Username] = sha256.Sum256([]byte(password))
	}
	return loaded, nil
}

func (u users) admit(username, password []byte) bool {
	want, known := u[string(username)]
	got := sha256.Sum256(password)
	return len(u) == 0 || subtle.ConstantTimeCompare(want[:], got[:]) == 1 && known
}
