package payload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/engine/rule"
	"weir/ingest"
)

func TestRoutingAgreesWithTheFilters(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	levels := func(from ...string) string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = from[random.IntN(len(from))]
		}
		return strings.Join(parts, "/")
	}
	filter := func() string {
		return strings.TrimPrefix(levels("a", "b", "+", "$s")+[]string{"", "/", "/#"}[random.IntN(3)], "b/b/")
	}
	for range 100 {
		rules := []string{"from: '#', value: v", "value: v"}[:random.IntN(3)]
		for range 6 {
			rules = append(rules, fmt.Sprintf("from: ['%s', 'b/b/%s'], value: v", cmp.Or(filter(), "a"), filter()))
		}
		r := newRig(t, rules...)
		for range 100 {
			topic := cmp.Or(levels("a", "b", "c", "", "$s")+[]string{"", "/a"}[random.IntN(2)], "a")
			var want []string
			for _, p := range r.programs {
				if len(p.From) == 0 || slices.ContainsFunc(p.From, func(f rule.Filter) bool { return f.Match(topic) }) {
					want = append(want, p.ID+" v=1")
				}
			}
			if want == nil {
				want = []string{"no_rule"}
			}
			r.expect(topic, `{"v":1}`, want...)
		}
	}
}

func TestManyTopicsTakeNoMoreMemoryThanFew(t *testing.T) {
	r := newRig(t, "from: 's/{id}', key: id, value: v")
	for i := range 2000 {
		r.send(&ingest.Message{Topic: fmt.Sprint("s/", i), Payload: []byte(`{"v":1}`)}, now+int64(i)*sampleEvery)
	}
	if topics := len(r.Seen().Topics); r.router.size > 10 || topics != sampledTopics {
		t.Errorf("the router's size is %d and %d topics are sampled", r.router.size, topics)
	}
}
