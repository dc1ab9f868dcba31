package ruby

import (
	"bytes"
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

func (d *dispatcher) readJournal() { d.onJournal(d.runner.journal.read(), time.Now()) }

// onJournal acts on the runner's new events.
func (d *dispatcher) onJournal(lines []byte, now time.Time) {
	for line := range bytes.Lines(lines) {
		d.unresponsiveSince = time.Time{}
		verb, rest, _ := bytes.Cut(bytes.TrimSuffix(line, []byte{'\n'}), []byte{' '})
		number, detail, _ := bytes.Cut(rest, []byte{' '})
		id, err := strconv.ParseUint(string(number), 10, 64)
		switch {
		case err != nil:
			err = fmt.Errorf("unknown event %.20q", verb)
		case id == 0:
			err = d.onRunnerEvent(verb, detail)
		default:
			err = d.onTaskEvent(verb, d.sent.byID[id], detail, now)
		}
		if err != nil {
			d.log.Error("the Ruby runner made no sense", "error", err)
			d.runner.kill()
		}
	}
}

func (d *dispatcher) onRunnerEvent(verb, detail []byte) error {
	switch string(verb) {
	case "ready":
		return d.onReady(detail)
	case "quiet":
		d.replace("the Ruby runner was told to go quiet, and is being replaced")
	case "recycle":
		var grace float64
		if err := json.Unmarshal(detail, &grace); err != nil {
			return err
		}
		d.replaceWithin(seconds(grace), "the Ruby runner has asked to be replaced")
	case "terminating":
		d.signalled = true
		d.replace("the Ruby runner was told to exit, and is being replaced")
	case "exiting":
		if d.phase == serving {
			d.restartDetail = detailDied
		}
		d.expectExit(shutdownGrace)
	default:
		return fmt.Errorf("unknown event %.20q", verb)
	}
	return nil
}

func (d *dispatcher) onReady(detail []byte) error {
	var app struct {
		MaxRetries  *int             `json:"maxRetries"`
		DeadJobs    int              `json:"deadJobs"`
		DeadSeconds float64          `json:"deadSeconds"`
		RetryFor    retry.WindowRule `json:"retryFor"`
		// Process is Sidekiq's description of itself.
		Process json.RawMessage `json:"process"`
	}
	if err := json.Unmarshal(detail, &app); err != nil {
		return err
	}
	if process := gjson.ParseBytes(app.Process); process.IsObject() {
		d.listing.Store(&format.Listing{ID: process.Get("identity").Str, PID: int(process.Get("pid").Int()), Info: process.Raw})
	}
	d.retryFor = app.RetryFor
	d.phase, d.failedBoots = max(d.phase, serving), 0
	if !d.everBooted {
		d.everBooted = true
		retention := format.Retention{Jobs: app.DeadJobs, Age: seconds(app.DeadSeconds)}
		d.booted <- boot{app: handler.App{MaxRetries: app.MaxRetries, Retention: retention}}
	}
	return nil
}

func (d *dispatcher) onTaskEvent(verb []byte, t *task, detail []byte, now time.Time) error {
	switch {
	case t == nil: // The job has been taken back, or ended just as it timed out.
	case string(verb) == "started":
		d.worked = true
		d.sent.start(t, d.threadID(detail), now)
		if d.misses > 0 && d.sent.firstWaiting() == nil {
			d.misses = 0
		}
	case string(verb) == "part":
		t.parts = append(t.parts, detail...)
	case string(verb) == "completed":
		d.complete(t)
	case string(verb) == "overdue":
		t.overdue = t.stop != nil
	case string(verb) == "failure":
		return d.onFailure(t, detail)
	default:
		return d.onEnd(verb, t, detail, now)
	}
	return nil
}

// threadID saves an allocation for each job. Threads that have been replaced are forgotten in time.
func (d *dispatcher) threadID(text []byte) string {
	id, known := d.threads[string(text)]
	if !known {
		if d.threads == nil || len(d.threads) > 2*d.cfg.Concurrency {
			d.threads = map[string]string{}
		}
		id = string(text)
		d.threads[id] = id
	}
	return id
}

func (d *dispatcher) onFailure(t *task, detail []byte) error {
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
	failure.RetryFor = d.retryFor
	if report.Delay > 0 {
		failure.Delay = new(seconds(report.Delay))
	}
	if t.failure == nil {
		t.job.Started = t.started
	}
	if report.Forecast {
		d.runner.commands.addVerdict(t.id, t.job.Host.Decide(t.job, failure), "")
		return nil
	}
	verdict := t.job.Decide(failure)
	verdict.FailedList = report.FailedList
	if report.Ask {
		var payload string
		if slices.Contains(report.PayloadFor, verdict.Action) {
			payload, _ = format.For(d.cfg.Queue.Keyspace).Fail(&t.job.Job, *verdict)
		}
		d.runner.commands.addVerdict(t.id, verdict, payload)
	}
	return nil
}

func (d *dispatcher) onEnd(verb []byte, t *task, detail []byte, now time.Time) error {
	number, failure, _ := bytes.Cut(detail, []byte{' '})
	kind, known := outcomes[string(verb)]
	micros, err := strconv.ParseInt(string(number), 10, 64)
	switch {
	case !known || err != nil:
		return fmt.Errorf("unknown event %.20q", verb)
	case kind == outcome.Failed && t.failure == nil && t.job.Report == nil:
		return errors.New("a job failed with no error")
	case kind == outcome.Rescued:
		if err := d.onFailure(t, failure); err != nil {
			return err
		}
	}

	// The app hears of every failure that it sees through, except that of a job that has expired.
	t.job.Logged = t.job.Report != nil && t.job.Report.Failure.Class != retry.ClassExpired && (kind == outcome.Failed || kind == outcome.Rescued)
	end := d.ending()
	d.sent.remove(t)
	if d.phase != serving {
		d.publishSlots()
	}
	if kind != outcome.Returned && t.failure == nil {
		t.job.Took = time.Duration(micros) * time.Microsecond
		t.job.Started = now.Add(-t.job.Took)
	}
	switch {
	case kind == outcome.Returned:
		d.onUnstarted(t)
	case kind == outcome.Interrupted:
		d.finishCutShort(t, end)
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
