package scan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

var surveyScript = script.Load(scripts, "reader", "survey")

const (
	// surveyBytes is the size after which a survey reads no more, once it has minSample members.
	surveyBytes, minSample = 2 << 20, 4
	// A survey reads every member of a collection up to censusSize, and sampleSize of a larger one.
	censusSize, sampleSize = 2000, 600
	// listRun members are read at each spot in a large list, where reaching a spot is what costs. It is DEEP_RUN in reader.lua.
	listRun = 8
)

// Survey is all the members of a collection, or a fair sample of them.
type Survey struct {
	// Size is that of the collection, and Read how many members were passed on.
	Size, Read int
	// Complete means that those were all that there were.
	Complete bool
}

// Sizes returns the number of members of each collection.
func Sizes(ctx context.Context, k *store.Keyspace, collections ...format.Collection) ([]int, error) {
	replies, err := k.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, c := range collections {
			switch c.Kind {
			case format.List:
				pipe.LLen(ctx, c.Key)
			case format.Hash:
				pipe.HLen(ctx, c.Key)
			default:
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

// ReadSurvey passes on members of collections of one Kind, as if they were one collection,
// at a cost that grows with neither their number nor their size.
func ReadSurvey(ctx context.Context, k *store.Keyspace, collections []format.Collection, use func(member string)) (Survey, error) {
	sizes, err := Sizes(ctx, k, collections...)
	if err != nil {
		return Survey{}, err
	}
	var survey Survey
	keys := make([]string, len(collections))
	for i, size := range sizes {
		keys[i], survey.Size = collections[i].Key, survey.Size+size
	}
	run := 1
	if len(collections) == 1 && collections[0].Kind == format.List {
		run = listRun
	}
	ranks := chooseRanks(survey.Size, run)
	for bytes := 0; len(ranks) > 0 && (bytes < surveyBytes || survey.Read < minSample); {
		members, err := surveyScript.Run(ctx, k.Client, keys, surveyArgs(collections[0].Kind, sizes, ranks)...).Slice()
		if err != nil {
			return Survey{}, err
		}
		ranks = ranks[len(members):]
		for _, reply := range members {
			if member, there := reply.(string); there {
				survey.Read, bytes = survey.Read+1, bytes+len(member)
				use(member)
			}
		}
	}
	survey.Complete = len(ranks) == 0 && survey.Size <= censusSize
	return survey, nil
}

// chooseRanks returns the members to read, in an order of which any start is a fair sample.
func chooseRanks(size, run int) (ranks []int) {
	if size <= censusSize {
		for rank := range size {
			ranks = append(ranks, rank)
		}
		slices.SortFunc(ranks, func(a, b int) int { return cmp.Compare(spread(a), spread(b)) })
		return ranks
	}
	for n := range sampleSize {
		ranks = append(ranks, int(spread(n/run)*float64(size/run))*run+n%run)
	}
	return ranks
}

// spread steps through [0, 1) by the golden ratio, which is even and falls in with no pattern in the data.
func spread(n int) float64 {
	_, fraction := math.Modf(float64(n+1) * math.Phi)
	return fraction
}

// surveyArgs turns ranks that count through all the collections into a rank in one of them.
func surveyArgs(kind format.Kind, sizes, ranks []int) script.Args {
	ranks = ranks[:min(len(ranks), MaxMembers)]
	args := script.Args{string(kind), len(ranks)}
	for _, rank := range ranks {
		i := 0
		for ; rank >= sizes[i]; i++ {
			rank -= sizes[i]
		}
		args.Add(i+1, rank)
	}
	return args
}
