// Package outcome is the one place where a job ends. A worker, upkeep and the
// tools each say what became of the job, as an Outcome, and get back the Change
// that Redis makes in the step that removes the job from where it was.
package outcome

import (
	"cmp"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
)

// Kind is what became of a job.
type Kind uint8

const (
	// Succeeded jobs are done.
	Succeeded Kind = iota
	// Rescued jobs failed, and the app has enqueued its own retry, as ActiveJob's
	// retry_on does. They count as failures, and nothing of them is stored.
	Rescued
	// Failed jobs are retried, dead or discarded, as their Report says.
	Failed
	// Unreadable payloads go to the dead set, intact.
	Unreadable

	// Returned jobs never reached the user's code, and go to the head of their list.
	Returned
	// Deferred jobs never reached the user's code, and go to the tail of their list.
	Deferred
	// Postponed jobs have a class that another revision may know. They wait in the scheduled set, as their Report says.
	Postponed
	// Interrupted jobs were stopped through no fault of their own, and go to the head.
	Interrupted
	// Yielded jobs stopped by their own choice, and go to the tail.
	Yielded
	// Crashed jobs were in a shared process that died. They go to the head, with the crash on their trail.
	Crashed
	// Released jobs ran, and asked to run again later, as their Report says. They have not failed.
	Released

	// Requeued jobs were retrying or dead, and a person has sent them to the tail of their list.
	Requeued
	// Deleted jobs were deleted by a person.
	Deleted
)

// ToTail reports whether the job lets the others in its list go first, unless it has to keep their order.
func (k Kind) ToTail() bool { return k == Deferred || k == Postponed || k == Yielded }

// Outcome is how one job ends. Only Failed and Released spend an attempt.
type Outcome struct {
	Kind Kind
	// Job has been parsed, unless the Kind leaves its payload as it is.
	Job *format.Job
	// Report is for Rescued, Failed, Unreadable, Postponed and Released.
	Report *format.Report
	// EnqueuedAgain is for Succeeded and Rescued. The app has enqueued the job anew, so it has not ended for its batch.
	EnqueuedAgain bool
	// Role is for Crashed.
	Role format.CrashRole
	// Expires is for Interrupted and Yielded. It has the job remember that it started in time.
	Expires bool
	// KeepsOrder is for Deferred, Postponed and Yielded. It sends the job to the head, since no later job of its key may pass it.
	KeepsOrder bool
	// At is for Requeued.
	At time.Time
	// Place is where a job from a lane goes in place of its list's head, and where a held job that is deleted or cancelled was.
	Place Place
	// Writes are the stock bookkeeping that goes with the outcome, such as php-resque's status.
	Writes []format.Write
}

// Place is a job's place in its Queue's lanes. It has no ID for a job that has never been in them.
type Place struct {
	// Lanes is their key.
	Lanes, ID string
}

// ToHead reports whether the job becomes the next in its list, so that the order of such outcomes matters.
func (o Outcome) ToHead() bool {
	return o.Kind == Returned || o.Kind == Interrupted || o.Kind == Crashed || o.Kind.ToTail() && o.KeepsOrder
}

// Plain reports whether all there is to do is to remove the job, and count it if it has a MemberState.
func (o Outcome) Plain() bool {
	return (o.Kind == Succeeded || o.Kind == Rescued) && len(o.Writes) == 0
}

// Change builds what Redis has to do. It copies the payload, so a caller with many outcomes calls it late.
func (o Outcome) Change(f format.Format) Change {
	var change Change
	keys, job := f.Keys(), o.Job
	switch o.Kind {
	case Succeeded, Rescued:
	case Failed:
		change = o.failed(f)
	case Unreadable:
		change.Store = f.SetAside(job, *o.Report)
	case Returned, Deferred:
		change.Store = o.putBack(keys, job.Payload)
	case Postponed:
		change.Store = o.postpone(keys)
	case Interrupted:
		change.Store = o.putBack(keys, job.Interrupted(o.Expires))
	case Yielded:
		change.Store = o.putBack(keys, job.Yielded(o.Expires))
	case Crashed:
		change.Store = o.putBack(keys, job.Crashed(o.Role))
	case Released:
		change.Store = keys.Schedule(job.List, o.Report.Due(), job.Released(*o.Report))
	case Requeued:
		change.Store = keys.Push(job.List, cmp.Or(job.ActOnRow(format.RetryRow), f.Requeue(job, o.At)))
	case Deleted:
		if forget := job.ActOnRow(format.ForgetRow); forget != "" {
			change.Store = keys.Push(job.List, forget)
		}
		change.Effects = []Effect{write(keys.CountDeleted(format.ByHand, 1))}
	}
	switch {
	case o.Place.ID == "":
	case o.ToHead():
		change.Effects = append(change.Effects, hold(keys, o.Place, job.List))
	case o.Kind == Deleted, o.Kind == Failed:
		change.Effects = append(change.Effects, unhold(o.Place))
	}
	for _, w := range o.Writes {
		change.Effects = append(change.Effects, write(w))
	}
	if state := o.MemberState(); state != "" {
		var counts Counts
		counts.Add(job.Membership, state)
		change.Effects = append(change.Effects, counts.Effects...)
	}
	return change
}

func (o Outcome) putBack(keys *format.Keys, payload string) []format.Write {
	if o.ToHead() {
		return keys.PushFront(o.Job.List, payload)
	}
	return keys.Push(o.Job.List, payload)
}

func (o Outcome) postpone(keys *format.Keys) []format.Write {
	if o.KeepsOrder {
		return o.putBack(keys, o.Job.Payload)
	}
	return keys.Schedule(o.Job.List, o.Report.Due(), o.Job.Postponed())
}

// abridgedBytes leaves room for the longest error and backtrace.
const abridgedBytes = 2 << 20

func (o Outcome) failed(f format.Format) Change {
	payload, writes := f.Fail(o.Job, *o.Report)
	change := Change{Store: writes}
	if next := o.Report.FollowUp; next != nil {
		spec := format.Spec{List: cmp.Or(next.List, o.Job.List), Class: next.Class, Args: "[" + payload + "]", FollowUp: true}
		followUp := f.New(spec, o.Report.Failed)
		// A dead job that is near a limit would take its follow-up past it.
		if format.Check(followUp.Payload) != nil {
			spec.Args = "[" + format.Abridge(payload, abridgedBytes) + "]"
			followUp = f.New(spec, o.Report.Failed)
		}
		change.Effects = append(change.Effects, enqueue(f.Keys(), followUp, o.Report.Failed))
	}
	return change
}
