package inspect_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const second = time.Second

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * second) }

// attempt enters a payload in its list, and fails it a second after it starts.
func (r *rig) attempt(payload string, entered, started time.Time, decision retry.Decision) (string, []format.Write) {
	job := format.Job{Payload: r.queue.Format.Stamp(payload, entered), List: ours}
	require.NoError(r, r.queue.Format.Parse(&job, ""))
	return r.queue.Format.Fail(&job, format.Report{
		Failure: retry.Failure{Class: "Boom"}, Decision: decision, Started: started, Failed: started.Add(second),
	})
}

func TestTimelineSplitsEachGap(t *testing.T) {
	eachFormat(t, func(r *rig) {
		again := retry.Decision{Action: config.Retry, Backoff: 10 * second, Jitter: 2 * second}
		payload, _ := r.attempt(`{"class":"Job"}`, at(0), at(3), again)
		// Due at 16 and promoted late, which counts as waiting.
		payload, _ = r.attempt(payload, at(17), at(20), again)
		// Due at 33, but retried by hand.
		payload, _ = r.attempt(payload, at(25), at(26), retry.Decision{Action: config.Dead})
		payload, writes := r.attempt(payload, at(100), at(102), again)
		r.write(writes...)

		timeline := r.list(in(format.Retrying))[0].Timeline(at(104))
		var gaps []inspect.Gap
		for _, step := range timeline.Steps {
			gaps = append(gaps, step.Gap)
			assert.Equal(r, second, step.Took())
		}
		assert.Equal(r, []inspect.Gap{
			{Wait: 3 * second},
			{Backoff: 10 * second, Jitter: 2 * second, Wait: 4 * second},
			{Backoff: 4 * second, Wait: second, ByHand: true},
			{Backoff: 73 * second, Wait: 2 * second, ByHand: true},
		}, gaps)
		assert.Equal(r, inspect.Gap{Backoff: 10 * second, Jitter: 2 * second}, timeline.Next)
		assert.WithinDuration(r, at(115), timeline.Due, 0)

		r.write(r.keys.Push(ours, r.queue.Format.Stamp(payload, at(116)))...)
		assert.Equal(r, 5*second, r.list(in(format.Waiting))[0].Timeline(at(120)).Next.Wait)
	})
}

func TestTimelineSaysWhatTheHistoryHasDropped(t *testing.T) {
	eachFormat(t, func(r *rig) {
		payload := `{"class":"Job"}`
		var writes []format.Write
		for n := range format.MaxHistory + 5 {
			payload, writes = r.attempt(payload, at(2*n), at(2*n), retry.Decision{Action: config.Retry, Backoff: second})
		}
		r.write(writes...)
		steps := r.list(in(format.Retrying))[0].Timeline(epoch).Steps
		require.Len(r, steps, format.MaxHistory)
		assert.Equal(r, []int{0, 5, 0}, []int{steps[0].Omitted, steps[1].Omitted, steps[2].Omitted})
		assert.Zero(r, steps[1].Gap.Backoff, "the delay before it was chosen by an attempt that is gone")
	})
}

func TestTimelineOfAStockFailure(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.write(r.keys.Retrying.Add(at(50), `{"class":"Job","queue":"mail","jid":"a","retry_count":2,"error_class":"Boom",`+
		`"failed_at":`+format.Score(at(1))+`,"retried_at":`+format.Score(at(20))+`}`))
	timeline := r.list(in(format.Retrying))[0].Timeline(at(30))
	require.Len(t, timeline.Steps, 1)
	step := timeline.Steps[0]
	assert.Equal(t, []any{true, 3, 2, "Boom"}, []any{step.Stock, step.Number, step.Omitted, step.ErrorClass})
	assert.Equal(t, inspect.Gap{Backoff: 30 * second}, timeline.Next)
}

func TestTimelineKeepsAStockFailureThatFollowsAtOnce(t *testing.T) {
	r := newRig(t, config.Resque)
	payload, _ := r.attempt(`{"class":"Job"}`, at(0), at(0), retry.Decision{Action: config.Retry, Backoff: second / 2})
	r.write(format.Write{"RPUSH", r.keys.Dead.Key, `{"queue":"mail","exception":"Again","failed_at":"2026-01-01T00:00:01+00:00","payload":` + payload + `}`})
	steps := r.list(in(format.Dead))[0].Timeline(at(9)).Steps
	require.Len(t, steps, 2)
	assert.Equal(t, []any{2, "Again", config.Dead, second / 2}, []any{steps[1].Number, steps[1].ErrorClass, steps[1].Action, steps[1].Gap.Backoff})
}
