package format

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/base64"
	"html"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
)

// sidekiq writes what every Sidekiq from 4.2 to 8 can read.
type sidekiq struct {
	*layout
	*fields
}

// layout lets a format embed Keys without hiding the method of that name.
type layout = Keys

func newSidekiq(prefix string) sidekiq {
	keys := newKeys(prefix, "sidekiq")
	keys.HeadIsRight = true
	keys.Scheduled = Collection{Key: prefix + "schedule", Kind: SortedSet, State: Scheduled, Stock: true}
	keys.Retrying = Collection{Key: prefix + "retry", Kind: SortedSet, State: Retrying, Stock: true}
	keys.Dead = Collection{Key: prefix + "dead", Kind: SortedSet, State: Dead, Stock: true}
	keys.signalsSuffix = "-signals"
	return sidekiq{&keys, &fields{id: "jid", enqueuedAt: "enqueued_at", failures: "retry_count", failuresOffset: 1}}
}

func (sidekiq) Defaults() Defaults {
	return Defaults{Concurrency: 5, Retries: 25, Retention: usualRetention}
}

func (sidekiq) CheckSpec(Spec) error { return nil }

func (s sidekiq) New(spec Spec, now time.Time) Job {
	job := Job{List: spec.List, ID: NewID(), Class: spec.Class, Args: spec.Args}
	limit, created, enqueued := "true", Score(now), ""
	if spec.MaxRetries != nil {
		limit = strconv.Itoa(*spec.MaxRetries)
	} else if spec.isBare() {
		limit = "null" // Where the field is missing, Sidekiq's poller adds its default.
	}
	if !spec.At.After(now) {
		enqueued = created
	}
	job.Payload = object(
		field{"class", quote(spec.Class)}, field{"args", spec.Args}, field{"queue", quote(spec.List)},
		field{"retry", limit}, field{s.id, quote(job.ID)}, field{"created_at", created}, field{s.enqueuedAt, enqueued},
		spec.trail(), spec.bareMark(),
	)
	return job
}

func (s sidekiq) Stamp(payload string, now time.Time) string {
	return edit(payload, field{s.enqueuedAt, timeFor(payload, now)})
}

// timeFor writes a time in the payload's own unit: whole milliseconds from Sidekiq 8, and seconds before it.
// Monitoring gems choose the unit by Sidekiq's version, and not by the number.
func timeFor(payload string, t time.Time) string {
	own := gjson.Get(payload, "created_at")
	if !own.Exists() {
		own = gjson.Get(payload, "enqueued_at")
	}
	if own.Float() > leastMillis {
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	return Score(t)
}

func (sidekiq) RetryFacts(job *Job) retry.Job {
	facts := retry.Job{Class: job.Class, Failures: job.Failures}
	gjson.Parse(job.Payload).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "retry":
			facts.NoRetry, facts.MaxRetries = value.Type == gjson.False, ownLimit(value)
		case "retry_for":
			facts.RetryFor = time.Duration(max(0, min(value.Int(), maxFailures))) * time.Second
		case "dead":
			facts.SkipDead = value.Type == gjson.False
		case "failed_at":
			facts.FirstFailure = readTime(value)
		}
		return true
	})
	return facts
}

func (s sidekiq) Fail(job *Job, r Report) (string, []Write) {
	var retryList string
	var firstFailure time.Time
	var count, wantedLines gjson.Result
	gjson.Parse(job.Payload).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "retry_queue":
			// A cancelled job stays with the Queue that owes it its hooks, and can waive them.
			if !r.Failure.Cancelled {
				retryList = value.Str
			}
		case "failed_at":
			firstFailure = readTime(value)
		case s.failures:
			count = value
		case "backtrace":
			wantedLines = value
		}
		return true
	})

	changes := []field{
		s.identity(job.Payload, job.ID),
		{"queue", quote(cmp.Or(retryList, job.List))},
		{"error_class", quote(text.Cut(r.Failure.Class, maxClass))},
		{"error_message", quote(text.Cut(r.Failure.Message, maxMessage))},
		{s.failures, strconv.Itoa(job.Failures)},
		{"failed_at", timeFor(job.Payload, cmp.Or(firstFailure, r.Failed))},
		job.record(r),
	}
	if count.Type != gjson.Null {
		changes = append(changes, field{"retried_at", timeFor(job.Payload, r.Failed)})
	}
	if limit := backtraceLimit(wantedLines); limit > 0 {
		changes = append(changes, field{"error_backtrace", quote(compressBacktrace(r.backtrace(limit)))})
	}
	payload := edit(job.Payload, changes...)

	switch r.Action {
	case config.Retry:
		return payload, []Write{s.Retrying.Add(r.Due(), payload)}
	case config.Dead:
		return payload, s.keepDead(payload, r)
	default:
		return payload, nil
	}
}

func (s sidekiq) SetAside(job *Job, r Report) []Write { return s.keepDead(job.Payload, r) }

func (s sidekiq) keepDead(payload string, r Report) []Write {
	return []Write{s.Dead.Add(r.Failed, payload)}
}

func (s sidekiq) Open(_ Collection, member, classPath string) (Entry, error) {
	entry, err := s.open(member, classPath)
	if err != nil {
		return entry, err
	}
	gjson.Parse(member).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "error_class":
			entry.Failure.Class = value.Str
		case "error_message":
			entry.Failure.Message = value.Str
		case "error_backtrace":
			entry.Failure.Backtrace = readBacktrace(value)
		case "failed_at", "retried_at":
			if at := readTime(value); at.After(entry.FailedAt) {
				entry.FailedAt = at
			}
		}
		return true
	})
	return entry, nil
}

// Requeue gives the failed attempt back, as Sidekiq's Retry button does.
func (s sidekiq) Requeue(job *Job, now time.Time) string {
	changes := []field{job.freshTrail(), {s.enqueuedAt, timeFor(job.Payload, now)}}
	if job.Failures > 0 {
		changes = append(changes, field{s.failures, strconv.Itoa(job.Failures - s.failuresOffset - 1)})
	}
	return edit(job.Payload, changes...)
}

func backtraceLimit(option gjson.Result) int {
	if option.Type == gjson.True {
		return maxBacktrace
	}
	return int(option.Int())
}

func compressBacktrace(lines []string) string {
	// Sidekiq Web prints these lines as HTML.
	for i, line := range lines {
		lines[i] = strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(line)
	}
	var packed bytes.Buffer
	zipper := zlib.NewWriter(&packed)
	_, _ = io.WriteString(zipper, encode(lines)) // A buffer takes every write.
	_ = zipper.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// readBacktrace reads the array of Sidekiq 5 or the compressed text of later versions.
func readBacktrace(value gjson.Result) []string {
	if value.Type == gjson.String {
		unzipper, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(value.Str)))
		if err != nil {
			return nil
		}
		text, _ := io.ReadAll(io.LimitReader(unzipper, maxBacktrace*maxBacktraceLine)) // Show what could be read.
		value = gjson.ParseBytes(text)
	}
	var lines []string
	for _, line := range value.Array() {
		lines = append(lines, html.UnescapeString(line.Str))
	}
	return lines
}
