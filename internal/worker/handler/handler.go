// Package handler is the contract between the engine, which fetches jobs and
// stores their outcomes, and the executors that run them. Its subpackages are
// the handlers that a Queue can name.
package handler

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Executor runs jobs on a fixed number of slots. The engine may submit more
// jobs than there are slots, so that short ones never wait for Redis.
//
// Every submitted job is finished exactly once, with Job.Finish. The engine
// calls the methods from one goroutine, and only Start and Close may block.
type Executor interface {
	// Start returns once jobs can run. ctx bounds the boot only.
	Start(ctx context.Context, host Host) (App, error)
	// Submit queues jobs, which start in order as slots come free. It does not keep the slice.
	Submit(jobs []*Job)
	// Recall finishes every job that has not started as Returned, if one of them was taken before the time given.
	Recall(takenBefore time.Time)
	// Running lists the jobs that have started.
	Running() []format.Busy
	// Quiet says that no more jobs will come.
	Quiet()
	// Interrupt stops the running jobs, which finish as Returned. Later jobs run as usual.
	Interrupt()
	// Close ends every process that the executor started.
	Close() error
}

// Supervisor is an Executor whose own process fetches the jobs. It gets none
// from the engine, which shows no worker of its own to the stock tools. Quiet
// asks that process to finish its jobs and exit, and Interrupt ends the wait.
type Supervisor interface {
	// Busy is the number of jobs that the process is running. It does not block.
	Busy() int
	// Done is closed once the process has exited.
	Done() <-chan struct{}
}

// Host is the engine as an executor sees it. Any goroutine may call it.
type Host interface {
	// SetAvailable holds off fetching while the executor cannot run jobs, as during a restart.
	SetAvailable(available bool)
	// Abort makes the worker drain and exit with the error.
	Abort(err error)

	// Judge and Finish are behind the Job methods of the same names.
	Judge(job *Job, failure retry.Failure) *Verdict
	Finish(job *Job)
}

// App holds what the user's application configures for itself. Zero values keep the format's defaults.
type App struct {
	MaxRetries *int
	Retention  format.Retention
}

// Outcome is how a job left its executor.
type Outcome uint8

const (
	// Succeeded jobs are acknowledged.
	Succeeded Outcome = iota
	// Failed jobs go where their latest Verdict says.
	Failed
	// Returned jobs were not started, or were stopped through no fault of their
	// own. They go back to the head of their list and spend no attempt.
	Returned
	// Yielded jobs stopped by their own choice. They go to the tail of their list and spend no attempt.
	Yielded
	// Crashed jobs were running, with others, in a process that died. They are
	// returned with the crash on their trail, and in time become suspects.
	Crashed
)

// Job is a job in a worker's hands. From Submit to Finish it belongs to the executor.
type Job struct {
	format.Job
	Host Host
	// Tag names the job in the worker's in-flight record.
	Tag   string
	Taken time.Time

	// Doom, if set, means that the job must not run. The executor judges it
	// with this failure, runs the app's death hooks, and finishes it as Failed.
	Doom *retry.Failure
	// Suspect marks the one job in this worker that has been through several
	// crashes. If its process dies, it is the offender.
	Suspect bool

	// The executor sets Started before it calls Judge, and Took before Finish.
	Started time.Time
	Took    time.Duration
	// Writes, if the executor sets any, are applied together with the outcome.
	Writes []format.Write

	Outcome Outcome
	Verdict *Verdict
}

// Verdict is a decision on a failure, ready to be carried out.
type Verdict = format.Verdict

// Attempt counts this run, from 1.
func (j *Job) Attempt() int { return j.Failures + 1 }

// Judge decides what the failure would lead to, and changes nothing in Redis.
// An executor may ask again after hearing from the app's hooks; the last answer counts.
func (j *Job) Judge(failure retry.Failure) *Verdict {
	j.Verdict = j.Host.Judge(j, failure)
	return j.Verdict
}

// Finish hands the job back to the engine. A Failed job must have been judged.
func (j *Job) Finish(outcome Outcome) {
	j.Outcome = outcome
	j.Host.Finish(j)
}

// Timeout returns the failure of a job that ran past its limit.
func Timeout(limit time.Duration) *retry.Failure {
	return &retry.Failure{Class: retry.ClassTimeout, Message: "the job ran past its timeout of " + limit.String()}
}
