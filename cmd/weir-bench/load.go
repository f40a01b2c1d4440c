package main

import (
	"fmt"
	"slices"
)

// topics is how many MQTT topics the sensors share.
const topics = 1000

// A message is ready to be sent.
type message struct {
	key     int // of its first reading
	payload []byte
}

// A load is the input of a workload, made once for all its runs so that making
// it takes no CPU from the program being measured.
type load struct {
	file     string // a file to replay in place of messages
	messages []message
	readings int
	expected tally
}

func newLoad(o *options, w workload) (*load, error) {
	if file, ok := o.files[w.name]; ok {
		readings, err := readFile(file)
		if err == nil && len(readings) == 0 {
			err = fmt.Errorf("%s holds no readings", file)
		}
		return &load{file: file, readings: len(readings), expected: w.job.expect(readings)}, err
	}
	readings := w.source(max(1, int(float64(w.readings)*o.scale)))
	if w.input != fromFile && w.job.span > 0 && !w.open {
		readings = withClosing(readings, w.job.span)
	}
	l := &load{readings: len(readings)}
	if !w.open {
		l.expected = w.job.expect(readings)
	}
	var buffer []byte
	for batch := range slices.Chunk(readings, w.shape.batch) {
		buffer = w.shape.encode(buffer[:0], batch)
		l.messages = append(l.messages, message{batch[0].key, slices.Clone(buffer)})
	}
	return l, nil
}

// check compares the alerts that came with those that had to.
func (l *load) check(got tally) error {
	want := l.expected
	if got.alerts != want.alerts {
		return fmt.Errorf("%d alerts came, and %d were due", got.alerts, want.alerts)
	}
	if want.readings != 0 && got.readings != want.readings {
		return fmt.Errorf("the alerts count %d readings, and should count %d", got.readings, want.readings)
	}
	return nil
}
