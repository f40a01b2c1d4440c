package report

import "testing"

func TestAProblemReadsAsSentencesAndNamesKeepTheirSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"the disk is full":         "The disk is full.",
		"did you mean humidity?":   "Did you mean humidity?",
		"weir recovers by itself":  "weir recovers by itself.",
		"central.query: no rows":   "central.query: no rows.",
		"overheat has no key":      "overheat has no key.",
		"run `weir central init`":  "Run `weir central init`.",
		"The server said as much.": "The server said as much.",
		"":                         "",
	} {
		if got := (Problem{Subject: "overheat", Message: text, Remedy: text}).InSentences(); got.Message != want || got.Remedy != want {
			t.Errorf("%q became %q and %q, want %q", text, got.Message, got.Remedy, want)
		}
	}
}

func TestAProblemWithNoRemedyIsItsMessage(t *testing.T) {
	if got := (Problem{Message: "it is full"}).String(); got != "it is full" {
		t.Errorf("got %q", got)
	}
}
