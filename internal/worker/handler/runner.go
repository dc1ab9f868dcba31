package handler

import (
	"context"

	"github.com/drover-queue/drover/internal/core/capacity"
)

// Runner runs one job at a time on each of a Pool's slots. It may also be a
// Preparer, Resident, a FailureHooks, SelfTimed or an io.Closer.
type Runner interface {
	// Run returns nil for success, and an *Unavailable if the job is not to blame.
	// Any other error that is no *retry.Failure is described by its Go type.
	// If Run calls job.Decide itself, that decision stands. With nil, it may set job.Outcome to Rescued or Released.
	// It may give a bare job the Payload that its class calls for.
	//
	// Run has StopGrace to return once ctx ends. It must not keep the job. At a timeout or
	// a cancellation, the cause of ctx is the *retry.Failure, which Run returns without deciding on it.
	Run(ctx context.Context, job *Job) error
}

// Preparer is a Runner that depends on something which can be away. The Pool
// calls either method again, after a pause, while it returns an *Unavailable.
// Any other error ends the worker.
type Preparer interface {
	// Boot makes every slot ready for its first job.
	Boot(ctx context.Context) error
	// Recover makes a slot ready again. If only a job can tell, it returns nil, and the next job is the trial.
	Recover(ctx context.Context, slot int) error
}

// Resident is a Preparer that keeps a process for each slot. The Pool shows their memory,
// and near the container's limit replaces those that have grown.
type Resident interface {
	// PID is zero while the slot has no process. Any goroutine may call it.
	PID(slot int) int
	// Stop ends the slot's idle process. Recover follows.
	Stop(slot int)
}

// SelfTimed is a Runner that enforces every timeout itself, Job.Timeout included. The Pool then sets none.
type SelfTimed interface {
	TimesItsJobs()
}

// FailureHooks is a Runner whose app wants to hear of a failure that was
// decided outside Run: the job was Unrun, or Run only returned an error.
type FailureHooks interface {
	// RunFailureHooks returns an error only if they did not start.
	RunFailureHooks(ctx context.Context, job *Job) error
}

// Unavailable is the error with which a Runner says that it cannot run jobs now.
// The job spends no attempt, and the worker takes no other in its place until Recover succeeds.
type Unavailable struct {
	// Cause and Detail are published, as in capacity.Slots.
	Cause  capacity.Cause
	Detail string
	// AllSlots means that the other slots need not find out for themselves.
	AllSlots bool
	// Crashed means that the job had reached a shared process, which died. Otherwise it never reached the user's code.
	Crashed bool
}

func (u *Unavailable) Error() string { return u.Detail }
