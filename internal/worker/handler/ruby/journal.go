package ruby

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// maxSeconds, which is a century, keeps an app's wildest number within a Duration.
const maxSeconds = 100 * 365 * 24 * 60 * 60

var outcomes = map[string]outcome.Kind{
	"succeeded": outcome.Succeeded, "failed": outcome.Failed, "returned": outcome.Returned, "yielded": outcome.Yielded,
}

func (s *supervisor) readJournal() { s.onJournal(s.runner.journal.read(), time.Now()) }

// onJournal acts on the runner's new events. Each is a line: a verb, a task's id, and perhaps more.
func (s *supervisor) onJournal(lines []byte, now time.Time) {
	for line := range bytes.Lines(lines) {
		verb, rest, _ := bytes.Cut(line[:len(line)-1], []byte{' '})
		number, detail, _ := bytes.Cut(rest, []byte{' '})
		id, _ := strconv.ParseUint(string(number), 10, 64) // No task has the id zero.
		if err := s.onEvent(verb, s.sent.tasks[id], detail, now); err != nil {
			s.log.Error("the Ruby runner made no sense", "error", err)
			s.runner.kill()
		}
	}
}

func (s *supervisor) onEvent(verb []byte, t *task, detail []byte, now time.Time) error {
	switch {
	case string(verb) == "ready":
		return s.onReady(detail)
	case string(verb) == "quiet":
		s.phase = max(s.phase, retiring)
	case t == nil: // The job ended just as it timed out.
	case string(verb) == "started":
		s.worked = true
		s.sent.start(t, now)
	case string(verb) == "overdue":
		t.overdue = true
	case string(verb) == "failure":
		return s.onFailure(t, detail)
	default:
		kind, known := outcomes[string(verb)]
		micros, err := strconv.ParseInt(string(detail), 10, 64)
		if !known || err != nil {
			return fmt.Errorf("unknown event %.20q", verb)
		}
		if kind == outcome.Failed && t.doom == nil && t.job.Report == nil {
			return errors.New("a job failed with no error")
		}
		s.onEnd(t, kind, time.Duration(micros)*time.Microsecond, now)
	}
	return nil
}

func (s *supervisor) onReady(detail []byte) error {
	var app struct {
		MaxRetries  *int    `json:"maxRetries"`
		DeadJobs    int     `json:"deadJobs"`
		DeadSeconds float64 `json:"deadSeconds"`
	}
	if err := json.Unmarshal(detail, &app); err != nil {
		return err
	}
	s.phase = max(s.phase, serving)
	if !s.everBooted {
		s.everBooted = true
		retention := format.Retention{Jobs: app.DeadJobs, Age: seconds(app.DeadSeconds)}
		s.booted <- boot{app: handler.App{MaxRetries: app.MaxRetries, Retention: retention}}
	}
	return nil
}

func (s *supervisor) onFailure(t *task, detail []byte) error {
	var report struct {
		Class      string        `json:"class"`
		Ancestors  []string      `json:"ancestors"`
		Message    string        `json:"message"`
		Backtrace  []string      `json:"backtrace"`
		Action     config.Action `json:"action"`
		Delay      float64       `json:"delay"`
		MaxRetries *int          `json:"maxRetries"`
		SkipDead   bool          `json:"skipDead"`
		// Ask means that the job's hooks are waiting for the verdict.
		Ask bool `json:"ask"`
	}
	if err := json.Unmarshal(detail, &report); err != nil {
		return err
	}
	failure := retry.Failure{Class: report.Class, Ancestors: report.Ancestors, Message: report.Message, Backtrace: report.Backtrace}
	switch {
	case t.doom != nil:
		failure = *t.doom
	case t.overdue:
		// Whatever error the job made of it. The backtrace shows where it hung.
		failure = *handler.Timeout(s.cfg.JobTimeout)
		failure.Backtrace = report.Backtrace
	}
	failure.Action, failure.MaxRetries, failure.SkipDead = report.Action, report.MaxRetries, report.SkipDead
	if report.Delay > 0 {
		failure.Delay = new(seconds(report.Delay))
	}
	if t.doom == nil {
		t.job.Started = t.started
	}
	verdict := t.job.Decide(failure)
	if report.Ask {
		payload, _ := format.For(s.cfg.Queue.Keyspace).Fail(&t.job.Job, *verdict)
		s.runner.sendJSON("verdict", t.id, map[string]any{
			"action": verdict.Action, "exhausted": verdict.Exhausted, "payload": payload,
		})
	}
	return nil
}

func (s *supervisor) onEnd(t *task, kind outcome.Kind, took time.Duration, now time.Time) {
	s.sent.remove(t)
	if t.doom != nil {
		t.fail()
		return
	}
	if !t.started.IsZero() {
		t.job.Started, t.job.Took = now.Add(-took), took
	}
	if kind == outcome.Returned && t.overdue {
		s.condemn(t.job, handler.Timeout(s.cfg.JobTimeout))
		return
	}
	t.job.Finish(kind)
}

func seconds(n float64) time.Duration {
	return time.Duration(max(0, min(n, maxSeconds))) * time.Second
}
