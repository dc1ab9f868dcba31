package batches

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/script"
)

// State is where a batch is in its life.
type State string

// The states, as batches.lua names them.
const (
	// Open batches are being filled, and fire nothing.
	Open    State = "open"
	Running State = "running"
	// Failed batches have settled with a death, which a retry by hand can mend, or were Abandoned.
	Failed    State = "failed"
	Succeeded State = "succeeded"
)

// Tally counts one group of a batch's members.
type Tally struct {
	Total     int `json:"total"`
	Succeeded int `json:"succeeded"`
	// Unrun members have not yet run to an end. Failing ones have failed, and will be retried.
	Unrun   int `json:"unrun"`
	Failing int `json:"failing"`
	Dead    int `json:"dead"`
}

// Millis is a time in epoch milliseconds, and zero for one that has not come.
type Millis int64

// Time is zero if m is.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Status is what batches.describe returns. Its texts come from anyone who can enqueue.
// It is public as client.BatchStatus, so its fields and methods may only be added to.
type Status struct {
	ID          string `json:"id"`
	ParentID    string `json:"parent_id,omitempty"`
	Description string `json:"description,omitempty"`
	State       State  `json:"state"`
	CancelledBy string `json:"cancelled_by,omitempty"`
	// Abandoned batches were never closed, and never call back.
	Abandoned bool `json:"abandoned,omitempty"`

	Jobs     Tally `json:"jobs"`
	Children Tally `json:"children"`
	// Callbacks are its children's.
	Callbacks Tally `json:"callbacks"`

	CreatedAt Millis `json:"created_at"`
	// FilledAt is when something was last added, and ChangedAt when anything last happened in its tree.
	FilledAt   Millis `json:"filled_at"`
	ChangedAt  Millis `json:"changed_at"`
	DeathAt    Millis `json:"death_at,omitempty"`
	CompleteAt Millis `json:"complete_at,omitempty"`
	SettledAt  Millis `json:"settled_at,omitempty"`
	SuccessAt  Millis `json:"success_at,omitempty"`
	ExpiresAt  Millis `json:"expires_at,omitempty"`
}

// Finished reports whether nothing more happens to the batch by itself.
func (s *Status) Finished() bool { return s.State == Succeeded || s.State == Failed }

// Status returns ErrMissing if there is no such batch.
func (b Batch) Status(ctx context.Context) (*Status, error) {
	if b.ID() == "" {
		return nil, ErrMissing
	}
	statuses, err := b.Relatives(ctx, []string{b.ID()})
	if err == nil && len(statuses) == 0 {
		err = ErrMissing
	}
	if err != nil {
		return nil, err
	}
	return statuses[0], nil
}

const statusesPerCall = 100

// Relatives returns the statuses of those of the named batches of its tree that exist.
func (b Batch) Relatives(ctx context.Context, ids []string) ([]*Status, error) {
	var statuses []*Status
	for some := range slices.Chunk(ids, statusesPerCall) {
		var keys script.Args
		for _, id := range some {
			keys.Add(b.Relative(id).Key)
		}
		texts, err := statusScript.Run(ctx, b.Space.Client, nil, keys...).StringSlice()
		if err != nil {
			return nil, err
		}
		for _, text := range texts {
			if status := new(Status); json.Unmarshal([]byte(text), status) == nil {
				statuses = append(statuses, status)
			}
		}
	}
	return statuses, nil
}

// Members yields the ids in one of the batch's sets, some at a time. An id may come twice.
func (b Batch) Members(ctx context.Context, group format.Group, state outcome.MemberState) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for cursor := uint64(0); ; {
			ids, next, err := b.Space.Client.SScan(ctx, b.Key+":"+string(group)+":"+string(state), cursor, "", idsPerCall).Result()
			if !yield(ids, err) || err != nil || next == 0 {
				return
			}
			cursor = next
		}
	}
}

// LatestChildren returns the ids of at most so many of the batch's children, oldest first.
func (b Batch) LatestChildren(ctx context.Context, most int) ([]string, error) {
	return b.Space.Client.LRange(ctx, b.Key+":children", int64(-most), -1).Result()
}

// Lists returns the keys of the lists of the batch's jobs and callbacks, and of all below it.
func (b Batch) Lists(ctx context.Context) ([]string, error) {
	return b.Space.Client.SMembers(ctx, b.listsKey()).Result()
}

func (b Batch) listsKey() string { return b.Key + ":lists" }

// Waiting returns the first of these lists that has a job, or "".
func (b Batch) Waiting(ctx context.Context, lists []string) (string, error) {
	for _, key := range lists {
		if found, err := b.Space.Client.Exists(ctx, key).Result(); err != nil || found > 0 {
			return key, err
		}
	}
	return "", nil
}
