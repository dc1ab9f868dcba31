package scan

import (
	"context"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// surveyBytes is about the most that a survey reads.
	surveyBytes = 2 << 20
	// A survey reads every member of a collection up to censusSize, and sampleSize of a larger one.
	censusSize, sampleSize = 2000, 600
	// pilotSpots members are read first, to learn how large they are.
	pilotSpots = 4
	// listRun members are read at each spot in a list, where reaching a spot is what costs.
	listRun = 30
	// censusRun bounds one command of a census.
	censusRun = 200
)

// Survey is all the members of a collection, or a fair sample of them.
type Survey struct {
	Size    int
	Members []string
	// Complete means that Members are all that there were.
	Complete bool
}

// Sizes returns the number of members of each list or sorted set.
func Sizes(ctx context.Context, k *store.Keyspace, collections ...format.Collection) ([]int, error) {
	replies, err := k.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, c := range collections {
			if c.Kind == format.List {
				pipe.LLen(ctx, c.Key)
			} else {
				pipe.ZCard(ctx, c.Key)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	sizes := make([]int, len(replies))
	for i, reply := range replies {
		sizes[i] = int(reply.(*redis.IntCmd).Val())
	}
	return sizes, nil
}

// span is a run of members by rank.
type span struct {
	in           format.Collection
	first, count int
}

// ReadSurvey reads collections as if they were one, at a cost that does not grow with their size.
func ReadSurvey(ctx context.Context, k *store.Keyspace, collections ...format.Collection) (Survey, error) {
	sizes, err := Sizes(ctx, k, collections...)
	var survey Survey
	for _, size := range sizes {
		survey.Size += size
	}
	if survey.Size == 0 {
		return Survey{Complete: true}, err
	}
	pilot, err := readSpans(ctx, k, spots(collections, sizes, survey.Size, pilotSpots, 1))
	if err != nil {
		return Survey{}, err
	}
	bytes := 1
	for _, member := range pilot {
		bytes += len(member)
	}
	affordable := max(pilotSpots, surveyBytes*len(pilot)/bytes)

	var spans []span
	if survey.Complete = survey.Size <= min(censusSize, affordable); survey.Complete {
		for i, c := range collections {
			for first := 0; first < sizes[i]; first += censusRun {
				spans = append(spans, span{c, first, censusRun})
			}
		}
	} else {
		wanted, run := min(sampleSize, affordable), 1
		if len(collections) == 1 && collections[0].Kind == format.List {
			run = max(1, wanted*listRun/sampleSize)
		}
		spans = spots(collections, sizes, survey.Size, wanted/run, run)
	}
	survey.Members, err = readSpans(ctx, k, spans)
	return survey, err
}

// spots steps by the golden ratio, which spreads evenly and falls in with no pattern in the data.
func spots(collections []format.Collection, sizes []int, total, count, run int) []span {
	spans := make([]span, count)
	for n := range spans {
		_, fraction := math.Modf(float64(n+1) * math.Phi)
		i, rank := 0, int(fraction*float64(total))
		for ; rank >= sizes[i]; i++ {
			rank -= sizes[i]
		}
		spans[n] = span{collections[i], rank, run}
	}
	return spans
}

func readSpans(ctx context.Context, k *store.Keyspace, spans []span) ([]string, error) {
	replies, err := k.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, s := range spans {
			if first, last := int64(s.first), int64(s.first+s.count-1); s.in.Kind == format.List {
				pipe.LRange(ctx, s.in.Key, first, last)
			} else {
				pipe.ZRange(ctx, s.in.Key, first, last)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var members []string
	for _, reply := range replies {
		members = append(members, reply.(*redis.StringSliceCmd).Val()...)
	}
	return members, nil
}
