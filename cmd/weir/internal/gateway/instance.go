package gateway

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"weir/store/durable"
)

// instance identifies this installation to brokers, which keep a session under it. It joins a random
// number, kept in the data folder, to the board's serial number, which a cloned card does not share.
func instance(dir string) string {
	path := filepath.Join(dir, "instance")
	drawn, err := os.ReadFile(path)
	if err != nil {
		drawn = []byte(rand.Text() + "\n")
		if durable.WriteFile(durable.OS{}, path, drawn) != nil {
			drawn = nil // one that cannot be kept would start a new session each time
		}
	}
	serial, _ := os.ReadFile("/proc/device-tree/serial-number") // most ARM boards have one
	sum := sha256.Sum256(append(drawn, serial...))
	return hex.EncodeToString(sum[:8])
}
