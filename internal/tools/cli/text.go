package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"k8s.io/apimachinery/pkg/util/duration"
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

// clip keeps the start of a text, for a column.
func clip(text string, runes int) string {
	for i := range text {
		if runes--; runes < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// span writes a duration to the millisecond, or from ten minutes up to the second: 1.002s, 1h30m, 2d4h.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	if d = d.Round(time.Millisecond); d.Abs() >= 10*time.Minute {
		d = d.Round(time.Second)
	}
	switch {
	case d < 2*day:
		return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return fmt.Sprintf("%dd%s", d/day, span(d%day))
	}
}

// relative writes a time as "5m ago" or "in 5m", and the zero time as nothing.
func relative(t, now time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.After(now):
		return "in " + duration.HumanDuration(t.Sub(now))
	default:
		return duration.HumanDuration(now.Sub(t)) + " ago"
	}
}

// counted writes "1 job" or "1,200 jobs".
func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
