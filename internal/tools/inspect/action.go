package inspect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// Action is what can be done to a job by hand.
type Action string

// The actions. Retry puts a dead, retrying or scheduled job at the tail of its list now.
const (
	Retry  Action = "retry"
	Delete Action = "delete"
	// Cancel stops a job, or keeps it from starting, and keeps it dead. It needs an Inspector from Cancelling, and a Bulk.
	Cancel Action = "cancel"
)

var (
	// ErrGone means that the job moved on before it could be retried or deleted.
	ErrGone = errors.New("the job has moved on since it was read")
	// ErrUnconfirmed wraps the error of a change that Redis may or may not have made.
	ErrUnconfirmed = errors.New("the change was not confirmed")
)

// Refusal returns why the action cannot apply to a job in this state, or nil.
func (a Action) Refusal(state format.State) error {
	if _, applies := About(state).Actions[a]; !applies {
		return fmt.Errorf("cannot %s a job that is %s", a, state)
	}
	return nil
}

// States lists those to which the action applies.
func (a Action) States() []format.State {
	return slices.DeleteFunc(slices.Clone(States), func(state format.State) bool { return a.Refusal(state) != nil })
}

// Words returns what the action is called in a state to which it applies.
func (a Action) Words(state format.State) Words { return About(state).Actions[a] }

// Refusal returns why the action cannot apply to the job, or nil.
func (j *FoundJob) Refusal(action Action) error {
	if action != Delete && (j.Unreadable || j.List == "") {
		return fmt.Errorf("cannot %s a job whose payload or list cannot be read", action)
	}
	if action == Cancel && j.outOfReach() {
		return ErrOutOfReach
	}
	return action.Refusal(j.State)
}

// Repeats reports whether the action would run a job that Resque's web UI has already retried.
func (j *FoundJob) Repeats(action Action) bool { return action == Retry && j.Retried }

// Apply retries or deletes one job, atomically. It logs a deletion.
func (i *Inspector) Apply(ctx context.Context, action Action, job FoundJob, log *slog.Logger) error {
	if err := job.Refusal(action); err != nil {
		return err
	}
	sizes, err := scan.Sizes(ctx, i.queue.Keyspace, job.from)
	if err != nil {
		return err
	}
	m := i.newMover(action)
	defer m.logChanges(log)
	err = m.move(ctx, []FoundJob{job}, sizes[0])
	if err == nil && m.Done == 0 {
		return ErrGone
	}
	return err
}
