package inbox

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

type records map[string][]byte

func (r records) Put(key, value []byte) { r[string(key)] = slices.Clone(value) }
func (r records) Delete(key []byte)     { delete(r, string(key)) }
func (r records) DeletePrefix([]byte)   {}

func (r records) ledger(t *testing.T) *ledger {
	t.Helper()
	g := &ledger{senders: map[senderID]*sender{}}
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if err := g.restore([]byte(key), r[key]); err != nil {
			t.Fatal(err)
		}
	}
	return g
}

// Every payload is the same, so only the packet id and the DUP flag tell the messages apart.
func TestEachMessageCountsOnceThroughCrashesAndWrappingIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	disk := records{}
	g, link, now := disk.ledger(t), &Link{sender: idOf("broker"), serial: 1}, time.Unix(1e9, 0)
	var acked, sent, next, counted, durable int // messages are numbered from 0
	for acked < 200_000 {
		for end := min(next+random.IntN(3000), acked+10_000); next < end; next++ {
			now = now.Add(time.Duration(random.IntN(1000)) * time.Microsecond)
			if !g.repeats(&item{link: link, id: uint16(next%65535 + 1), dup: next < sent, arrival: now}, []byte("on")) {
				counted++
			}
		}
		sent = max(sent, min(next+random.IntN(100), acked+10_000)) // some are still on their way
		stage := random.IntN(8)
		if stage > 0 {
			g.save(disk)
			durable = counted
		}
		switch stage {
		case 0, 1: // a crash, and an hour down
			g, link, counted, next, now = disk.ledger(t), &Link{sender: link.sender, serial: 1}, durable, acked, now.Add(time.Hour)
		case 2: // the link breaks, with some acknowledgements through
			acked += random.IntN(next - acked + 1)
			link, next = &Link{sender: link.sender, serial: link.serial + 1}, acked
		default:
			if acked = next; counted < next || counted > sent {
				t.Fatalf("counted %d of the %d acknowledged and %d sent", counted, next, sent)
			}
			if next == sent && counted != next {
				t.Fatalf("counted %d of %d", counted, next)
			}
		}
	}
	if g.identities > maxPerSender {
		t.Errorf("%d identities are kept", g.identities)
	}
}

func TestIdentitiesExpireOnlyWhileTheirSenderGoesOn(t *testing.T) {
	disk := records{}
	g, now := disk.ledger(t), time.Unix(1e9, 0)
	away, busy := &Link{sender: idOf("away"), serial: 1}, &Link{sender: idOf("busy"), serial: 2}
	g.repeats(&item{link: away, id: 1, arrival: now}, nil)
	for id := range uint16(3600) {
		now = now.Add(time.Second)
		g.repeats(&item{link: busy, id: id, arrival: now}, nil)
		g.save(disk)
	}
	if len(disk) > 20 {
		t.Errorf("%d records after an hour", len(disk))
	}
	if !disk.ledger(t).repeats(&item{link: away, id: 1, dup: true, arrival: now}, nil) {
		t.Error("the resend of a device that was away counted again")
	}
}

func TestEndlessSendersAreBounded(t *testing.T) {
	disk := records{}
	g := disk.ledger(t)
	for n := range maxSenders + 100 {
		link := &Link{sender: senderID{1, byte(n), byte(n >> 8)}, serial: 1}
		g.repeats(&item{link: link, id: 1, arrival: time.Unix(int64(n), 0)}, nil)
		g.save(disk)
	}
	if len(g.senders) != maxSenders || len(disk) != maxSenders {
		t.Errorf("%d senders, %d records", len(g.senders), len(disk))
	}
}
