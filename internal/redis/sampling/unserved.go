package sampling

import (
	"cmp"
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
)

// A survey looks at no more lists, or workers, than this.
const maxSurveyed = 10_000

// Unserved returns the lists that hold jobs, and that neither the claims nor any running worker serves, longest first. It only reads.
func Unserved(ctx context.Context, k *store.Keyspace, claims health.Claims) ([]health.List, error) {
	lists, err := Unclaimed(ctx, k, claims)
	if err != nil || len(lists) == 0 {
		return nil, err
	}
	workers, err := registeredClaims(ctx, k)
	return slices.DeleteFunc(lists, func(list health.List) bool { return len(workers.ServersOf(list.Name)) > 0 }), err
}

// Unclaimed is Unserved with the lists that only running workers serve.
func Unclaimed(ctx context.Context, k *store.Keyspace, claims health.Claims) ([]health.List, error) {
	names, err := someMembers(ctx, k, k.Keys.Lists)
	names = slices.DeleteFunc(names, func(name string) bool { return len(claims.ServersOf(name)) > 0 })
	if err != nil || len(names) == 0 {
		return nil, err
	}
	pipe, lengths := k.Client.Pipeline(), make([]*redis.IntCmd, len(names))
	for i, name := range names {
		lengths[i] = pipe.LLen(ctx, k.Keys.List(name).Key)
	}
	if _, err := pipe.Exec(ctx); unlessRefusal(err) != nil {
		return nil, err
	}
	var lists []health.List
	for i, length := range lengths {
		if length.Val() > 0 {
			lists = append(lists, health.List{Name: names[i], Jobs: int(length.Val())})
		}
	}
	slices.SortFunc(lists, func(a, b health.List) int { return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), cmp.Compare(a.Name, b.Name)) })
	return lists, nil
}

// registeredClaims returns the lists of the workers in the stock registry, where Drover's show themselves too.
func registeredClaims(ctx context.Context, k *store.Keyspace) (health.Claims, error) {
	if k.Format.WorkerSet() == "" {
		return health.NewClaims(nil), nil
	}
	ids, err := someMembers(ctx, k, k.Format.WorkerSet())
	if err != nil {
		return health.Claims{}, err
	}
	pipe, infos := k.Client.Pipeline(), make([]*redis.StringCmd, len(ids))
	for i, id := range ids {
		infos[i] = redis.NewStringResult("", nil)
		if key := k.Format.InfoKey(id); key != "" {
			infos[i] = pipe.HGet(ctx, key, "info")
		}
	}
	_, err = pipe.Exec(ctx)
	claims := make([]health.Claim, len(ids))
	for i, id := range ids {
		claims[i].Queue.Keyspace = k.Scope
		for _, name := range k.Format.ListsOf(id, infos[i].Val()) {
			claims[i].Queue.Lists = append(claims[i].Queue.Lists, config.List{Name: name})
		}
	}
	return health.NewClaims(claims), unlessRefusal(err)
}

func someMembers(ctx context.Context, k *store.Keyspace, set string) (members []string, err error) {
	scanning := k.Client.SScan(ctx, set, 0, "", maxSurveyed/10).Iterator()
	for member := range scanning.Vals(ctx) {
		members = append(members, member)
		if len(members) == maxSurveyed {
			break
		}
	}
	slices.Sort(members)
	return slices.Compact(members), unlessRefusal(scanning.Err())
}

// unlessRefusal passes over a key that is missing, forbidden or of another type, which holds no jobs.
func unlessRefusal(err error) error {
	if store.IsRefusal(err) {
		return nil
	}
	return err
}
