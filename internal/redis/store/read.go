package store

import (
	"context"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// A chunk is what one call reads, moves or deletes. It ends with the job that takes it
// past maxChunkBytes, which is CHUNK_BYTES in the scripts' prelude.
const (
	maxChunkJobs  = 1000
	maxChunkBytes = 1 << 20
)

var (
	dueScript    = script.Load(scripts, "due")
	headScript   = script.Load(scripts, "head")
	valuesScript = script.Load(scripts, "values")
)

// Due is the first of what is due in a sorted set.
type Due struct {
	// Now is Redis's time.
	Now time.Time
	// Earliest is when the set's first member is or was due. It is zero if that is over a second away.
	Earliest time.Time
	Members  []string
}

// ReadDue returns a chunk of at most limit members of a sorted set that are due, after the first skip.
func (k *Keyspace) ReadDue(ctx context.Context, key string, skip, limit int) (Due, error) {
	reply, err := dueScript.Run(ctx, k.Client, []string{key}, skip, limit).Slice()
	if err != nil {
		return Due{}, err
	}
	due := Due{Now: time.UnixMicro(script.Int(reply[0])), Members: script.Texts(reply[2])}
	if score, err := strconv.ParseFloat(script.Text(reply[1]), 64); err == nil {
		due.Earliest = format.ScoreTime(score)
	}
	return due, nil
}

// ReadBucket returns a chunk of at most limit delayed jobs, after the first skip in the bucket for a second.
func (k *Keyspace) ReadBucket(ctx context.Context, second string, skip, limit int) ([]string, error) {
	return headScript.Run(ctx, k.Client, []string{k.Keys.Bucket(second).Key}, skip, limit).StringSlice()
}

// readValues runs as many of the commands as make a chunk, and one at least. Each reads one value, or nil.
func (k *Keyspace) readValues(ctx context.Context, commands [][]string) ([]any, error) {
	commands = commands[:min(len(commands), maxChunkJobs)]
	args := script.Args{len(commands)}
	for _, command := range commands {
		args.AddAll(command)
	}
	return valuesScript.Run(ctx, k.Client, nil, args...).Slice()
}

func fieldReads(hash string, fields []string) [][]string {
	reads := make([][]string, len(fields))
	for i, field := range fields {
		reads[i] = []string{"HGET", hash, field}
	}
	return reads
}
