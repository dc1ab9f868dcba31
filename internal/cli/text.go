package cli

import (
	"strconv"
	"strings"
	"unicode"
)

// printable escapes all that a terminal would act on, so that job text cannot
// move the cursor, set the title, reverse a line or forge a new one.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text { // An invalid byte arrives as U+FFFD.
		// Joiners are invisible, but are part of ordinary Persian, Indic and emoji text.
		if unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// printableLines is printable, but keeps line breaks.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}
