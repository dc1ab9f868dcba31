package store

import (
	"context"
	"iter"
	"slices"

	"github.com/drover-queue/drover/internal/redis/script"
)

// Taken is a job that has entered the worker's in-flight record.
type Taken struct {
	Tag, List, Payload string
}

// InFlightJobs yields, a chunk at a time, up to limit of a worker's jobs in flight, in the order in which it took them.
func (k *Keyspace) InFlightJobs(ctx context.Context, workerID string, limit int) iter.Seq2[[]Taken, error] {
	return func(yield func([]Taken, error) bool) {
		tags, err := k.Client.HKeys(ctx, k.InFlight(workerID).Key).Result()
		if err != nil {
			yield(nil, err)
			return
		}
		slices.SortFunc(tags, CompareTags)
		k.inFlightChunks(ctx, workerID, tags[:min(limit, len(tags))])(yield)
	}
}

// ReadInFlight returns those of the tagged jobs that are still in a worker's record. It is for
// the worker itself, which has to hold them all.
func (k *Keyspace) ReadInFlight(ctx context.Context, workerID string, tags []string) ([]Taken, error) {
	var jobs []Taken
	for chunk, err := range k.inFlightChunks(ctx, workerID, tags) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, chunk...)
	}
	return jobs, nil
}

// inFlightChunks yields those of the tagged jobs that are still in a worker's record. An error ends it.
func (k *Keyspace) inFlightChunks(ctx context.Context, workerID string, tags []string) iter.Seq2[[]Taken, error] {
	return func(yield func([]Taken, error) bool) {
		reads := fieldReads(k.InFlight(workerID).Key, tags)
		for next := 0; next < len(tags); {
			payloads, err := k.readValues(ctx, reads[next:])
			var jobs []Taken
			for _, payload := range payloads {
				if payload != nil {
					jobs = append(jobs, Taken{Tag: tags[next], List: ListOfTag(tags[next]), Payload: script.Text(payload)})
				}
				next++
			}
			if !yield(jobs, err) || err != nil {
				return
			}
		}
	}
}
