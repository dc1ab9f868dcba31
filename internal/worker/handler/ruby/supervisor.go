package ruby

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const (
	// pollInterval bounds how late an event that rang no bell is read, and how late a deadline is seen.
	pollInterval = 20 * time.Millisecond
	// stuckAfter is how long a job has to unwind once it is told to stop.
	stuckAfter = 3 * time.Second
	// shutdownGrace is how long an idle runner has for the app's shutdown hooks.
	shutdownGrace = 10 * time.Second
	// restartPause keeps a runner that dies before its first job from spinning.
	restartPause = time.Second
)

// phase is how far a runner is through its life. It only moves forward.
type phase int

const (
	booting phase = iota
	serving
	// retiring runners get no more jobs, and finish those that they are running.
	retiring
	// stopping runners have been told to interrupt their jobs and exit.
	stopping
)

type boot struct {
	app handler.App
	err error
}

// supervisor keeps a runner alive and gives every job one outcome. One goroutine owns it.
type supervisor struct {
	cfg    config.Worker
	log    *slog.Logger
	host   handler.Host
	booted chan boot

	runner *runner
	life
	// held tasks wait for a runner that is serving.
	held []*task
	sent ledger

	everBooted, unavailable, broken bool
	quiet, closing                  bool
	restartAt                       time.Time
}

// life is what the supervisor knows about the current runner.
type life struct {
	phase phase
	// killAt is when a stopping runner's time is up.
	killAt time.Time
	// recalled is the last id that a recall has covered.
	recalled            uint64
	worked, interrupted bool
}

// advance does whatever the latest event has made possible.
func (s *supervisor) advance() {
	if s.runner == nil {
		s.startRunner()
	}
	if s.broken || s.closing {
		s.abandonHeld()
	}
	if s.runner != nil {
		if s.phase == serving {
			s.sendHeld()
		}
		if s.quiet {
			s.retire()
		}
		if s.phase == retiring && s.spent() {
			s.stop()
		}
		s.runner.flush()
	}
	if unavailable := s.phase != serving; s.everBooted && !s.quiet && !s.closing && unavailable != s.unavailable {
		s.unavailable = unavailable
		s.publishSlots()
	}
}

func (s *supervisor) publishSlots() {
	if s.unavailable {
		s.host.SetSlots(capacity.Slots{Cause: capacity.Restarting})
	} else {
		s.host.SetSlots(capacity.Slots{Usable: s.cfg.Concurrency})
	}
}

// watchful reports whether anything can become due without a bell.
func (s *supervisor) watchful() bool {
	if s.runner == nil {
		return s.wantsRunner()
	}
	return s.phase == stopping || s.sent.firstWaiting() != nil || s.cfg.JobTimeout > 0 && len(s.sent.tasks) > 0
}

func (s *supervisor) wantsRunner() bool {
	return !s.broken && !s.closing && (!s.quiet || len(s.held) > 0)
}

func (s *supervisor) startRunner() {
	if !s.wantsRunner() || time.Now().Before(s.restartAt) {
		return
	}
	var err error
	if s.runner, err = startRunner(s.cfg); err != nil {
		s.giveUp(err)
	}
}

func (s *supervisor) giveUp(err error) {
	s.broken, err = true, fmt.Errorf("booting the Ruby app: %w", err)
	if s.everBooted {
		s.host.Abort(err)
	} else {
		s.booted <- boot{err: err}
	}
}

func (s *supervisor) sendHeld() {
	for _, t := range s.held {
		s.sent.add(t)
		s.runner.sendTask(t)
	}
	clear(s.held)
	s.held = s.held[:0]
}

func (s *supervisor) abandonHeld() {
	for _, t := range s.held {
		t.abandon()
	}
	s.held = nil
}

func (s *supervisor) recall(takenBefore time.Time) {
	late := func(t *task) bool { return t != nil && !t.ran() && t.job.Taken.Before(takenBefore) }
	if !late(s.sent.firstWaiting()) && !slices.ContainsFunc(s.held, late) {
		return
	}
	if s.sent.firstWaiting() != nil && s.sent.last > s.recalled {
		s.recalled = s.sent.last
		s.runner.send("recall", 0, "")
	}
	s.held = slices.DeleteFunc(s.held, func(t *task) bool {
		if t.ran() {
			return false
		}
		t.job.Finish(outcome.Returned)
		return true
	})
}

func (s *supervisor) retire() {
	if s.phase == serving {
		s.phase = retiring
		s.runner.send("quiet", 0, "")
	}
}

// spent reports whether a retiring runner has nothing left to wait for.
func (s *supervisor) spent() bool {
	for _, t := range s.sent.tasks {
		if !t.overdue || !t.stuck() {
			return false
		}
	}
	// A quiet worker may live on for long, and the app's shutdown hooks belong at its end.
	return !s.quiet || len(s.sent.tasks) > 0 || len(s.held) > 0
}

func (t *task) stuck() bool { return !t.timedOut.IsZero() && time.Since(t.timedOut) > stuckAfter }

func (s *supervisor) stop() {
	grace := shutdownGrace
	if len(s.sent.tasks) > 0 {
		grace = stuckAfter
	}
	s.phase, s.killAt = stopping, time.Now().Add(grace)
	s.runner.send("stop", 0, "")
}

func (s *supervisor) interrupt() {
	s.abandonHeld()
	switch {
	case s.runner == nil:
	case s.phase == booting:
		if s.closing {
			s.runner.kill()
		}
	case s.closing || len(s.sent.tasks) > 0:
		s.interrupted = true
		if s.phase != stopping {
			s.stop()
		}
	}
}

// poll reads what rang no bell, and enforces the deadlines.
func (s *supervisor) poll() {
	if s.runner == nil {
		return
	}
	s.readJournal()
	now := time.Now()
	if s.phase == stopping {
		if now.After(s.killAt) {
			s.runner.kill()
		}
		return
	}
	for _, t := range s.sent.tasks {
		switch {
		case t.stuck() && !t.overdue:
			// Some job holds the interpreter lock, and it need not be this one.
			s.runner.kill()
		case s.cfg.JobTimeout > 0 && t.timedOut.IsZero() && !t.started.IsZero() && now.Sub(t.started) > s.cfg.JobTimeout:
			s.log.Warn("a job timed out, so the Ruby runner will restart once its other jobs end", "class", t.job.Class, "id", t.job.ID)
			t.timedOut = now
			s.runner.send("timeout", t.id, handler.Timeout(s.cfg.JobTimeout).Message)
			s.retire()
		}
	}
}

// settleExit gives an outcome to everything that a dead runner held.
func (s *supervisor) settleExit() {
	status, stderr := s.runner.release()
	tasks, running := s.sent.clear(), 0
	for _, t := range tasks {
		if !t.started.IsZero() {
			running++
		}
	}
	switch {
	case s.phase == booting && !s.closing:
		s.giveUp(fmt.Errorf("%s: %s", status, stderr))
	case s.phase == serving || s.phase == retiring:
		s.log.Warn("the Ruby runner died", "status", status, "running", running)
	}
	if s.phase == serving && !s.quiet {
		// Before any job is returned, or the engine would fetch it straight back.
		s.unavailable = true
		s.publishSlots()
	}
	crash := &retry.Failure{Class: retry.ClassCrashed, Message: "the Ruby process died while running the job: " + status}
	for _, t := range tasks {
		s.settleOrphan(t, running == 1, crash)
	}
	if !s.worked {
		s.restartAt = time.Now().Add(restartPause)
	}
	s.runner, s.life = nil, life{}
}

func (s *supervisor) settleOrphan(t *task, alone bool, crash *retry.Failure) {
	job := t.job
	if !t.started.IsZero() && t.doom == nil {
		job.Started, job.Took = t.started, time.Since(t.started)
	}
	offender := s.phase != stopping && alone
	switch {
	case t.started.IsZero() && t.ran():
		s.condemn(job, t.doom)
	case t.started.IsZero():
		job.Finish(outcome.Returned)
	case t.doom != nil:
		t.fail() // Its hooks had their turn, and may be what killed the runner.
	case job.Report != nil:
		s.condemn(job, &job.Report.Failure)
	case t.overdue || offender && !t.timedOut.IsZero():
		s.condemn(job, handler.Timeout(s.cfg.JobTimeout))
	case offender:
		s.condemn(job, crash)
	case s.phase == stopping:
		job.Finish(outcome.Returned)
	default:
		job.Finish(outcome.Crashed)
	}
}

// condemn keeps a failed job for the next runner, which runs its hooks.
func (s *supervisor) condemn(job *handler.Job, failure *retry.Failure) {
	t := &task{job: job, doom: failure}
	if s.interrupted {
		t.fail()
	} else {
		s.held = append(s.held, t)
	}
}
