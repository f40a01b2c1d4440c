// Package report holds the words in which weir tells its operator what is wrong:
// lasting problems, and the tally of readings that were set aside.
package report

// Problem is something that is wrong now. It goes away when its cause does.
type Problem struct {
	// Code names the kind of problem in snake_case, for programs.
	Code string `json:"code"`
	// Subject is the rule, input, output or file concerned.
	Subject string `json:"subject,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}
