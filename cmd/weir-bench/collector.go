package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/buger/jsonparser"
)

// A collector tallies the firing alerts that reach an output.
type collector struct {
	onAlert func(alert []byte) // optional; called under the lock

	mu      sync.Mutex
	total   tally
	partial []byte // an unfinished line
}

// add takes an alert of weir's, or an array of eKuiper's rows.
func (c *collector) add(body []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes.HasPrefix(body, []byte("[")) {
		// Whatever cannot be read is missing from the tally, which fails the run.
		_, _ = jsonparser.ArrayEach(body, func(row []byte, _ jsonparser.ValueType, _ int, _ error) { c.count(row) })
	} else if status, _ := jsonparser.GetUnsafeString(body, "status"); status == "firing" {
		c.count(body)
	}
}

func (c *collector) count(alert []byte) {
	readings, _ := jsonparser.GetInt(alert, "count") // not every kind of alert has one
	c.total = tally{c.total.alerts + 1, c.total.readings + readings}
	if c.onAlert != nil {
		c.onAlert(alert)
	}
}

// Write takes alerts as JSON lines, from one goroutine.
func (c *collector) Write(text []byte) (int, error) {
	rest := text
	for {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		c.partial = append(c.partial, line...)
		if !whole {
			return len(text), nil
		}
		c.add(c.partial)
		c.partial, rest = c.partial[:0], after
	}
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.add(body)
}

func (c *collector) tally() tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// collect starts listening at the workload's output. Standard output is wired when weir starts.
func (t *trial) collect(ctx context.Context) error {
	switch t.workload.output {
	case toKafka:
		return t.collectFromKafka(ctx)
	case toMQTT:
		return t.collectFromMQTT()
	case toWebhook:
		server := httptest.NewServer(&t.alerts)
		t.onClose(server.Close)
		t.webhook = server.URL
	}
	return nil
}
