package format_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/text"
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

func TestTimestampsAreReadInEveryUnit(t *testing.T) {
	for _, stamp := range []string{`1700000000.5`, `1700000000500`, `"1700000000.5"`} {
		job := parse(t, sidekiq, `{"class":"A","enqueued_at":`+stamp+`}`)
		assert.Equal(t, int64(1700000000500), job.EnqueuedAt.UnixMilli(), stamp)
	}
	assert.Zero(t, parse(t, sidekiq, `{"class":"A","enqueued_at":"2023-11-14 22:13:20 UTC"}`).EnqueuedAt)
	assert.Equal(t, "1772694240.000000", format.Score(noon), "Sidekiq 8 reads a whole number as milliseconds")
}

func TestTheClassIsTheOneBehindAWrapper(t *testing.T) {
	assert.Equal(t, "Real", parse(t, sidekiq, `{"class":"Sidekiq::ActiveJob::Wrapper","wrapped":"Real","args":[{}]}`).Class)
	assert.Equal(t, "Real", parse(t, resque, `{"class":"ActiveJob::QueueAdapters::ResqueAdapter::JobWrapper","args":[{"job_class":"Real"}]}`).Class)
	assert.Equal(t, "Plain", parse(t, resque, `{"class":"Plain","args":[{"job_class":"Data"}]}`).Class)

	job := &format.Job{Payload: `{"class":"Runner","args":[{"task":"App\\Real"}]}`}
	require.NoError(t, resque.Parse(job, "args.0.task"))
	assert.Equal(t, `App\Real`, job.Class)
}

func TestFailuresAreCountedAsEachFormatDoes(t *testing.T) {
	for payload, want := range map[string]int{`{"class":"A"}`: 0, `{"class":"A","retry_count":-1}`: 0, `{"class":"A","retry_count":0}`: 1, `{"class":"A","retry_count":null}`: 0} {
		assert.Equal(t, want, parse(t, sidekiq, payload).Failures, payload)
	}
	assert.Equal(t, 2, parse(t, resque, `{"class":"A","attempts":2}`).Failures)
}

func TestUnusablePayloadsSayWhy(t *testing.T) {
	nested := func(depth int) string {
		return `{"class":"A","args":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `}`
	}
	for payload, want := range map[string]string{
		``: "not valid JSON", `{"class":"A"`: "not valid JSON", `{"class":"A"} x`: "not valid JSON",
		`[]`: `"class"`, `"class"`: `"class"`, `{"class":7}`: `"class"`, `{"class":"A","args":{}}`: "not an array",
		nested(format.MaxNesting): "nested",
		`{"class":"A","args":["` + strings.Repeat("x", format.MaxPayloadBytes) + `"]}`: "limit",
	} {
		assert.ErrorContains(t, sidekiq.Parse(&format.Job{Payload: payload}, ""), want, text.Cut(payload, 40))
	}
	parse(t, sidekiq, nested(format.MaxNesting-1))
	parse(t, sidekiq, `{"class":"A","args":["\"`+strings.Repeat("[", 2*format.MaxNesting)+`"]}`)
}

func BenchmarkParse(b *testing.B) {
	payload := sidekiq.New(format.Spec{List: "default", Class: "Noop", Args: `["text",12,{"key":"value"}]`}, noon).Payload
	for b.Loop() {
		_ = sidekiq.Parse(&format.Job{Payload: payload}, "")
	}
}

func TestAHeartbeatStaysSmallWhereverAJobIsLarge(t *testing.T) {
	large := `"` + strings.Repeat("x", 4<<20) + `"`
	for _, f := range []format.Format{sidekiq, resque} {
		job := parse(t, f, `{"trace":`+large+`,"class":"Export","args":[`+large+`]}`)
		var written string
		for _, write := range f.Register(format.Process{ID: "pod:1:a", Concurrency: 1}, []format.Busy{{Job: *job}}, noon) {
			written += strings.Join(write, " ")
		}
		assert.Less(t, len(written), 10_000)
		assert.Contains(t, written, "Export")
	}
}
