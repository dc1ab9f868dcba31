package format

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/retry"
)

// A payload past one of these limits is set aside unrun.
const (
	MaxPayloadBytes = 32 << 20
	// MaxNesting is PHP's limit. Ruby's is 100.
	MaxNesting = 512
)

// maxAddedBytes is more than a history, an error and a backtrace can add to a payload.
const maxAddedBytes = 2 << 20

// maxFailures keeps arithmetic on a corrupt count in range.
const maxFailures = 1 << 30

// fields names what the formats call the same facts.
type fields struct {
	id, enqueuedAt, failures string
	// failuresOffset is added to the stored count: Sidekiq's is 0 after the first failure.
	failuresOffset int
}

// Parse implements Format in one pass over the payload.
func (f *fields) Parse(job *Job, classPath string) error {
	if err := check(job.Payload, f.addedBytes); err != nil {
		return err
	}
	var wrapped string
	job.Args = "[]"
	gjson.Parse(job.Payload).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "class":
			job.Class = value.Str
		case "wrapped":
			wrapped = value.Str
		case "args":
			if value.Type != gjson.Null {
				job.Args = value.Raw
			}
		case trailField:
			job.trail = value.Raw
		case MembershipField:
			job.Membership = Membership(value.Str)
		case f.id:
			job.ID = value.String()
		case f.enqueuedAt:
			job.EnqueuedAt = readTime(value)
		case f.failures:
			if value.Type != gjson.Null {
				job.Failures = int(max(0, min(value.Int(), maxFailures)+int64(f.failuresOffset)))
			}
		}
		return true
	})
	if job.Class == "" {
		return errors.New(`the payload is not an object with a "class"`)
	}
	if job.Args[0] != '[' {
		return errors.New(`the payload's "args" is not an array`)
	}
	if job.Membership == "" && isWrapper(job.Class) {
		job.Membership = wrappedMembership(job)
	}
	job.Class = realClass(job, wrapped, classPath)
	return nil
}

// isWrapper reports whether a class is one of those in which ActiveJob wraps its own.
func isWrapper(class string) bool {
	return strings.HasSuffix(class, "Wrapper") && strings.Contains(class, "ActiveJob::")
}

func realClass(job *Job, wrapped, classPath string) string {
	if classPath != "" {
		if class := gjson.Get(job.Payload, classPath).Str; class != "" {
			return class
		}
	}
	if wrapped == "" && isWrapper(job.Class) {
		wrapped = gjson.Get(job.Args, "0.job_class").Str
	}
	if wrapped != "" {
		return wrapped
	}
	return job.Class
}

// Check reports whether text is JSON within the limits.
func Check(text string) error { return check(text, func(string) int { return 0 }) }

// check is Check for a text of which some bytes do not count. It asks how many only near the limit.
func check(text string, free func(string) int) error {
	excess := len(text) - MaxPayloadBytes
	switch {
	case excess > maxAddedBytes:
	case tooDeep(text):
		return fmt.Errorf("the payload is nested more than %d deep", MaxNesting)
	case !gjson.Valid(text):
		return errors.New("the payload is not valid JSON")
	case excess <= 0 || excess <= free(text):
		return nil
	}
	return fmt.Errorf("the payload has %d bytes, and the limit is %d", len(text), MaxPayloadBytes)
}

// addedBytes is the size of the fields that a job gains as it is promoted and fails, which must not take it past the limit.
func (f *fields) addedBytes(payload string) (bytes int) {
	gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case trailField, f.id, f.enqueuedAt, f.failures, "queue", "failed_at", "retried_at", "error_class", "error_message", "error_backtrace",
			deadField, ownTriesField:
			bytes += len(key.Raw) + len(value.Raw) + len(",:")
		}
		return true
	})
	return bytes
}

func tooDeep(text string) bool {
	if len(text) <= MaxNesting || strings.Count(text, "[")+strings.Count(text, "{") <= MaxNesting {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxNesting; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MaxNesting
}

// leastMillis tells the units of epoch time apart: it is 1973 in milliseconds, and the year 5138 in seconds.
const leastMillis = 1e11

// readTime accepts epoch seconds or milliseconds, as a number or as text. Anything else is zero.
func readTime(value gjson.Result) time.Time {
	seconds := value.Float()
	if !(seconds > 1) {
		return time.Time{}
	}
	if seconds > leastMillis {
		seconds /= 1000
	}
	return ScoreTime(seconds)
}

// ownLimit reads a payload's `retry` field where it is a count.
func ownLimit(value gjson.Result) *int {
	if value.Type != gjson.Number {
		return nil
	}
	return new(int(max(0, min(value.Int(), maxFailures))))
}

// open reads a payload that is stored outside any list, and so names its own.
func (f *fields) open(payload, classPath string) (Entry, error) {
	entry := Entry{Member: payload, Job: Job{Payload: payload}}
	if err := f.Parse(&entry.Job, classPath); err != nil {
		entry.Failure = Unreadable(err)
		return entry, err
	}
	entry.List = ListOf(payload)
	return entry, nil
}

// ListOf returns the list in which a scheduled or retrying payload belongs.
func ListOf(payload string) string {
	return cmp.Or(gjson.Get(payload, "queue").String(), DefaultList)
}

// Unreadable returns the failure of a payload that Parse refused.
func Unreadable(err error) retry.Failure {
	return retry.Failure{Class: retry.ClassUnreadable, Message: err.Error(), Unrun: true}
}
