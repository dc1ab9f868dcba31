package text

import (
	"strconv"
	"strings"
	"unicode"
)

// EscapeInvisible replaces all that a terminal or a browser would act on and not show,
// such as U+202E, which reverses what follows it. It keeps line breaks.
func EscapeInvisible(text string, escape func(rune) string) string {
	var safe strings.Builder
	safe.Grow(len(text))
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

// GoEscape writes a character as Go source would, such as \u202e.
func GoEscape(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }
