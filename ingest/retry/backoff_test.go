package retry_test

import (
	"testing"
	"time"

	"weir/ingest/retry"
)

func TestBackoffGrowsToItsLimitAndResets(t *testing.T) {
	backoff := retry.Backoff{Min: time.Second, Max: 4 * time.Second}
	for i, most := range []time.Duration{1, 2, 4, 4, 1} {
		if i == 4 {
			backoff.Reset()
		}
		if got := backoff.Next(); got > most*time.Second || got < most*time.Second*3/4 {
			t.Errorf("pause %d is %v", i, got)
		}
	}
}
