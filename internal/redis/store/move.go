package store

import (
	"context"
	"errors"
	"strconv"

	"github.com/drover-queue/drover/internal/core/format"
)

var (
	moveScript   = script("move")
	retireScript = script("retire")
)

// Move takes members out of a collection, all or none, and puts them elsewhere.
type Move struct {
	// Members are a hash's tags, or the stored text in a list or sorted set.
	Members []string
	// Indexes say where in a list each member was seen. A lone member that has
	// shifted is searched for: from the right end if its index is negative.
	Indexes []int
	// Writes store the jobs in their new place. With none, they are deleted.
	Writes []format.Write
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
// Callers keep a call short: a few hundred moves at most.
func (k *Keyspace) Move(ctx context.Context, from format.Collection, moves []Move) (results []Moved, warning, err error) {
	args := argv{string(from.Kind), len(moves)}
	for _, move := range moves {
		args.addAll(move.Members)
		args.add(len(move.Indexes))
		for _, index := range move.Indexes {
			args.add(strconv.Itoa(index))
		}
		args.addWrites(move.Writes)
	}
	reply, err := moveScript.Run(ctx, k.client, []string{k.spareKey(), from.Key}, args...).Slice()
	if err != nil {
		return nil, nil, err
	}
	for _, result := range asList(reply[0]) {
		results = append(results, Moved(asInt(result)))
	}
	return results, asWarning(reply[1]), nil
}

// retire applies the writes if the collection is empty, and reports whether it was.
func (k *Keyspace) retire(ctx context.Context, collection format.Collection, writes ...format.Write) (bool, error) {
	var args argv
	args.addEach(writes)
	return retireScript.Run(ctx, k.client, []string{k.spareKey(), collection.Key}, args...).Bool()
}

func asWarning(reply any) error {
	if text := asText(reply); text != "" {
		return errors.New(text)
	}
	return nil
}
