package store

import (
	"context"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/script"
)

var (
	moveScript     = script.Load(scripts, "move")
	postponeScript = script.Load(scripts, "postpone")
)

// Move takes members out of a collection, all or none, and puts them elsewhere.
type Move struct {
	// Members are a hash's tags, or the stored text in a list or sorted set.
	Members []string
	// Indexes say where in a list each member was seen. A lone member that has
	// shifted is searched for: from the right end if its index is negative or nearer to that end.
	Indexes []int
	// Change comes from an outcome.Outcome, unless the jobs are only promoted.
	outcome.Change
}

// Moved is the result of a Move.
type Moved int

// The results, as move.lua numbers them.
const (
	// Gone means that somebody else took a member first.
	Gone Moved = iota
	// Done means that the members have moved.
	Done
	// Blocked means that the destination refused them, so they stay.
	Blocked
)

// Move carries out each move atomically, in order. The warning, if any, says why a write failed.
// Callers keep a call short: a few hundred moves, of no more bytes than one of this package's reads returns.
func (k *Keyspace) Move(ctx context.Context, from format.Collection, moves []Move) (results []Moved, warning, err error) {
	args := script.Args{string(from.Kind), k.Keys.TokensSuffix, len(moves)}
	for _, move := range moves {
		args.AddAll(move.Members)
		if from.Kind != format.List {
			move.Indexes = nil
		}
		args.Add(len(move.Indexes))
		for _, index := range move.Indexes {
			args.Add(strconv.Itoa(index))
		}
		args.AddChange(move.Change)
	}
	reply, err := moveScript.Run(ctx, k.Client, []string{k.SpareKey(), from.Key}, args...).Slice()
	if err != nil {
		return nil, nil, err
	}
	for _, result := range script.List(reply[0]) {
		results = append(results, Moved(script.Int(result)))
	}
	return results, script.Warning(reply[1]), nil
}

// Postpone gives a chunk of a sorted set's members a new due time, if they are still there.
func (k *Keyspace) Postpone(ctx context.Context, key string, until time.Time, members []string) error {
	args := script.Args{format.Score(until)}
	args.AddAll(members)
	return postponeScript.Run(ctx, k.Client, []string{k.SpareKey(), key}, args...).Err()
}

// RetireBucket takes a bucket of delayed jobs off the schedule, unless a job is in it.
func (k *Keyspace) RetireBucket(ctx context.Context, second string) error {
	_, err := k.retire(ctx, k.Keys.Bucket(second), format.Write{"ZREM", k.Keys.Buckets, second})
	return err
}
