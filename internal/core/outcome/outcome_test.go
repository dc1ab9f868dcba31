package outcome_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

var (
	sidekiq = format.For(config.Keyspace{Format: config.Sidekiq})
	resque  = format.For(config.Keyspace{Format: config.Resque})
	noon    = time.Date(2026, 3, 5, 7, 4, 0, 0, time.UTC)
)

func parse(t testing.TB, f format.Format, payload string) *format.Job {
	t.Helper()
	job := &format.Job{Payload: payload, List: "mail"}
	require.NoError(t, f.Parse(job, ""))
	return job
}

var boom = retry.Failure{Class: "Boom", Message: "bad \xff byte", Backtrace: []string{"a.rb:1:in <main>", "b.rb:2"}}

func deciderOf(f format.Format, retries int) outcome.Decider {
	policy := config.Policy{Retries: config.Retries{MaxRetries: &retries, Backoff: &config.Backoff{Linear: new(time.Second)}}}
	return outcome.Decider{Format: f, Policy: &policy, Worker: format.Process{ID: "pod:1:abc", Name: "pod"}}
}

// failed is a failed attempt, the payload after it, and what Redis is to do.
type failed struct {
	*format.Report
	outcome.Change
	Payload string
}

func failWith(d outcome.Decider, job *format.Job, failure retry.Failure, started, now time.Time) failed {
	report := d.Decide(job, failure, started, now)
	f := failed{Report: report, Change: outcome.Outcome{Kind: outcome.Failed, Job: job, Report: report}.Change(d.Format)}
	if f.Payload = f.Store[0][len(f.Store[0])-1]; f.Store[0][1] == "resque:failed" {
		f.Payload = gjson.Get(f.Payload, "payload").Raw
	}
	return f
}

func TestSidekiqFailuresCarryEveryFieldThatItsPagesNeed(t *testing.T) {
	decider := deciderOf(sidekiq, 1)
	first := failWith(decider, parse(t, sidekiq, `{"class":"A","args":[],"retry_queue":"later","backtrace":1,"custom":{"n":1.0}}`), boom, noon, noon)
	require.Equal(t, []format.Write{{"ZADD", "retry", "1772694241.000000", first.Payload}}, first.Store)
	fields := gjson.Parse(first.Payload).Map()
	assert.Equal(t, "later", fields["queue"].Str)
	assert.Equal(t, "0", fields["retry_count"].Raw)
	assert.Equal(t, "1772694240.000000", fields["failed_at"].Raw)
	assert.Equal(t, "bad \ufffd byte", fields["error_message"].Str)
	assert.JSONEq(t, `{"n":1.0}`, fields["custom"].Raw)
	assert.Len(t, fields["jid"].Str, 24)
	assert.NotContains(t, fields, "retried_at")

	second := failWith(decider, parse(t, sidekiq, first.Payload), boom, noon, noon.Add(time.Minute))
	assert.Equal(t, format.Write{"ZADD", "dead", "1772694300.000000", second.Payload}, second.Store[0])
	assert.Equal(t, `[1,1772694240.000000,1772694300.000000]`, gjson.Get(second.Payload, "[retry_count,failed_at,retried_at]").Raw)

	entry, err := sidekiq.Open(sidekiq.Keys().Dead, second.Payload, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"a.rb:1:in <main>"}, entry.Failure.Backtrace)
	assert.Equal(t, 1, parse(t, sidekiq, sidekiq.Requeue(&entry.Job, noon)).Failures, "a retry by hand is free")
}

func TestResqueCountsAttemptsAndLeavesOneRecord(t *testing.T) {
	decider, payload := deciderOf(resque, 2), `{"class":"A","args":[{"id":1480696115606304699,"a":[],"o":{}}]}`
	var last failed
	for run := range 3 {
		job := parse(t, resque, payload)
		assert.Equal(t, run, job.Failures)
		last = failWith(decider, job, boom, noon, noon)
		payload = last.Payload
	}
	require.Len(t, last.Store, 1)
	record := last.Store[0][2]
	assert.Equal(t, format.Write{"RPUSH", "resque:failed", record}, last.Store[0])
	assert.Equal(t, `[2,[{"id":1480696115606304699,"a":[],"o":{}}],"Boom","mail","2026-03-05T07:04:00+00:00"]`,
		gjson.Get(record, "[payload.attempts,payload.args,exception,queue,failed_at]").Raw)

	entry, err := resque.Open(resque.Keys().Dead, record, "")
	require.NoError(t, err)
	assert.False(t, entry.Sweepable)
}

func TestEqualPayloadsStayApartInASortedSet(t *testing.T) {
	fail := func() string {
		return failWith(deciderOf(resque, 1), parse(t, resque, `{"class":"A","id":"same"}`), boom, noon, noon).Payload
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
		return outcome.OfUnreadable(&format.Job{Payload: payload, List: "q"}, errors.New("why"), format.Process{}, noon).Change(resque).Store[0][2]
	}
	assert.Equal(t, "not \"json\"\n", gjson.Get(record("not \"json\"\n"), "payload.args.0").Str)
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("\xff\x00")), gjson.Get(record("\xff\x00"), "payload.args.0.base64").Str)
}

func TestHistoryIsBoundedAndKeepsTheFirstAttempt(t *testing.T) {
	decider, payload, now := deciderOf(sidekiq, 1000), `{"class":"A","args":[]}`, noon
	for range 100 {
		last := failWith(decider, parse(t, sidekiq, payload), retry.Failure{Class: "Boom", Message: strings.Repeat("é", 20_000)}, now, now)
		now = now.Add(last.Delay())
		payload = sidekiq.Stamp(last.Payload, now.Add(time.Millisecond))
	}
	history := parse(t, sidekiq, payload).Trail().History
	require.Len(t, history, format.MaxHistory)
	last := history[len(history)-1]
	assert.Equal(t, []int{1, 100}, []int{history[0].Number, last.Number})
	assert.Equal(t, history[len(history)-2].NextDue(), last.Due, "due is when it was planned, not when it was promoted")
	assert.Less(t, len(payload), 50_000)
}

func followUpOf(t *testing.T, f failed) *format.Job {
	require.Len(t, f.Effects, 1)
	require.Equal(t, outcome.Effect{"enqueue", "LPUSH", "queue:alerts"}, f.Effects[0][:3])
	return parse(t, sidekiq, f.Effects[0][3])
}

func withFollowUp(class string) outcome.Decider {
	decider := deciderOf(sidekiq, 0)
	decider.Policy.OnExhausted = &config.Enqueue{Class: class, List: "alerts"}
	return decider
}

func TestAFollowUpGetsTheDeadJobAndStartsNoOtherUnderAnyPolicy(t *testing.T) {
	dead := failWith(withFollowUp("Alert"), parse(t, sidekiq, `{"class":"A","args":[1]}`), boom, noon, noon)
	alert := followUpOf(t, dead)
	assert.Equal(t, "["+dead.Payload+"]", alert.Args)
	retried := parse(t, sidekiq, failWith(deciderOf(sidekiq, 1), alert, boom, noon, noon).Payload)
	for _, job := range []*format.Job{alert, retried, parse(t, sidekiq, sidekiq.Requeue(retried, noon))} {
		assert.Empty(t, failWith(withFollowUp("Other"), job, boom, noon, noon).Effects)
	}
	assert.Empty(t, failWith(withFollowUp("Alert"), parse(t, sidekiq, `{"class":"Alert"}`), boom, noon, noon).Effects)
}

func TestAPayloadAtALimitCanFailAndHaveAFollowUp(t *testing.T) {
	const frame = len(`{"class":"A","args":[""]}`)
	for name, args := range map[string]string{
		"size":    `["` + strings.Repeat("x", format.MaxPayloadBytes-frame) + `"]`,
		"nesting": strings.Repeat("[", format.MaxNesting-1) + strings.Repeat("]", format.MaxNesting-1),
	} {
		t.Run(name, func(t *testing.T) {
			promoted := parse(t, sidekiq, sidekiq.Stamp(`{"class":"A","args":`+args+`}`, noon))
			dead := failWith(withFollowUp("Alert"), promoted, retry.Failure{Message: strings.Repeat("\x00", 20_000)}, noon, noon)
			assert.Len(t, parse(t, sidekiq, dead.Payload).Args, len(args))
			assert.Equal(t, `["A",["(too large to show)"]]`, gjson.Get(followUpOf(t, dead).Args, "[0.class,0.args]").Raw)
		})
	}
}

// after returns the job as an outcome leaves it in its list.
func after(t *testing.T, o outcome.Outcome) *format.Job {
	return parse(t, sidekiq, o.Change(sidekiq).Store[0][2])
}

func TestEveryOutcomeKeepsTheFieldsOfALaterRelease(t *testing.T) {
	job := parse(t, sidekiq, `{"class":"A","args":[],"drover":{"later":{"id":1.0},"history":[{"attempt":1,"cost":"2"}]}}`)
	report := deciderOf(sidekiq, 5).Decide(job, boom, noon, noon)
	for _, kind := range []outcome.Kind{outcome.Failed, outcome.Interrupted, outcome.Yielded, outcome.Crashed, outcome.Requeued} {
		write := outcome.Outcome{Kind: kind, Job: job, Report: report, Expires: true, At: noon}.Change(sidekiq).Store[0]
		assert.Equal(t, `[{"id":1.0},"2"]`, gjson.Get(write[len(write)-1], "[drover.later,drover.history.0.cost]").Raw, kind)
	}
}

func TestMarksLastUntilARunEndsByItself(t *testing.T) {
	job := parse(t, sidekiq, `{"class":"A","args":[]}`)
	assert.Equal(t, job.Payload, after(t, outcome.Outcome{Kind: outcome.Interrupted, Job: job}).Payload)
	for _, role := range []format.CrashRole{format.AmongOthers, format.AsSuspect, format.InHooks} {
		job = after(t, outcome.Outcome{Kind: outcome.Crashed, Job: job, Role: role})
	}
	job = after(t, outcome.Outcome{Kind: outcome.Interrupted, Job: job, Expires: true})
	assert.Equal(t, format.Marks{Crashes: 2, SuspectCrashes: 1, HookCrashes: 1, Started: true}, job.Marks())

	assert.Zero(t, parse(t, sidekiq, failWith(deciderOf(sidekiq, 1), job, boom, noon, noon).Payload).Marks())
	assert.Zero(t, after(t, outcome.Outcome{Kind: outcome.Requeued, Job: job, At: noon}).Marks())
	assert.Equal(t, format.Marks{Started: true}, after(t, outcome.Outcome{Kind: outcome.Yielded, Job: job, Expires: true}).Marks())
}

func TestPrefixesGoOnKeysOnly(t *testing.T) {
	for _, prefix := range []string{"shop", "shop:"} {
		keys := format.For(config.Keyspace{Prefix: prefix}).Keys()
		assert.Equal(t, []format.Write{{"LPUSH", "shop:queue:mail", "job"}, {"SADD", "shop:queues", "mail"}}, keys.Push("mail", "job"))
	}
}

// Whatever can be parsed survives every edit with its arguments intact; whatever cannot can be set aside.
func FuzzPayloads(f *testing.F) {
	for _, seed := range []string{
		`{"class":"A","args":[130775545883395173,1.0,{},"\/\u00e9"],"jid":"x","retry":3,"backtrace":true}`,
		` { "class" : "A", "args" : [ ] , "drover" : 7, "attempts":"2", "retry_count":1e99 } `,
		`{"class":"A","args":[1],"args":[2],"drover":{"history":[{"failed":"9999-12-31T23:59:59Z","action":"Retry","backoff_ns":1e18}]}}`,
		`{"payload":{"class":"A"},"queue":"q","backtrace":"eJw="}`, `{"class":"A","enqueued_at":1e308}`, "\xff", `[{"class":"A"}]`,
	} {
		f.Add(seed, "boom\xff")
	}
	f.Fuzz(func(t *testing.T, payload, message string) {
		for _, fmt := range []format.Format{sidekiq, resque} {
			decider := outcome.Decider{Format: fmt, Policy: &config.Policy{}, Retries: fmt.Defaults().Retries}
			_, _ = fmt.Open(fmt.Keys().Dead, payload, "args.0")
			_ = format.ReadWork(fmt, payload, "")
			job := &format.Job{Payload: payload, List: "q"}
			if err := fmt.Parse(job, ""); err != nil {
				require.NotEmpty(t, outcome.OfUnreadable(job, err, format.Process{}, noon).Change(fmt).Store)
				continue
			}
			failed, _ := fmt.Fail(job, *decider.Decide(job, retry.Failure{Class: message, Message: message, Backtrace: []string{message}}, noon, noon))
			for _, edited := range []string{failed, job.Crashed(format.AsSuspect), job.Yielded(true), fmt.Stamp(payload, noon), fmt.Requeue(job, noon)} {
				require.True(t, json.Valid([]byte(edited)), edited)
				require.Equal(t, utf8.ValidString(payload) || utf8.ValidString(edited), utf8.ValidString(edited))
				require.Equal(t, job.Args, parse(t, fmt, edited).Args)
			}
		}
	})
}
