package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Action is what a Change did.
type Action string

// The actions. The first three are for definitions and lists, the rest for settings.
const (
	Added      Action = "added"
	Replaced   Action = "replaced"
	Deleted    Action = "deleted"
	Set        Action = "set"
	Reverted   Action = "reverted"
	Expired    Action = "expired"
	Superseded Action = "superseded" // a local tweak gave way to a later change
)

// Change is one entry of the history. It concerns a list, a rule's definition, or one Setting of a rule.
type Change struct {
	ID     int64     `json:"id"`
	At     time.Time `json:"at"`
	Origin Origin    `json:"origin"`
	By     string    `json:"by,omitempty"`
	Action Action    `json:"action"`

	Rule    string `json:"rule,omitempty"`
	List    string `json:"list,omitempty"`
	Key     string `json:"key,omitempty"`
	Setting string `json:"setting,omitempty"`
	// Old and New are a setting's values in force, a definition as JSON, or a list's size.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Detail names the fields or entries that differ, or says how long a tweak lasts.
	Detail string `json:"detail,omitempty"`
}

// String puts the change into one line.
func (c Change) String() string {
	var line string
	switch {
	case c.List != "":
		line = strings.TrimSuffix(fmt.Sprintf("list %s %s: %s", c.List, c.Action, cmp.Or(c.New, c.Old)), ": ")
	case c.Setting == "":
		line = fmt.Sprintf("rule %s %s", c.Rule, c.Action)
	default:
		line = fmt.Sprintf("%s: %s %s, %s -> %s", scopeName(c.Rule, c.Key), c.Setting, c.Action, cmp.Or(c.Old, "unset"), cmp.Or(c.New, "unset"))
	}
	if c.Detail != "" {
		line += " (" + c.Detail + ")"
	}
	return line
}

func scopeName(id, key string) string {
	if key == "" {
		return "rule " + id
	}
	return fmt.Sprintf("rule %s, key %q", id, key)
}
