package ruby

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/memory"
)

// maxSeconds, which is a century, keeps an app's wildest number within a Duration.
const maxSeconds = 100 * 365 * 24 * 60 * 60

var outcomes = map[string]outcome.Kind{
	"succeeded": outcome.Succeeded, "rescued": outcome.Rescued, "failed": outcome.Failed,
	"returned": outcome.Returned, "interrupted": outcome.Interrupted, "yielded": outcome.Yielded,
}

// failureReport is an error, and what the job's class wishes done about it.
type failureReport struct {
	Class      string        `json:"class"`
	Ancestors  []string      `json:"ancestors"`
	Message    string        `json:"message"`
	Backtrace  []string      `json:"backtrace"`
	Permanent  bool          `json:"permanent"`
	Action     config.Action `json:"action"`
	Delay      float64       `json:"delay"`
	MaxRetries *int          `json:"maxRetries"`
	SkipDead   bool          `json:"skipDead"`
	FailedList string        `json:"failedList"`
	// Ask means that the job's hooks are waiting for the verdict.
	Ask bool `json:"ask"`
	// Forecast means that it is only a question, since middleware may yet rescue the error.
	Forecast bool `json:"forecast"`
	// PayloadFor lists the actions after which they need the failed payload, which is a copy of the job.
	PayloadFor []config.Action `json:"payloadFor"`
}

// readJournal leaves that of a fork until its parent has said which process it is.
func (r *runner) readJournal() {
	if r.pid != 0 {
		r.onJournal(r.pipes.journal.read(), time.Now())
	}
}

func splitEvent(line []byte) (verb, number, detail []byte) {
	verb, rest, _ := bytes.Cut(bytes.TrimSuffix(line, []byte{'\n'}), []byte{' '})
	number, detail, _ = bytes.Cut(rest, []byte{' '})
	return verb, number, detail
}

// onJournal acts on the runner's new events.
func (r *runner) onJournal(lines []byte, now time.Time) {
	for line := range bytes.Lines(lines) {
		r.unresponsiveSince = time.Time{}
		verb, number, detail := splitEvent(line)
		id, err := strconv.ParseUint(string(number), 10, 64)
		switch {
		case err != nil:
			err = fmt.Errorf("unknown event %.20q", verb)
		case id == 0:
			err = r.onRunnerEvent(verb, detail)
		default:
			err = r.onTaskEvent(verb, r.sent.byID[id], detail, now)
		}
		if err != nil {
			r.d.log.Error("the Ruby runner made no sense", "error", err)
			r.kill()
		}
	}
}

func (r *runner) onRunnerEvent(verb, detail []byte) error {
	switch string(verb) {
	case "ready":
		return r.onReady(detail)
	case "quiet":
		r.replace("the Ruby runner was told to go quiet, and is being replaced")
	case "recycle":
		var grace float64
		if err := json.Unmarshal(detail, &grace); err != nil {
			return err
		}
		r.replaceWithin(seconds(grace), "the Ruby runner has asked to be replaced")
	case "terminating":
		r.signalled = true
		r.replace("the Ruby runner was told to exit, and is being replaced")
	case "exiting":
		if r.phase == serving {
			r.d.restartDetail = detailDied
		}
		r.expectExit(shutdownGrace)
	default:
		return fmt.Errorf("unknown event %.20q", verb)
	}
	return nil
}

func (r *runner) onReady(detail []byte) error {
	var app struct {
		MaxRetries  *int             `json:"maxRetries"`
		DeadJobs    int              `json:"deadJobs"`
		DeadSeconds float64          `json:"deadSeconds"`
		RetryFor    retry.WindowRule `json:"retryFor"`
		// PID is not that of the command, if a wrapper has stayed.
		PID int `json:"pid"`
		// Process is Sidekiq's description of itself.
		Process json.RawMessage `json:"process"`
	}
	if err := json.Unmarshal(detail, &app); err != nil {
		return err
	}
	if r.phase != booting {
		return errors.New("it was ready twice")
	}
	d := r.d
	r.pid, r.retryFor = cmp.Or(app.PID, r.pid), app.RetryFor
	if process := gjson.ParseBytes(app.Process); process.IsObject() {
		r.listing = format.Listing{ID: process.Get("identity").Str, PID: r.pid, Info: process.Raw}
	}
	if !d.cfg.Handler.Ruby.Forks() {
		d.bootedBytes = memory.Resident(r.pid)
	}
	r.limitMemory()
	r.phase, d.failedBoots, d.changed = serving, 0, true
	if !d.everBooted {
		d.everBooted = true
		d.show() // The engine's first beat has the listing.
		retention := format.Retention{Jobs: app.DeadJobs, Age: seconds(app.DeadSeconds)}
		d.reportBoot(boot{app: handler.App{MaxRetries: app.MaxRetries, Retention: retention}})
	}
	return nil
}

func (r *runner) onTaskEvent(verb []byte, t *task, detail []byte, now time.Time) error {
	switch {
	case t == nil: // The job has been taken back, or ended just as it timed out.
	case string(verb) == "started":
		r.worked = true
		r.sent.start(t, r.threadID(detail), now)
		if r.misses > 0 && r.sent.firstWaiting() == nil {
			r.misses = 0
		}
	case string(verb) == "part":
		t.parts = append(t.parts, detail...)
	case string(verb) == "completed":
		r.complete(t)
	case string(verb) == "again":
		t.job.EnqueuedAgain = true
	case string(verb) == "overdue":
		t.overdue = t.stop != nil
	case string(verb) == "failure":
		return r.onFailure(t, detail)
	default:
		return r.onEnd(verb, t, detail, now)
	}
	return nil
}

// threadID saves an allocation for each job. Threads that have been replaced are forgotten in time.
func (r *runner) threadID(text []byte) string {
	id, known := r.threads[string(text)]
	if !known {
		if r.threads == nil || len(r.threads) > 2*r.d.cfg.Concurrency {
			r.threads = map[string]string{}
		}
		id = string(text)
		r.threads[id] = id
	}
	return id
}

func (r *runner) onFailure(t *task, detail []byte) error {
	var report failureReport
	if err := json.Unmarshal(detail, &report); err != nil {
		return err
	}
	failure := retry.Failure{
		Class: report.Class, Ancestors: report.Ancestors, Message: report.Message, Backtrace: report.Backtrace, Permanent: report.Permanent,
	}
	switch {
	case t.failure != nil:
		failure = *t.failure
	case t.overdue:
		// Whatever error the job made of it. The backtrace shows where it hung.
		failure = *t.stop
		failure.Backtrace = report.Backtrace
	}
	failure.Action, failure.MaxRetries, failure.SkipDead = report.Action, report.MaxRetries, report.SkipDead
	failure.RetryFor = r.retryFor
	if report.Delay > 0 {
		failure.Delay = new(seconds(report.Delay))
	}
	if t.failure == nil {
		t.job.Started = t.started
	}
	if report.Forecast {
		r.commands.addVerdict(t.id, t.job.Host.Decide(t.job, failure), "")
		return nil
	}
	verdict := t.job.Decide(failure)
	verdict.FailedList = report.FailedList
	if report.Ask {
		var payload string
		if slices.Contains(report.PayloadFor, verdict.Action) {
			payload, _ = format.For(r.d.cfg.Queue.Keyspace).Fail(&t.job.Job, *verdict)
		}
		r.commands.addVerdict(t.id, verdict, payload)
	}
	return nil
}

func (r *runner) onEnd(verb []byte, t *task, detail []byte, now time.Time) error {
	number, failure, _ := bytes.Cut(detail, []byte{' '})
	kind, known := outcomes[string(verb)]
	micros, err := strconv.ParseInt(string(number), 10, 64)
	switch {
	case !known || err != nil:
		return fmt.Errorf("unknown event %.20q", verb)
	case kind == outcome.Failed && t.failure == nil && t.job.Report == nil:
		return errors.New("a job failed with no error")
	case kind == outcome.Rescued:
		if err := r.onFailure(t, failure); err != nil {
			return err
		}
	}

	// The app hears of every failure that it sees through, except that of a job that has expired.
	t.job.Logged = t.job.Report != nil && t.job.Report.Failure.Class != retry.ClassExpired && (kind == outcome.Failed || kind == outcome.Rescued)
	end := r.ending()
	r.sent.remove(t)
	if !r.accepting() || r.d.published.Cause != "" {
		r.d.publishSlots()
	}
	if kind != outcome.Returned && t.failure == nil {
		r.d.memory.JobEnded()
		t.job.Took = time.Duration(micros) * time.Microsecond
		t.job.Started = now.Add(-t.job.Took)
	}
	switch {
	case kind == outcome.Returned:
		r.onUnstarted(t)
	case kind == outcome.Interrupted:
		r.finishCutShort(t, end)
	case t.failure != nil:
		t.fail()
	case t.overdue && t.cancelled() && kind != outcome.Failed:
		// The app has swallowed the cancellation, so no hook has run.
		t.job.Finish(outcome.Interrupted)
	default:
		t.job.Finish(kind)
	}
	return nil
}

func seconds(n float64) time.Duration {
	return time.Duration(max(0, min(n, maxSeconds))) * time.Second
}
