package store

import (
	"context"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// fewSources cost less to read one by one than to ask about first.
const fewSources = 3

var soonScript = script.Load(scripts, "soon")

// Sources returns every place in the keyspace where jobs wait for their time. It asks Redis only where each list has its own.
func (k *Keyspace) Sources(ctx context.Context) ([]format.Source, error) {
	if !k.Keys.SourcesByList {
		return k.Keys.Sources(nil), nil
	}
	lists, err := k.Client.SMembers(ctx, k.Keys.Lists).Result()
	return k.Keys.Sources(lists), err
}

// Sources returns the places that can hold the Queue's jobs. It does no I/O.
func (q *Queue) Sources() []format.Source { return q.Keys.Sources(q.Config.Names()) }

// Announce has the keyspace's upkeep see to the Queue's sources, in a format that keeps no set of its lists.
func (q *Queue) Announce(ctx context.Context) error {
	writes := q.Keys.Announce(q.Config.Names()...)
	if writes == nil {
		return nil
	}
	// The spare key is always empty. Unlike a plain write, this goes through when Redis is full.
	_, err := q.retire(ctx, format.Collection{Key: q.SpareKey()}, writes...)
	return err
}

// WorthReading leaves out sources in which ReadDue would find nothing, if there are many.
func (k *Keyspace) WorthReading(ctx context.Context, sources []format.Source) ([]format.Source, error) {
	if len(sources) <= fewSources {
		return sources, nil
	}
	var worth []format.Source
	for some := range slices.Chunk(sources, maxChunkJobs) {
		indexes, err := soonScript.Run(ctx, k.Client, sourceKeys(some)).Int64Slice()
		if err != nil {
			return nil, err
		}
		for _, index := range indexes {
			worth = append(worth, some[index])
		}
	}
	return worth, nil
}

func sourceKeys(sources []format.Source) []string {
	keys := make([]string, len(sources), len(sources)+1)
	for i, source := range sources {
		keys[i] = source.Key
	}
	return keys
}
