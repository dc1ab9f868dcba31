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
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/version"
)

//go:embed templates
var templates embed.FS

// pages each define "title" and "main", and "result" if they can be followed.
var pages = parsePages("queues", "overview", "failures", "jobs", "job", "bulk", "problem")

// parsePages uses no function that returns trusted HTML, so whatever a job holds is escaped.
func parsePages(names ...string) map[string]*template.Template {
	functions := template.FuncMap{
		"bytes":    func(n int) string { return humanize.IBytes(uint64(max(n, 0))) },
		"capital":  func(text any) string { return capital(fmt.Sprint(text)) },
		"clip":     clip,
		"clock":    func(t time.Time) string { return t.Local().Format("Jan 2, 15:04:05.000") },
		"count":    count,
		"duration": duration,
		"gapBars":  gapBars,
		"indent":   indent,
		"json":     func(value any) (string, error) { text, err := json.Marshal(value); return string(text), err },
		"list":     func(items ...any) []any { return items },
		"number":   func(n int) string { return humanize.Comma(int64(n)) },
		"relative": relative,
		"states":   func() []format.State { return inspect.States },
		"version":  version.String,
	}
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[name] = template.Must(template.New(name).Funcs(functions).ParseFS(templates,
			"templates/layout.html", "templates/parts.html", "templates/"+name+".html"))
	}
	return parsed
}

// unknown stands for a figure that cannot be had.
const unknown = "–"

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func rate(perSecond float64) string {
	switch {
	case math.IsNaN(perSecond):
		return unknown
	case perSecond >= 100:
		return humanize.Comma(int64(math.Round(perSecond)))
	default:
		return humanize.FtoaWithDigits(math.Round(perSecond*10)/10, 1)
	}
}

// duration keeps the two largest units.
func duration(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, largeName, smallName string) string {
		rounded := d.Round(small)
		return strings.TrimSuffix(fmt.Sprintf("%d%s %d%s", rounded/large, largeName, rounded%large/small, smallName), " 0"+smallName)
	}
	switch {
	case d < 0:
		return "−" + duration(d.Abs())
	case d == 0:
		return "0s"
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return humanize.FtoaWithDigits(d.Round(100*time.Millisecond).Seconds(), 1) + "s"
	case d < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case d < day:
		return two(time.Hour, time.Minute, "h", "m")
	default:
		return two(day, time.Hour, "d", "h")
	}
}

func relative(t, now time.Time) string {
	switch d := t.Sub(now).Round(time.Second); {
	case t.IsZero():
		return unknown
	case d == 0:
		return "now"
	case d > 0:
		return "in " + duration(d)
	default:
		return duration(d.Abs()) + " ago"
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

// clip keeps at most limit bytes, so that a huge job makes no huge page.
func clip(limit int, text string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

const maxShownJSON = 64 << 10

// indent lays JSON out without changing a value. Other text stays as it is.
func indent(text string) string {
	var out bytes.Buffer
	if len(text) <= maxShownJSON && json.Indent(&out, []byte(text), "", "  ") == nil {
		text = out.String()
	}
	return clip(maxShownJSON, text)
}

// bar is one part of a gap, placed in percent of its width.
type bar struct {
	Kind     string
	X, Width float64
}

func gapBars(gap inspect.Gap) []bar {
	// Negative jitter shortens the backoff.
	parts := []time.Duration{gap.Backoff + min(gap.Jitter, 0), gap.Jitter, gap.Wait}
	var bars []bar
	x := 0.0
	for i, kind := range []string{"backoff", "jitter", "wait"} {
		if parts[i] > 0 && gap.Total() > 0 {
			width := 100 * float64(parts[i]) / float64(gap.Total())
			bars, x = append(bars, bar{kind, x, width}), x+width
		}
	}
	return bars
}
