package gateway

import (
	"errors"
	"fmt"

	"weir/engine"
	"weir/engine/rule"
	"weir/engine/wire"
)

// The first byte of each record's key names its owner. An input's goes on with its counted name.
const (
	decoderRecords = 'd'
	engineRecords  = 'e'
	inputRecords   = 'i'
)

// namespace keeps one owner's records apart from all others.
type namespace struct {
	engine.Writer
	key    []byte
	prefix int
}

func newNamespace(w engine.Writer, prefix ...byte) *namespace {
	return &namespace{Writer: w, key: prefix, prefix: len(prefix)}
}

func (n *namespace) full(key []byte) []byte {
	n.key = append(n.key[:n.prefix], key...)
	return n.key
}

func (n *namespace) Put(key, value []byte)      { n.Writer.Put(n.full(key), value) }
func (n *namespace) Delete(key []byte)          { n.Writer.Delete(n.full(key)) }
func (n *namespace) DeletePrefix(prefix []byte) { n.Writer.DeletePrefix(n.full(prefix)) }

func (l *loop) save() {
	l.engine.Save(newNamespace(l.store, engineRecords))
	l.decoder.Save(newNamespace(l.store, decoderRecords))
	for _, s := range l.sources {
		s.Save(s.records)
	}
}

// restore hands each stored record back to its owner. A record that its owner cannot use is
// deleted, so that alarming resumes; unusable then describes the loss.
func (l *loop) restore(set *rule.Set) (unusable, err error) {
	restorer := l.engine.Restore(set)
	var bad []string
	err = l.store.Load(func(key, value []byte) error {
		if fault := l.restoreRecord(restorer, key, value); fault != nil {
			if bad = append(bad, string(key)); len(bad) == 1 {
				unusable = fault
			}
		}
		return nil
	})
	for _, key := range bad {
		l.store.Delete([]byte(key))
	}
	if unusable != nil {
		unusable = fmt.Errorf("%d stored records could not be used and were dropped; the first: %w", len(bad), unusable)
	}
	return errors.Join(unusable, restorer.Done()), err
}

func (l *loop) restoreRecord(restorer *engine.Restorer, key, value []byte) error {
	if len(key) == 0 {
		return wire.ErrMalformed
	}
	switch owner, rest := key[0], key[1:]; owner {
	case engineRecords:
		return restorer.Record(rest, value)
	case decoderRecords:
		return l.decoder.Restore(rest, value)
	case inputRecords:
		r := wire.NewReader(rest)
		name := r.Text()
		for _, s := range l.sources {
			if s.Name() == name {
				return s.Restore(r.Rest(), value)
			}
		}
		return nil // an input that is not configured now keeps its position for when it is
	}
	return wire.ErrMalformed
}
