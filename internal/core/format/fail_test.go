package format_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

var boom = retry.Failure{Class: "Boom", Message: "bad \xff byte", Backtrace: []string{"a.rb:1:in <main>", "b.rb:2"}}

func judgeOf(f format.Format, retries int) format.Judge {
	policy := config.Policy{Retries: config.Retries{MaxRetries: &retries, Backoff: &config.Backoff{Linear: new(time.Second)}}}
	return format.Judge{Format: f, Policy: &policy, Stock: f.Stock(), Worker: format.Process{ID: "pod:1:abc", Name: "pod"}}
}

func TestSidekiqFailuresCarryEveryFieldThatItsPagesNeed(t *testing.T) {
	judge := judgeOf(sidekiq, 1)
	first := judge.Verdict(parse(t, sidekiq, `{"class":"A","args":[],"retry_queue":"later","backtrace":1,"custom":{"n":1.0}}`), boom, noon, noon)
	require.Equal(t, []format.Write{{"ZADD", "retry", "1772694241.000000", first.Payload}}, first.Writes)
	fields := gjson.Parse(first.Payload).Map()
	assert.Equal(t, "later", fields["queue"].Str)
	assert.Equal(t, "0", fields["retry_count"].Raw)
	assert.Equal(t, "1772694240.000000", fields["failed_at"].Raw)
	assert.Equal(t, "bad \ufffd byte", fields["error_message"].Str)
	assert.JSONEq(t, `{"n":1.0}`, fields["custom"].Raw)
	assert.Len(t, fields["jid"].Str, 24)
	assert.NotContains(t, fields, "retried_at")

	second := judge.Verdict(parse(t, sidekiq, first.Payload), boom, noon, noon.Add(time.Minute))
	assert.Equal(t, format.Write{"ZADD", "dead", "1772694300.000000", second.Payload}, second.Writes[0])
	assert.Equal(t, `[1,1772694240.000000,1772694300.000000]`, gjson.Get(second.Payload, "[retry_count,failed_at,retried_at]").Raw)

	entry, err := sidekiq.Open(sidekiq.Keys().Dead, second.Payload, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"a.rb:1:in <main>"}, entry.Failure.Backtrace)
	assert.Equal(t, 1, parse(t, sidekiq, sidekiq.Revive(entry, noon)).Failures, "a retry by hand is free")
}

func TestResqueCountsAttemptsAndLeavesOneRecord(t *testing.T) {
	judge, payload := judgeOf(resque, 2), `{"class":"A","args":[{"id":1480696115606304699,"a":[],"o":{}}]}`
	var verdict *format.Verdict
	for run := range 3 {
		job := parse(t, resque, payload)
		assert.Equal(t, run, job.Failures)
		verdict = judge.Verdict(job, boom, noon, noon)
		payload = verdict.Payload
	}
	require.Len(t, verdict.Writes, 1)
	record := verdict.Writes[0][2]
	assert.Equal(t, format.Write{"RPUSH", "resque:failed", record}, verdict.Writes[0])
	assert.Equal(t, `[2,[{"id":1480696115606304699,"a":[],"o":{}}],"Boom","mail","2026-03-05T07:04:00+00:00"]`,
		gjson.Get(record, "[payload.attempts,payload.args,exception,queue,failed_at]").Raw)

	entry, err := resque.Open(resque.Keys().Dead, record, "")
	require.NoError(t, err)
	assert.False(t, entry.Sweepable)
}

func TestEqualPayloadsStayApartInASortedSet(t *testing.T) {
	fail := func() string {
		return judgeOf(resque, 1).Verdict(parse(t, resque, `{"class":"A","id":"same"}`), boom, noon, noon).Payload
	}
	first, second := fail(), fail()
	assert.NotEqual(t, first, second)
}

func TestStockFailureRecordsAreRead(t *testing.T) {
	for _, at := range []string{
		"2026-03-05T07:04:00+00:00", "Thu Mar 05 07:04:00 UTC 2026", "2026/03/05 07:04:00 UTC", "Thu Mar 05 2026 08:04:00 GMT+0100 (Central European Time)",
	} {
		entry, err := resque.Open(resque.Keys().Dead, `{"failed_at":"`+at+`","payload":{"class":"A"},"queue":"q","backtrace":null}`, "")
		require.NoError(t, err)
		assert.True(t, entry.Sweepable)
		assert.True(t, noon.Equal(entry.FailedAt), at)
	}
}

func TestResqueSetsBytesAsideInARecord(t *testing.T) {
	record := func(payload string) string {
		return judgeOf(resque, 0).SetAside(&format.Job{Payload: payload, List: "q"}, errors.New("why"), noon)[0][2]
	}
	assert.Equal(t, "not \"json\"\n", gjson.Get(record("not \"json\"\n"), "payload.args.0").Str)
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("\xff\x00")), gjson.Get(record("\xff\x00"), "payload.args.0.base64").Str)
}

func TestHistoryIsBoundedAndKeepsTheFirstAttempt(t *testing.T) {
	judge, payload, now := judgeOf(sidekiq, 1000), `{"class":"A","args":[]}`, noon
	for range 100 {
		verdict := judge.Verdict(parse(t, sidekiq, payload), retry.Failure{Class: "Boom", Message: strings.Repeat("é", 20_000)}, now, now)
		now = now.Add(verdict.Delay())
		payload = sidekiq.Stamp(verdict.Payload, now.Add(time.Millisecond))
	}
	history := parse(t, sidekiq, payload).Trail().History
	require.Len(t, history, format.MaxHistory)
	last := history[len(history)-1]
	assert.Equal(t, []int{1, 100}, []int{history[0].Number, last.Number})
	assert.Equal(t, history[len(history)-2].NextDue(), last.Due, "due is when it was planned, not when it was promoted")
	assert.Less(t, len(payload), 50_000)
}

func TestAFollowUpGetsTheDeadJobAndStartsNoOther(t *testing.T) {
	judge := judgeOf(sidekiq, 0)
	judge.Policy.OnExhausted = &config.Enqueue{Class: "Alert", List: "alerts"}
	verdict := judge.Verdict(parse(t, sidekiq, `{"class":"A","args":[1]}`), boom, noon, noon)
	push := verdict.Writes[len(verdict.Writes)-2]
	require.Equal(t, format.Write{"LPUSH", "queue:alerts"}, push[:2])
	alert := parse(t, sidekiq, push[2])
	assert.Equal(t, "["+verdict.Payload+"]", alert.Args)
	assert.Len(t, judge.Verdict(alert, boom, noon, noon).Writes, len(verdict.Writes)-2)
}

func TestPrefixesGoOnKeysOnly(t *testing.T) {
	for _, prefix := range []string{"shop", "shop:"} {
		keys := format.For(config.Keyspace{Prefix: prefix}).Keys()
		assert.Equal(t, []format.Write{{"LPUSH", "shop:queue:mail", "job"}, {"SADD", "shop:queues", "mail"}}, keys.Push("mail", "job"))
	}
}
