package inspect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// Action is what can be done to a job by hand.
type Action string

// The actions. Retry puts a dead, retrying or scheduled job at the tail of its list now.
const (
	Retry  Action = "retry"
	Delete Action = "delete"
)

// ErrGone means that the job moved on before it could be retried or deleted.
var ErrGone = errors.New("the job has moved on since it was read")

// Refusal returns why the action cannot apply to a job in this state, or nil.
func (a Action) Refusal(state format.State) error {
	if state == format.Running || a == Retry && state == format.Waiting {
		return fmt.Errorf("cannot %s a job that is %s", a, state)
	}
	return nil
}

// Refusal returns why the action cannot apply to the job, or nil.
func (j *FoundJob) Refusal(action Action) error {
	if action == Retry && (j.Unreadable || j.List == "") {
		return errors.New("cannot retry a job whose payload or list cannot be read")
	}
	return action.Refusal(j.State)
}

// Apply retries or deletes one job, atomically. It logs a deletion.
func (i *Inspector) Apply(ctx context.Context, action Action, job FoundJob, log *slog.Logger) error {
	if err := job.Refusal(action); err != nil {
		return err
	}
	sizes, err := scan.Sizes(ctx, i.queue.Keyspace, job.from)
	if err != nil {
		return err
	}
	deleted := deletions{}
	defer deleted.log(log, i.queue.Config.Name)
	moved, err := i.move(ctx, action, []FoundJob{job}, sizes[0], deleted)
	if err == nil && moved == 0 {
		return ErrGone
	}
	return err
}
