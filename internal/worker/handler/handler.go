// Package handler is the contract between the engine, which fetches jobs and
// stores their outcomes, and the executors that run them. Its subpackages are
// the handlers that a Queue can name.
package handler

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

// StopGrace is how long a job has to unwind after it is told to stop, at its timeout, by a cancellation or by an interruption.
const StopGrace = 5 * time.Second

// Executor runs jobs on a number of slots. The engine may submit more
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
	// Interrupt stops the running jobs, which finish as Interrupted. Later jobs run as usual.
	Interrupt()
	// Cancel stops the job with this tag as its timeout would, runs its death hooks, and finishes it as Failed
	// for that reason. One that has not started is Returned. However else it ends, unless it has succeeded or
	// failed for good, the engine stores it as cancelled and has its hooks run later. An unknown tag is ignored.
	Cancel(tag string, why *retry.Failure)
	// Close ends every process that the executor started.
	Close() error
}

// SelfFetching is an Executor whose own process fetches the jobs. It gets none
// from the engine, which shows no worker of its own to the stock tools. Quiet
// asks that process to finish its jobs and exit.
type SelfFetching interface {
	// Done is closed once the process has exited.
	Done() <-chan struct{}
}

// AppServer is an Executor whose processes are the format's own servers to the app.
type AppServer interface {
	// Listings returns the processes for the stock tools to see in place of the worker. Nobody changes the slice.
	Listings() []format.Listing
	// Stopping says that the worker has been told to exit, and not only to be quiet.
	Stopping()
}

// ProcessLister is an Executor that may have resident processes.
type ProcessLister interface {
	// Processes leaves their memory to the engine. Any goroutine may call it, and nobody changes the slice.
	Processes() []capacity.Process
}

// Forking is an Executor that can run several processes, each with the worker's concurrency.
// Any goroutine may call it. It calls Host.SetSlots when either number changes.
type Forking interface {
	// SetProcessCount takes any number, and keeps to its bounds. It cuts no job.
	SetProcessCount(count int)
	// ProcessCount returns the numbers that capacity.Processes describes.
	ProcessCount() (wanted, existing int)
}

// StackDumper is an Executor that can have its processes log what their threads are doing.
type StackDumper interface {
	DumpStacks()
}

// Host is the engine as an executor sees it. Any goroutine may call it.
type Host interface {
	// SetSlots says how many jobs the handler can run now, counting those that it is
	// running, and why that is less than its concurrency. The engine takes no more than that,
	// publishes it, and logs each change of cause. Call it before returning a job that
	// could not start, or the engine takes the job straight back.
	SetSlots(slots capacity.Slots)
	// Abort makes the worker drain and exit with the error.
	Abort(err error)
	// Policy returns the policy in force, which is not to be changed.
	Policy() *config.Policy

	// Decide and Finish are behind the Job methods of the same names.
	Decide(job *Job, failure retry.Failure) *format.Report
	Finish(job *Job)
}

// App holds what the user's application configures for itself. Zero values keep the format's defaults.
type App struct {
	MaxRetries *int
	Retention  format.Retention
}

// Job is a job in a worker's hands. From Submit to Finish it belongs to the executor.
type Job struct {
	format.Job
	Host Host
	// Tag names the job in the worker's in-flight record.
	Tag   string
	Taken time.Time
	// Timeout, if not zero, is how long the job may run, in place of the executor's own limit.
	Timeout time.Duration

	// Unrun, if set, is why the job must not run. The executor decides on this
	// failure, runs the app's failure hooks on one of its slots, and finishes it as Failed.
	Unrun *retry.Failure

	// The executor sets Started before it calls Decide, and Took before Finish.
	Started time.Time
	Took    time.Duration
	// Slot is which of a Pool's slots has the job, from 0.
	Slot int
	// Writes, if the executor sets any, are applied together with the outcome.
	Writes []format.Write

	Outcome outcome.Kind
	// EnqueuedAgain means that the app has enqueued this very job anew, with its Membership.
	EnqueuedAgain bool
	// Logged means that the app has logged the failure in its own format, so the worker need not.
	Logged bool
	Report *format.Report
	// Change is for the engine, which may build it as the job is finished.
	Change *outcome.Change
}

// Attempt counts this run, from 1.
func (j *Job) Attempt() int { return j.Failures + 1 }

// Decide says what the failure would lead to, and changes nothing in Redis.
// An executor may ask again after hearing from the app's hooks; the last answer counts.
func (j *Job) Decide(failure retry.Failure) *format.Report {
	j.Report = j.Host.Decide(j, failure)
	return j.Report
}

// Finish hands the job back to the engine as Succeeded, Rescued, Failed, Returned,
// Interrupted, Yielded or Crashed. Rescued and Failed need a call to Decide first.
//
// An executor blames no job for the death of a process that jobs share. It finishes
// all that were running as Crashed, even a lone one, and the engine finds the culprit.
func (j *Job) Finish(kind outcome.Kind) {
	j.Outcome = kind
	j.Host.Finish(j)
}

// Timeout returns the failure of a job that ran past its limit.
func Timeout(limit time.Duration) *retry.Failure {
	return &retry.Failure{Class: retry.ClassTimeout, Message: "the job ran past its timeout of " + limit.String()}
}
