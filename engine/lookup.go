package engine

// lastKey is the key of the last reading taken, by any rule.
//
// Rules on one stream meet the same keys in the same order, and so give them the same ids. The id that
// one rule found is therefore the first guess for the next, which spares it a lookup and lets the
// records of many rules be fetched from memory at once.
type lastKey struct {
	name string
	id   uint32
	// warmed is the first job whose records for this key have not been fetched.
	warmed int
	// sum is only there so that the compiler keeps the loads that warm does.
	sum int64
}

// lookup finds a key of e.jobs[program], and leaves its name in e.last, as a string that rules share.
func (e *Engine) lookup(program int, name []byte) (id uint32, known bool) {
	j, last := e.jobs[program], &e.last
	same := last.name == string(name)
	if same && j.follows && program >= last.warmed {
		e.warm(program)
	}
	if j.follows = same && last.id < j.keys.Len() && j.name(last.id) == last.name && j.keys.At(last.id).has(inUse); j.follows {
		return last.id, true
	}
	if id, known = j.names.FindBytes(name); known {
		last.name, last.id = j.name(id), id
	} else if !same {
		last.name = string(name)
	}
	if !same {
		last.warmed = 0
	}
	return id, known
}

// warm touches the key's records in the next jobs. Loads that do not depend on each other
// wait for memory together, where the same loads in the middle of each job's work would wait in turn.
func (e *Engine) warm(first int) {
	const most = 32
	id, end := e.last.id, first
	var sum int64
	for ; end < min(first+most, len(e.jobs)) && e.jobs[end].follows && id < e.jobs[end].keys.Len(); end++ {
		j := e.jobs[end]
		sum += int64(len(j.name(id))) + j.keys.At(id).clock
	}
	for _, j := range e.jobs[first:end] {
		if j.windows != nil {
			sum += j.windows.Warm(&j.keys.At(id).series)
		}
	}
	e.last.warmed, e.last.sum = end, sum
}
