package dashboard

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/version"
)

//go:embed templates
var templates embed.FS

// pages each define "title" and "main", and "result" if they can be followed.
var pages = parsePages("queues", "heading", "overview", "failures", "jobs", "job", "bulk", "batches", "batch", "problem", "signin")

// parsePages uses no function that returns trusted HTML, so whatever a job holds is escaped.
func parsePages(names ...string) map[string]*template.Template {
	functions := template.FuncMap{
		"about":     inspect.About,
		"bytes":     byteSize[int],
		"bytes64":   byteSize[int64],
		"capital":   func(word any) string { return capital(fmt.Sprint(word)) },
		"clip":      func(limit int, long string) string { return text.Clip(long, limit) },
		"clock":     func(t time.Time) string { return t.Local().Format("Jan 2, 15:04:05.000 MST") },
		"count":     text.Count,
		"duration":  text.RoughDuration,
		"gapBars":   gapBars,
		"indent":    indent,
		"json":      func(value any) (string, error) { data, err := json.Marshal(value); return string(data), err },
		"list":      func(items ...any) []any { return items },
		"number":    func(n int) string { return humanize.Comma(int64(n)) },
		"percent":   func(part, whole int) int { return 100 * part / max(whole, 1) },
		"share":     text.Percent,
		"relative":  text.Relative,
		"second":    func(t time.Time) string { return t.Local().Format("15:04:05 MST") },
		"short":     text.ShortDuration,
		"tally":     inspect.DescribeTally,
		"tallyBars": tallyBars,
		"verb":      func(action inspect.Action, state format.State) string { return action.Words(state).Verb },
		"version":   version.String,
	}
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[name] = template.Must(template.New(name).Funcs(functions).ParseFS(templates,
			"templates/layout.html", "templates/parts.html", "templates/past.html", "templates/batch_parts.html", "templates/"+name+".html"))
	}
	return parsed
}

// escapeInvisible spells out the controls in a page, so that no text can reorder or hide what is around it. It leaves
// the values of fields, which are sent back. Only a template can have written the quotes: those of a text are escaped.
func escapeInvisible(html string) string {
	const opening = ` value="`
	var safe strings.Builder
	for html != "" {
		shown, rest, found := strings.Cut(html, opening)
		safe.WriteString(text.EscapeInvisible(shown, func(r rune) string {
			if r == '\t' || r == '\r' {
				return string(r)
			}
			return text.GoEscape(r)
		}))
		var value string
		if value, html, _ = strings.Cut(rest, `"`); found {
			safe.WriteString(opening + value + `"`)
		}
	}
	return safe.String()
}

// unknown stands for a figure that cannot be had.
const unknown = "–"

func byteSize[N int | int64](n N) string { return humanize.IBytes(uint64(max(n, 0))) }

func rate(perSecond float64, known bool) string {
	switch {
	case !known:
		return unknown
	case perSecond >= 100:
		return humanize.Comma(int64(math.Round(perSecond)))
	default:
		return humanize.FtoaWithDigits(math.Round(perSecond*10)/10, 1)
	}
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func sentence(text string) string { return strings.TrimSuffix(capital(text), ".") + "." }

// maxShownJSON characters are shown, so that a huge job makes no huge page.
const maxShownJSON = 40_000

// indent lays JSON out without changing a value. Other text stays as it is.
func indent(value string) string {
	var out bytes.Buffer
	if len(value) <= maxShownJSON && json.Indent(&out, []byte(value), "", "  ") == nil {
		value = out.String()
	}
	return text.Clip(value, maxShownJSON)
}
