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
type instance struct {
	path  string
	drawn []byte
	kept  bool
}

func openInstance(dir string) *instance {
	i := &instance{path: filepath.Join(dir, "instance")}
	var err error
	i.drawn, err = os.ReadFile(i.path)
	if i.kept = err == nil; !i.kept {
		i.drawn = []byte(rand.Text() + "\n")
		i.keep()
	}
	return i
}

// keep stores the number unless it is stored. A disk that was full at the first start must get it
// later, or the next start would abandon the session and all that is queued in it.
func (i *instance) keep() {
	i.kept = i.kept || durable.WriteFile(durable.OS{}, i.path, i.drawn) == nil
}

func (i *instance) String() string {
	serial, _ := os.ReadFile("/proc/device-tree/serial-number") // most ARM boards have one
	sum := sha256.Sum256(append(i.drawn, serial...))
	return hex.EncodeToString(sum[:8])
}
