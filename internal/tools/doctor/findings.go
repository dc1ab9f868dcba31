package doctor

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Severity says what a Finding means for the move.
type Severity string

// The severities.
const (
	// Breaks means that workers would not start, or that jobs would fail, never run or run twice.
	Breaks Severity = "Breaks"
	// Differs is worth knowing, and may be what the team wants.
	Differs Severity = "Differs"
	// Unchecked is what could not be examined from here.
	Unchecked Severity = "Unchecked"
)

// Finding is one thing that a team should hear before it moves.
type Finding struct {
	Severity Severity `json:"severity"`
	// Queues are the names of those that it concerns.
	Queues []string `json:"queues"`
	Cause  string   `json:"cause"`
	Remedy string   `json:"remedy"`
}

// findings says each thing once, however many Queues it concerns.
type findings []Finding

func (f *findings) add(severity Severity, queueName, cause, remedy string) {
	i := slices.IndexFunc(*f, func(known Finding) bool {
		return known.Severity == severity && known.Cause == cause && known.Remedy == remedy
	})
	if i < 0 {
		*f = append(*f, Finding{severity, []string{queueName}, cause, remedy})
	} else if !slices.Contains((*f)[i].Queues, queueName) {
		(*f)[i].Queues = append((*f)[i].Queues, queueName)
	}
}

// sentence makes one of a clause that was written for an error. Names and further lines stay as they are.
func sentence(clause string) string {
	word, _, _ := strings.Cut(clause, " ")
	if !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) && word != "" {
		first, size := utf8.DecodeRuneInString(clause)
		clause = string(unicode.ToUpper(first)) + clause[size:]
	}
	if strings.Contains(clause, "\n") || strings.HasSuffix(clause, ".") {
		return clause
	}
	return clause + "."
}
