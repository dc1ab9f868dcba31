package laravel

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

// ending is the last reply to a request, which is eventDone or the end of the process.
type ending struct {
	reply
	// fatal is the error that ended the process, and overdue means that it was killed for its time.
	fatal   string
	overdue bool
	// noted means that Redis knows of the job's last failure.
	noted bool
}

// call gives a job to its slot's process and follows it to its end, deciding on each failure as describe has it.
// It kills the process when ctx ends, or soon after the limit. It returns an error only if the app did not get the job.
func (r *Runner) call(ctx context.Context, job *handler.Job, asked request, limit time.Duration, describe func(thrown reply) retry.Failure) (ending, error) {
	s := &r.slots[job.Slot]
	if !s.php.Load().Alive() {
		return ending{}, errRestarting
	}
	if err := s.take(ctx); err != nil {
		return ending{}, err
	}
	defer s.release()
	s.worked = true
	php := s.php.Load()
	defer context.AfterFunc(ctx, php.Kill)()
	var deadline *time.Timer
	if limit > 0 {
		// Laravel's alarm comes first, unless PHP is blocked in a call or has no pcntl.
		deadline = time.AfterFunc(seconds(wholeSeconds(limit))+handler.StopGrace, php.Kill)
		defer deadline.Stop()
	}

	payload := job.StockPayload()
	asked.Queue, asked.Bytes = job.List, len(payload)
	if job.HasTrail() {
		last, _ := job.LastAttempt()
		marks := job.Marks()
		asked.Revived, asked.Crashed = last.Action == config.Dead && job.Unrun == nil, marks.Crashes+marks.HookCrashes > 0
	}
	php.Send(asked, payload)

	var end ending
	for accepted := false; ; {
		end.reply, _ = php.Next(nil)
		switch end.Event {
		case resident.EventAccepted:
			accepted = true
		case resident.EventFatal:
			end.fatal = end.Message
		case resident.EventThrew:
			decided := decide(job, describe(end.reply), end.reply)
			if decided.Action != config.Retry {
				end.noted = r.noteDeath(ctx, job)
			}
			php.Send(decided, "")
		case eventDone:
			if end.State == stateRefused {
				return ending{}, refusal(end.reply)
			}
			return end, nil
		case resident.EventGone:
			if !accepted {
				return ending{}, errRestarting
			}
			end.overdue = deadline != nil && !deadline.Stop()
			return end, nil
		}
	}
}

// decide adds the job's wishes to a failure, and asks the policy.
func decide(job *handler.Job, failure retry.Failure, thrown reply) decision {
	switch thrown.Wish {
	case wishStop:
		failure.Action = config.Dead
	case wishFail:
		failure.Permanent = true
	}
	if thrown.Seconds != nil {
		failure.Delay = new(seconds(*thrown.Seconds))
	}
	report := job.Decide(failure)
	if failure.Class == retry.ClassUnknownClass && !report.Postponed {
		// Laravel now runs the job, and fails it in its own words.
		job.Report = nil
		return decision{Action: config.Retry}
	}
	return decision{Action: report.Action, Seconds: wholeSeconds(report.Delay()), Postponed: report.Postponed}
}
