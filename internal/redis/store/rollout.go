package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/rollout"
	"github.com/drover-queue/drover/internal/redis/script"
)

const trialPart = "trial"

// trialField is a field of the trial's hash, as JSON. One with a Run counts such runs. One without holds
// the totals as of Period. A pod may still write after its trial has ended, so each names its own.
type trialField struct {
	Trial  string       `json:"trial"`
	Run    *rollout.Run `json:"run,omitempty"`
	Period int64        `json:"period,omitempty"`
}

// CountRuns returns the writes that add to a trial's outcomes.
func (q *Queue) CountRuns(trial string, runs map[rollout.Run]int) (writes []format.Write) {
	for run, times := range runs {
		writes = append(writes, format.Write{"HINCRBY", q.Key(trialPart), ToJSON(trialField{Trial: trial, Run: &run}), strconv.Itoa(times)})
	}
	return writes
}

// ReadTrial returns a trial's outcomes, and adds the present totals to those that are stored. Its texts come from Redis.
func (q *Queue) ReadTrial(ctx context.Context, trial config.Rollout) (rollout.Outcomes, error) {
	var stored *redis.MapStringStringCmd
	var counters *redis.SliceCmd
	// An exchange adds to both at once, so they are read at once.
	if _, err := q.Client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		stored, counters = pipe.HGetAll(ctx, q.Key(trialPart)), pipe.HMGet(ctx, q.Key(CountersPart), "finished", "failed")
		return nil
	}); err != nil {
		return rollout.Outcomes{}, err
	}
	outcomes, totals := parseTrial(trial.Trial, stored.Val())
	all, _ := outcomes.Summary()
	finished, _ := strconv.Atoi(script.Text(counters.Val()[0])) // A count that is missing is zero.
	failed, _ := strconv.Atoi(script.Text(counters.Val()[1]))
	present := rollout.Pair{Old: rollout.Count{Ran: finished, Failed: failed}.Minus(all.New), New: all.New}
	for _, period := range slices.Sorted(maps.Keys(totals)) {
		outcomes.Totals = append(outcomes.Totals, totals[period])
	}
	outcomes.Totals = append(outcomes.Totals, present)

	period := rollout.PeriodOf(time.Now(), trial.Length)
	if _, known := totals[period]; !known {
		// A full Redis refuses this, and the totals are then only coarser.
		_ = q.Client.HSet(ctx, q.Key(trialPart), ToJSON(trialField{Trial: trial.Trial, Period: period}), ToJSON(present)).Err()
	}
	return outcomes, nil
}

// parseTrial leaves out what belongs to another trial, or no worker could have written.
func parseTrial(trial string, stored map[string]string) (outcomes rollout.Outcomes, totals map[int64]rollout.Pair) {
	outcomes.Runs, totals = map[rollout.Run]int{}, map[int64]rollout.Pair{}
	for name, value := range stored {
		var field trialField
		var total rollout.Pair
		if json.Unmarshal([]byte(name), &field) != nil || field.Trial != trial {
			continue
		}
		if times, err := strconv.ParseUint(value, 10, 32); err == nil && field.Run != nil {
			outcomes.Runs[*field.Run] = int(times)
		} else if json.Unmarshal([]byte(value), &total) == nil {
			totals[field.Period] = total
		}
	}
	return outcomes, totals
}

// ForgetTrial deletes the outcomes of the Queue's trials.
func (q *Queue) ForgetTrial(ctx context.Context) error {
	return q.Client.Del(ctx, q.Key(trialPart)).Err()
}
