package store

import (
	"context"
	"slices"

	"github.com/drover-queue/drover/internal/core/format"
)

// ListsWithOwnDead returns, in order of name, those of the Queue's lists whose failures Resque keeps apart from `failed`.
func (q *Queue) ListsWithOwnDead(ctx context.Context) ([]string, error) {
	key := q.Keys.FailedLists()
	if key == "" {
		return nil, nil
	}
	names, err := q.Client.SMembers(ctx, key).Result()
	var lists []string
	for _, name := range names {
		if list, found := format.FailedListOwner(name); found && q.Config.Serves(list) {
			lists = append(lists, list)
		}
	}
	slices.Sort(lists)
	return lists, err
}
