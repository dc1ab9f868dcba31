package format

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
)

// resque writes what the PHP, Ruby and Node libraries can all read. Its
// scheduled and retrying jobs wait in sets of Drover's own, because the stock
// schedulers count in whole seconds and drop a payload's `attempts`.
type resque struct {
	*layout
	*fields
}

// finalField marks a failure record as Drover's own last word, which no sweep reopens.
const finalField = "final"

func newResque(prefix string) resque {
	keys := newKeys(prefix, "resque")
	keys.Scheduled = Collection{Key: keys.Own + "schedule", Kind: SortedSet, State: Scheduled}
	keys.Retrying = Collection{Key: keys.Own + "retry", Kind: SortedSet, State: Retrying}
	keys.Dead = Collection{Key: prefix + "failed", Kind: List, State: Dead, Stock: true}
	keys.Buckets = prefix + "delayed_queue_schedule"
	keys.StockPause = prefix + "pause-all-workers"
	return resque{&keys, &fields{id: "id", enqueuedAt: "queue_time", failures: "attempts"}}
}

func (resque) Defaults() Defaults { return Defaults{Concurrency: 1} }

func (resque) CheckSpec(Spec) error { return nil }

func (r resque) New(spec Spec, now time.Time) Job {
	job := Job{List: spec.List, ID: NewID(), Class: spec.Class, Args: spec.Args}
	limit := ""
	if spec.MaxRetries != nil {
		limit = strconv.Itoa(*spec.MaxRetries)
	}
	job.Payload = object(
		field{"class", quote(spec.Class)}, field{"args", spec.Args}, field{"queue", quote(spec.List)},
		field{r.id, quote(job.ID)}, field{r.enqueuedAt, queueTime(now)}, field{"retry", limit}, spec.trail(), spec.bareMark(),
	)
	return job
}

// Stamp also gives a delayed item the id that php-resque's worker expects.
func (r resque) Stamp(payload string, now time.Time) string {
	return edit(payload, r.identity(payload, ""), field{r.enqueuedAt, queueTime(now)})
}

func (resque) RetryFacts(job *Job) retry.Job {
	own := gjson.Get(job.Payload, "retry")
	facts := retry.Job{Class: job.Class, Failures: job.Failures, NoRetry: own.Type == gjson.False, MaxRetries: ownLimit(own)}
	if history := job.Trail().History; len(history) > 0 {
		facts.FirstFailure = history[0].Failed
	}
	return facts
}

func (r resque) Fail(job *Job, report Report) (string, []Write) {
	attempts := job.Failures
	if report.Action == config.Retry {
		attempts++
	}
	payload := edit(job.Payload, r.identity(job.Payload, job.ID),
		field{"queue", quote(job.List)}, field{r.failures, strconv.Itoa(attempts)}, job.record(report))

	switch report.Action {
	case config.Retry:
		return payload, []Write{r.Retrying.Add(report.Due(), payload)}
	case config.Dead:
		return payload, r.keepDead(payload, job.List, report)
	default:
		return payload, nil
	}
}

// SetAside wraps the bytes in a record, since one unreadable entry breaks the stock failure pages.
func (r resque) SetAside(job *Job, report Report) []Write {
	return r.keepDead(object(field{"class", quote(retry.ClassUnreadable)}, field{"args", asArgs(job.Payload)}), job.List, report)
}

func (r resque) keepDead(payload, list string, report Report) []Write {
	key := r.Dead.Key
	if report.FailedList != "" {
		key = r.Prefix + report.FailedList
	}
	return []Write{{"RPUSH", key, object(
		field{"failed_at", quote(resqueTime(report.Failed))},
		field{"payload", payload},
		field{"exception", quote(text.Cut(report.Failure.Class, maxClass))},
		field{"error", quote(text.Cut(report.Failure.Message, maxMessage))},
		field{"backtrace", encode(report.backtrace(maxBacktrace))},
		field{"worker", quote(resqueWorker(report.Worker, 0))},
		field{"queue", quote(list)},
		field{finalField, "true"},
	)}}
}

func (r resque) Open(from Collection, member, classPath string) (Entry, error) {
	if from.State == Dead {
		return r.openRecord(member, classPath)
	}
	entry, err := r.open(member, classPath)
	if err == nil {
		entry.readLastFailure()
	}
	return entry, err
}

func (r resque) openRecord(member, classPath string) (Entry, error) {
	if !strings.HasPrefix(member, "{") || tooDeep(member) || !gjson.Valid(member) {
		err := errors.New("the failure record is not a JSON object")
		return Entry{Member: member, Job: Job{Payload: member}, Failure: Unreadable(err)}, err
	}
	record := gjson.Parse(member).Map()
	entry, err := r.open(record["payload"].Raw, classPath)
	entry.Member, entry.List, entry.Worker = member, record["queue"].String(), record["worker"].Str
	entry.Failure = retry.Failure{
		Class: record["exception"].Str, Message: record["error"].Str, Backtrace: readBacktrace(record["backtrace"]),
	}
	entry.FailedAt = readResqueTime(record["failed_at"].Str)
	// Ruby's Retry button keeps the record and adds `retried_at`.
	entry.Retried = record["retried_at"].Exists()
	entry.Sweepable = err == nil && !record[finalField].Bool() && !entry.Retried
	return entry, err
}

func (r resque) Requeue(job *Job, now time.Time) string {
	return edit(job.Payload, job.freshTrail(), field{r.enqueuedAt, queueTime(now)})
}

// queueTime has no trailing zeros, because node-resque removes a failure record by encoding it again.
func queueTime(t time.Time) string { return strings.TrimSuffix(strings.TrimRight(Score(t), "0"), ".") }
