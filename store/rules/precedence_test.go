package rules

import (
	"strings"
	"testing"
	"time"
)

func TestAKeysSettingBeatsTheRules(t *testing.T) {
	f := newFixture(t, overheat)
	f.syncAbove(Mirror{}, "35")
	f.set("", "above", "28")
	f.set("s2", "above", "50")
	f.syncAbove(Mirror{}, "36")
	f.above("s1", 36, Central)
	f.above("s2", 50, Local)
	f.above("freezer", -15, Definition)
	equal(t, f.now().Tweaks[0].Under, "36")
}

func TestRevertUncoversWhatLiesBeneath(t *testing.T) {
	f := newFixture(t, overheat)
	f.syncAbove(Mirror{}, "35")
	for _, key := range []string{"", "s1", "s2", "freezer"} {
		f.set(key, "above", "28")
	}
	equal(t, f.did(f.Set("overheat", Tweaking{Revert: []string{"above"}}, Edit{})), "rule overheat: above reverted, 28 -> 35")
	f.did(f.Revert("overheat", "s1", Edit{}))
	f.above("s1", 35, Central)
	f.above("s2", 28, Local)
	f.did(f.Revert("overheat", "", Edit{}))
	f.above("s2", 35, Central)
	f.above("freezer", -15, Definition)
}

func TestATweakYieldsOnlyWhenTheDefinitionChangesThatValue(t *testing.T) {
	for origin, define := range map[Origin]func(f *fixture, text string){
		Local: func(f *fixture, text string) { f.apply(text) },
		Central: func(f *fixture, text string) {
			_, _, err := f.Sync(centralRules(t, text), "")
			must(t, err)
		},
	} {
		t.Run(string(origin), func(t *testing.T) {
			f := newFixture(t)
			define(f, overheat)
			f.set("", "above", "28")
			f.set("s1", "above", "27")
			f.set("s1", "offset", "1")
			define(f, strings.Replace(overheat, "5m", "7m", 1))
			f.above("", 28, Local)
			define(f, strings.Replace(overheat, "30", "31", 1))
			f.above("", 31, Definition)
			f.above("s1", 27, Local)
			define(f, strings.ReplaceAll(overheat, "offset", "shift"))
			equal(t, len(f.now().Tweaks), 1) // the param's went with it
			f.problems()
		})
	}
}

func TestALocalDefinitionsNewValueWinsUntilTheCentralOneChanges(t *testing.T) {
	f := newFixture(t, overheat)
	f.syncAbove(Mirror{}, "35")
	f.apply(strings.Replace(overheat, "30", "31", 1))
	f.syncAbove(Mirror{}, "35")
	f.above("", 31, Local)
	f.syncAbove(Mirror{}, "36")
	f.above("", 36, Central)
}

func TestACentralSettingBeatsACentralDefinitionInAnyOrder(t *testing.T) {
	f := newFixture(t)
	f.syncAbove(centralRules(t, overheat), "35")
	f.syncAbove(centralRules(t, strings.Replace(overheat, "30", "31", 1)), "35")
	f.above("", 35, Central)
}

func TestACentralChangeEndsATweakThatContradictsIt(t *testing.T) {
	f := newFixture(t, overheat)
	f.set("s1", "below", "20")
	f.syncAbove(Mirror{}, "10")
	f.above("s1", 10, Central)
	equal(t, len(f.now().Tweaks), 0)
	f.problems()
}

func TestWhatIsCentralCanOnlyBeTweakedUntilDetached(t *testing.T) {
	f := newFixture(t, door, overheat)
	central := centralRules(t, door)
	f.syncAbove(central, "35")
	fails(t, ErrCentral)(f.Apply(parse(t, strings.Replace(door, "above: 0", "above: 1", 1)), ""))
	fails(t, ErrCentral)(f.Delete("door", Edit{}))
	fails(t, ErrCentral)(f.PutList("blocked", nil, Edit{}))
	fails(t, ErrCentral)(f.DeleteList("blocked", Edit{}))
	equal(t, f.apply(door), "") // the same text is no replacement
	f.did(f.Set("door", Tweaking{Values: map[string]string{"enabled": "no"}}, Edit{}))

	f.did(f.Detach("test"))
	f.above("", 35, Local)
	f.did(f.Delete("door", Edit{}))
	f.did(f.DeleteList("blocked", Edit{}))
}

func TestRemovalsTakeOnlyTheirOwn(t *testing.T) {
	f := newFixture(t, overheat)
	f.syncAbove(Mirror{Lists: parse(t, door).Lists}, "35")
	f.apply(door)
	f.set("", "above", "28")
	_, _, err := f.Sync(Mirror{}, "")
	must(t, err)
	f.above("", 28, Local)
	f.problems("list_missing")

	f.did(f.Delete("overheat", Edit{}))
	f.apply(overheat)
	f.above("", 30, Definition)
}

func TestATweakLastsItsTimeWhateverTheCalendarDoes(t *testing.T) {
	for name, c := range map[string]struct {
		setAt time.Time
		event func(*clock)
		left  time.Duration
	}{
		"a step forward":              {today, func(c *clock) { c.step(today.AddDate(1, 0, 0)) }, 2 * time.Hour},
		"a step back":                 {today, func(c *clock) { c.step(epoch) }, 2 * time.Hour},
		"set in 1970, then put right": {epoch, func(c *clock) { c.step(today) }, 2 * time.Hour},
		"an hour switched off":        {today, func(c *clock) { c.reboot(today.Add(time.Hour)) }, time.Hour},
		"a boot in 1970":              {today, func(c *clock) { c.reboot(epoch) }, 2 * time.Hour},
		"a boot in 1970, put right":   {today, func(c *clock) { c.reboot(epoch); c.step(today.Add(90 * time.Minute)) }, 30 * time.Minute},
		"a boot last month":           {today, func(c *clock) { c.reboot(today.AddDate(0, -1, 0)) }, 2 * time.Hour},
		"set in 1970, then a boot":    {epoch, func(c *clock) { c.reboot(today) }, 2 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, overheat)
			f.clock.step(c.setAt)
			f.setFor(2 * time.Hour)
			f.now()
			c.event(f.clock)
			equal(t, f.now().Tweaks[0].Expires, f.clock.read().Wall.Add(c.left).UTC())
			f = f.reopen()
			f.clock.pass(c.left - time.Second)
			f.above("", 99, Local)
			f.clock.pass(time.Second)
			f.above("", 30, Definition)
		})
	}
}

func TestATweakEndsOnAGatewayThatBootsIn1970EveryDay(t *testing.T) {
	f := newFixture(t, overheat)
	f.setFor(24 * time.Hour)
	for range 3 {
		f.clock.reboot(epoch)
		f = f.reopen()
		f.above("", 99, Local)
		f.clock.pass(8 * time.Hour)
		_, _, untidy := f.poll()
		equal(t, untidy, true)
		must(t, f.tidy())
	}
	f.clock.reboot(epoch)
	f.reopen().above("", 30, Definition)
}

func TestAWaitingTweakNeedsNoWritesWhenTheCalendarIsSound(t *testing.T) {
	f := newFixture(t, overheat)
	f.setFor(24 * time.Hour)
	f.clock.pass(10 * time.Hour)
	f.clock.reboot(today.Add(11 * time.Hour))
	f.clock.pass(10 * time.Hour)
	_, _, untidy := f.poll()
	equal(t, untidy, false)
}
