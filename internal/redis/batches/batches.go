// Package batches fills, reads and changes batches. Their members are counted where every job
// ends, by the Lua in package script. The Ruby gem runs the same scripts as this package does.
package batches

import (
	"context"
	"embed"
	"errors"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

//go:embed lua
var scripts embed.FS

var (
	fillScript   = script.Load(scripts, "fill")
	changeScript = script.Load(scripts, "change")
	statusScript = script.Load(scripts, "status")
	expireScript = script.Load(scripts, "expire")
)

// ErrMissing means that a batch was never made on this Redis, or has expired.
var ErrMissing = errors.New("there is no such batch, or it has expired")

// Batch names one batch. It holds no state, and is safe for concurrent use.
type Batch struct {
	// Space is where jobs that are added go. The batch may have been made in another keyspace of the same Redis.
	Space *store.Keyspace
	Key   string
	// Owner is the job, if any, on whose behalf the batch is filled.
	Owner format.Membership
}

// Named returns a batch that was made in the keyspace. It does no I/O.
func Named(space *store.Keyspace, id string) Batch {
	return Batch{Space: space, Key: space.Keys.BatchKey(id)}
}

// ID is empty if the Key is not a batch's.
func (b Batch) ID() string {
	_, id := format.SplitBatchKey(b.Key)
	return id
}

// Relative returns another batch of the same tree.
func (b Batch) Relative(id string) Batch {
	b.Key = b.Key[:len(b.Key)-len(b.ID())] + id
	return b
}

func (b Batch) change(ctx context.Context, words ...string) error {
	if b.ID() == "" {
		return ErrMissing
	}
	result, err := changeScript.Run(ctx, b.Space.Client, nil, script.Command(append([]string{b.Key}, words...))...).Int()
	if err == nil && result < 0 {
		return ErrMissing
	}
	return err
}

// Cancel has the batch refuse new members and never succeed. Its jobs and its children are for the caller to cancel.
func (b Batch) Cancel(ctx context.Context, person string) error {
	return b.change(ctx, "cancel", person)
}

// Uncancel lets the batch succeed again.
func (b Batch) Uncancel(ctx context.Context) error { return b.change(ctx, "uncancel") }

// CloseForAll closes the batch in its producers' stead.
func (b Batch) CloseForAll(ctx context.Context) error { return b.change(ctx, "close") }

// Delete removes the batch, if it exists. Its parent no longer waits for it.
func (b Batch) Delete(ctx context.Context) error {
	if err := b.change(ctx, "delete"); !errors.Is(err, ErrMissing) {
		return err
	}
	return nil
}

const idsPerCall = 500

// Count gives members a state by hand.
func (b Batch) Count(ctx context.Context, group format.Group, state outcome.MemberState, ids []string) error {
	for some := range slices.Chunk(ids, idsPerCall) {
		if err := b.change(ctx, append([]string{"count", string(group), string(state)}, some...)...); err != nil {
			return err
		}
	}
	return nil
}

const expiredPerCall = 100

// DeleteExpired deletes some of the keyspace's batches whose time is up, and returns how many.
func DeleteExpired(ctx context.Context, space *store.Keyspace) (int, error) {
	return expireScript.Run(ctx, space.Client, nil, space.Keys.Own, expiredPerCall).Int()
}
