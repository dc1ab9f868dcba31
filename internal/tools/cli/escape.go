package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// printable escapes all that a terminal would act on, so that job text cannot
// move the cursor, set the title, reverse a line or forge a new one.
func printable(text string) string {
	return strings.ReplaceAll(printableLines(text), "\n", `\n`)
}

// printableLines is printable, but keeps line breaks.
func printableLines(text string) string {
	return escapeInvisible(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

func escapeInvisible(text string, escape func(rune) string) string {
	var safe strings.Builder
	for _, r := range text { // An invalid byte arrives as U+FFFD.
		// Joiners are invisible, but are part of ordinary Persian, Indic and emoji text.
		if r == '\n' || unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(escape(r))
		}
	}
	return safe.String()
}

// jsonEscape is for what JSON allows unescaped and a terminal acts on, such as U+009B.
func jsonEscape(r rune) (escaped string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}
