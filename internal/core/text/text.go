// Package text cuts text, and writes counts and durations for people.
package text

import "unicode/utf8"

// Cut keeps at most limit characters. The result shares the text's memory.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := 0
	for ; limit > 0 && end < len(text); limit-- {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	return text[:end]
}

// Clip is Cut with an ellipsis in place of what is left out.
func Clip(text string, limit int) string {
	if kept := Cut(text, limit); len(kept) < len(text) {
		return kept + "…"
	}
	return text
}
