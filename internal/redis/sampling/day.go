package sampling

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/history"
	"github.com/drover-queue/drover/internal/redis/store"
)

// ReadDay returns the part of a Queue's history that a Sample lacks. It leaves out what cannot be read.
func ReadDay(ctx context.Context, q *store.Queue) (day history.Day, err error) {
	var minutes, deploys *redis.StringSliceCmd
	if _, err := q.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		minutes = pipe.LRange(ctx, q.Key(minutesPart), 0, int64(history.MinutesKept)-1)
		// The oldest says only which revision there was before the others.
		deploys = pipe.LRange(ctx, q.Key(deploysPart), 0, -2)
		return nil
	}); err != nil {
		return day, err
	}
	for _, text := range minutes.Val() {
		var minute history.Minute
		if json.Unmarshal([]byte(text), &minute) == nil {
			day.Minutes = append(day.Minutes, minute)
		}
	}
	for _, text := range deploys.Val() {
		at, revision, _ := strings.Cut(text, " ")
		if millis, err := strconv.ParseUint(at, 10, 47); err == nil {
			day.Deploys = append(day.Deploys, history.Deploy{At: time.UnixMilli(int64(millis)), Revision: revision})
		}
	}
	return day, nil
}
