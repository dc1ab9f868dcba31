package inspect

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Bounds on the moves of one call. Each move in a list costs Redis a walk from the nearer end.
const (
	maxMoves, minMoves = 100, 4
	maxListWalk        = 200_000
)

// roomEveryBytes is how much a cancellation stores between two looks at Redis's memory, so a few jobs can always be cancelled.
const roomEveryBytes = 256 << 10

// errNoRoom keeps a cancelled backlog from filling Redis, which would then refuse the app's jobs, or be killed.
var errNoRoom = &store.Problem{
	Reason: store.Refused,
	Message: "Redis has passed three quarters of maxmemory, and a cancelled job takes more room than a waiting one, " +
		"so the rest were left as they are. Delete them instead, or give Redis more memory",
}

// mover carries out one action, and keeps its tally.
type mover struct {
	*Inspector
	Tally
	action Action
	// unconfirmed deletions may or may not have been made. A job that is cancelled where it waits counts as one.
	deleted, unconfirmed deletions
	// missed hears of each job that had moved on, and requests are those that workers have yet to answer.
	missed   func(*FoundJob)
	requests []request
	// grown is what cancelled jobs have added since Redis last had room.
	grown int
}

func (i *Inspector) newMover(action Action) *mover {
	return &mover{Inspector: i, action: action, deleted: deletions{}, unconfirmed: deletions{}, missed: func(*FoundJob) {}}
}

func (m *mover) logChanges(log *slog.Logger) {
	done := m.action.Words(format.Retrying).Done
	m.deleted.log(log, done+" by hand", m.queue.Config.Name)
	m.unconfirmed.log(log, "perhaps "+done+" by hand, as Redis did not confirm it", m.queue.Config.Name)
}

// move acts on those jobs that are still in their collection, which has the given size.
// The jobs come from one read, which is what bounds a call in bytes.
func (m *mover) move(ctx context.Context, jobs []FoundJob, size int) error {
	if len(jobs) == 0 {
		return nil
	}
	if jobs[0].tag != "" {
		return m.ask(ctx, jobs)
	}
	now, err := m.queue.Now(ctx)
	if err != nil {
		return err
	}
	perCall := maxMoves
	if jobs[0].from.Kind == format.List {
		// Far ones go first, so that no removal shifts a job that is still to go.
		jobs = slices.SortedFunc(slices.Values(jobs), func(a, b FoundJob) int { return cmp.Compare(b.At.Offset, a.At.Offset) })
		depth := min(jobs[0].At.Offset, size-jobs[0].At.Offset)
		perCall = max(minMoves, min(maxMoves, maxListWalk/max(1, depth)))
	}
	doneBefore := m.Done
	for chunk := range slices.Chunk(jobs, perCall) {
		if err := m.call(ctx, chunk, size-(m.Done-doneBefore), now); err != nil {
			return err
		}
	}
	if inBucket(&jobs[0]) {
		return m.queue.RetireBucket(ctx, jobs[0].At.part)
	}
	return nil
}

func (m *mover) call(ctx context.Context, jobs []FoundJob, size int, now time.Time) error {
	if m.grown >= roomEveryBytes {
		if m.queue.Memory(ctx).Short {
			return errNoRoom
		}
		m.grown = 0
	}
	moves := make([]store.Move, len(jobs))
	for n := range jobs {
		moves[n] = m.plan(m.action, &jobs[n], size, now)
		if m.action == Cancel {
			m.grown += moves[n].Bytes()
		}
	}
	// A call that was cut short by Ctrl-C would leave its jobs unconfirmed.
	results, refusal, err := m.queue.Move(context.WithoutCancel(ctx), jobs[0].from, moves)
	if err != nil && !store.IsRefusal(err) {
		m.Unconfirmed = len(jobs)
		for n := range jobs {
			m.noteDeletion(m.unconfirmed, &jobs[n])
		}
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	for n, result := range results {
		if result == store.Done {
			m.Done++
			m.noteDeletion(m.deleted, &jobs[n])
		} else {
			m.missed(&jobs[n])
		}
	}
	if slices.Contains(results, store.Blocked) {
		return refusal
	}
	return err
}

func (m *mover) noteDeletion(among deletions, job *FoundJob) {
	if m.action != Retry {
		among.add(job)
	}
}

func inBucket(job *FoundJob) bool {
	return job.State == format.Scheduled && job.from.Kind == format.List
}

func (i *Inspector) plan(action Action, job *FoundJob, size int, now time.Time) store.Move {
	move := store.Move{Members: []string{job.Member}}
	if job.from.Kind == format.List {
		move.Indexes = []int{scan.Index(i.queue.Keyspace, job.from, job.At.Offset, size)}
	}
	end := outcome.Outcome{Kind: outcome.Requeued, Job: &job.Job, At: now}
	payload := job.Payload
	if inBucket(job) {
		end.Writes, payload = i.keys.Unindex(job.At.part, job.Member), format.MarkDelayed(payload)
	}
	if inLanes(job) {
		move.Members, end.Place = []string{job.At.Score}, outcome.Place{Lanes: i.queue.Lanes().Key, ID: job.At.Score}
	}
	switch {
	case action == Delete:
		end.Kind = outcome.Deleted
		if job.State != format.Dead && !job.Unreadable {
			end.Writes = append(end.Writes, i.queue.OweDeletion(i.queue.Config.Name, &job.Job, i.cancellation, now)...)
		}
	case action == Cancel:
		unrun := job.Job
		unrun.Payload = payload
		cancelled := i.queue.Cancelled(i.queue.Config.Name, &unrun, i.cancellation, format.Process{}, now)
		end.Kind, end.Job, end.Report, end.Writes = cancelled.Kind, cancelled.Job, cancelled.Report, append(end.Writes, cancelled.Writes...)
	case job.State == format.Scheduled:
		// It is promoted early, and has no attempt to be given back.
		move.Store = append(i.keys.Push(job.List, i.queue.Format.Stamp(payload, now)), end.Writes...)
		return move
	case job.State == format.Dead:
		end.Writes = i.queue.WaiveHooks(&job.Job)
	}
	move.Change = end.Change(i.queue.Format)
	return move
}
