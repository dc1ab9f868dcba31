package cli

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/drover-queue/drover/internal/core/text"
)

// printable escapes all that a terminal would act on, so that job text cannot
// move the cursor, set the title, reverse a line or forge a new one.
func printable(text string) string {
	return strings.ReplaceAll(printableLines(text), "\n", `\n`)
}

// printableLines is printable, but keeps line breaks.
func printableLines(lines string) string { return text.EscapeInvisible(lines, text.GoEscape) }

// jsonEscape is for what JSON allows unescaped and a terminal acts on, such as U+009B.
func jsonEscape(r rune) (escaped string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}
