package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/report"
)

type discard struct{}

func (discard) Alert(*alarm.Alert)    {}
func (discard) Result(*engine.Result) {}
func (discard) Aside(*report.Aside)   {}

// An operation is one reading, through all the rules. The sensors report once a second, in a scrambled order.
func BenchmarkWindows(b *testing.B) {
	for _, c := range []struct{ rules, sensors int }{{1, 1000}, {1, 100_000}, {100, 1000}} {
		b.Run(fmt.Sprintf("rules=%d/sensors=%d", c.rules, c.sensors), func(b *testing.B) {
			var rules []string
			for i := range c.rules {
				rules = append(rules, fmt.Sprintf("{id: r%d, key: id, window: 10s, value: avg(t), above: %d}", i, 30+i))
			}
			e := engine.New(engine.Options{}, discard{})
			e.SetTime(t0.Add(24*hour).UnixNano(), 0)
			e.Apply(compile(b, strings.Join(rules, "\n")))
			p := e.Programs()[0]
			r := engine.Reading{Values: make([]expr.Value, len(p.Fields))}
			r.Values[p.ValueSlots[0]] = expr.Num(20)
			names := make([][]byte, c.sensors)
			for i := range names {
				names[i] = fmt.Appendf(nil, "sensor-%d", i)
			}
			for i := 0; b.Loop(); i++ {
				second := i / c.sensors
				r.Time = t0.UnixNano() + int64(second)*int64(sec)
				r.Values[p.Key[0]] = expr.Value{Kind: expr.Text, Text: names[i%c.sensors*(1+second%50*10)%c.sensors]}
				for program := range c.rules {
					e.Add(program, &r)
				}
			}
		})
	}
}
