package payload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"weir/engine/expr"
	"weir/engine/report"
)

// Sampling is rationed, so that it costs the same at any rate of messages.
const (
	sampleEvery   = int64(250 * time.Millisecond)
	sampleBurst   = 64
	sampledTopics = 200
	sampledFields = 100
	sampledRows   = 8
	sampledDepth  = 6
	sampledItems  = 2
	exampleLength = 80
	nameLength    = 256
)

// Seen is a sample of what has arrived, to help with writing rules.
type Seen struct {
	Topics []SeenTopic `json:"topics"`
	Rules  []SeenRule  `json:"rules"`
}

// SeenTopic is a topic and the fields of its messages.
type SeenTopic struct {
	Topic  string      `json:"topic"`
	Last   time.Time   `json:"last"` // when it was last sampled
	Fields []SeenField `json:"fields"`
}

// SeenField is a field, by the path that a rule would write.
type SeenField struct {
	Path    string `json:"path"`
	Example string `json:"example"`
}

// SeenRule is how the messages on a rule's topics fit it. A rule that has had none is not listed.
type SeenRule struct {
	Rule string `json:"rule"`
	// Missing lists the fields that the rule names and that no reading has had a value for.
	Missing []string `json:"missing,omitempty"`
	// Fields lists fields that its messages did have.
	Fields []string `json:"fields,omitempty"`
	// BadTimes counts the times that could not be used, and BadTime is the last of them.
	BadTimes int64  `json:"bad_times,omitempty"`
	BadTime  string `json:"bad_time,omitempty"`
}

// Seen returns a copy of the sample, ordered by topic and by rule.
func (d *Decoder) Seen() Seen {
	seen := Seen{Topics: []SeenTopic{}, Rules: []SeenRule{}}
	for _, topic := range slices.Sorted(maps.Keys(d.observer.topics)) {
		t := *d.observer.topics[topic]
		t.Fields = append([]SeenField{}, t.Fields...)
		seen.Topics = append(seen.Topics, t)
	}
	for _, w := range d.observer.active() {
		seen.Rules = append(seen.Rules, SeenRule{
			Rule: w.program.ID, Missing: w.missing(), Fields: w.fieldsSeen(),
			BadTimes: w.badTimes, BadTime: report.Excerpt(w.badTime, exampleLength),
		})
	}
	slices.SortStableFunc(seen.Rules, func(a, b SeenRule) int { return cmp.Compare(a.Rule, b.Rule) })
	return seen
}

// due reports whether a message may be sampled now, and if so counts it against the ration.
func (o *observer) due(now int64) bool {
	if o.off || (now < o.nextSample && o.nextSample-now <= sampleBurst*sampleEvery) {
		return false
	}
	o.nextSample = max(min(o.nextSample, now), now-sampleBurst*sampleEvery) + sampleEvery
	return true
}

// sampleDue is due, but for the first message of a group, which is always sampled.
func (d *Decoder) sampleDue(g *group) bool {
	return d.observer.due(d.now) || (!g.sampled && !d.observer.off)
}

func (d *Decoder) sampleGroup(g *group, fields []SeenField) {
	g.sampled = true
	topic := d.observer.sample(d.message.Topic, d.now, fields)
	for program := range g.programs {
		d.observer.watches[program].sample = topic
	}
}

// sample adds fields to what is known of a topic. The topic that was sampled longest ago makes room.
func (o *observer) sample(topic string, now int64, fields []SeenField) *SeenTopic {
	topic = report.Excerpt(topic, nameLength)
	t := o.topics[topic]
	if t == nil {
		if len(o.topics) == sampledTopics {
			oldest := slices.MinFunc(slices.Collect(maps.Values(o.topics)), func(a, b *SeenTopic) int { return a.Last.Compare(b.Last) })
			delete(o.topics, oldest.Topic)
		}
		t = &SeenTopic{Topic: topic}
		o.topics[topic] = t
	}
	t.Last = time.Unix(0, now).UTC()
	for _, f := range fields {
		if i := slices.IndexFunc(t.Fields, func(known SeenField) bool { return known.Path == f.Path }); i >= 0 {
			t.Fields[i] = f
		} else if len(t.Fields) < sampledFields {
			t.Fields = append(t.Fields, f)
		}
	}
	return t
}

func (d *Decoder) describeBatch(g *group) []SeenField {
	var fields []SeenField
	for _, r := range d.batch.rows[:min(len(d.batch.rows), sampledRows)] {
		fields = append(fields, d.describe(r.object)...)
	}
	if g.transcode == nil && g.eachSlot != noSlot {
		fields = append(fields, d.describe(trim(d.message.Payload))...)
	}
	return fields
}

// describe lists the fields of a JSON or bare payload.
func (d *Decoder) describe(data []byte) []SeenField {
	l := fieldLister{scanner: scanner{maxDepth: d.options.MaxDepth}}
	switch {
	case len(data) == 0:
	case l.scanner.scan(data, nil) != nil:
		if checkWords(data) == nil {
			l.add(nil, data)
		}
	case data[0] == '[':
		l.eachItem(data, func(_ int, item []byte) { l.walk(nil, item) })
	default:
		l.walk(nil, data)
	}
	return l.fields
}

// fieldLister collects the leaves of JSON that has been checked.
type fieldLister struct {
	scanner scanner
	fields  []SeenField
}

func (l *fieldLister) walk(path expr.Path, value []byte) {
	switch {
	case len(l.fields) >= sampledFields:
	case value[0] == '{' && len(path) < sampledDepth:
		l.scanner.members(value, func(name, member []byte) {
			l.walk(append(path, expr.Segment{Name: report.Excerpt(name, nameLength), Index: -1}), member)
		})
	case value[0] == '[' && len(path) < sampledDepth && len(path) > 0:
		l.eachItem(value, func(i int, item []byte) { l.walk(append(path, expr.Segment{Index: i}), item) })
	default:
		l.add(path, value)
	}
}

// eachItem visits the first few items of an array.
func (l *fieldLister) eachItem(array []byte, visit func(index int, item []byte)) {
	index := 0
	items(array, 0, func(start int) int {
		end := l.scanner.value(array, start, nil, 0)
		visit(index, array[start:end])
		if index++; index == sampledItems {
			return ^end
		}
		return end
	})
}

func (l *fieldLister) add(path expr.Path, value []byte) {
	if len(path) == 0 {
		path = expr.Field(bareField)
	}
	l.fields = append(l.fields, SeenField{Path: report.Excerpt(path.String(), nameLength), Example: report.Excerpt(value, exampleLength)})
}
