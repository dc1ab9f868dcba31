package dashboard_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const million = 1_000_000

// fillRetries stores a million failed jobs, one in four of them another Queue's, and returns the id of the last.
func (r *rig) fillRetries(queue *store.Queue) (last string) {
	f, now := queue.Format, time.Now()
	var members []redis.Z
	for n := range million {
		spec := format.Spec{List: "mail", Class: fmt.Sprint("Mailer", n%7), Args: fmt.Sprintf(`[%d,{"locale":"en"}]`, n)}
		if n%4 == 0 {
			spec.List = "other"
		}
		job := f.New(spec, now)
		payload, _ := f.Fail(&job, format.Report{
			Failure:  retry.Failure{Class: fmt.Sprint("Error", n%3), Message: "451 the mail server is busy"},
			Decision: retry.Decision{Action: config.Retry, Backoff: time.Hour, Reason: "the policy's backoff"}, Started: now, Failed: now,
		})
		last, members = job.ID, append(members, redis.Z{Score: float64(now.Unix() + int64(n)), Member: payload})
		if len(members) == 1000 {
			require.NoError(r, r.redis.Client.ZAdd(r.Context(), f.Keys().Retrying.Key, members...).Err())
			members = members[:0]
		}
	}
	return last
}

// BenchmarkMillionRetries times each first screen with nothing cached, and whole passes over the set.
// Beside the mean it reports the slowest run, Redis's mean time for a script, and its slowest command.
func BenchmarkMillionRetries(b *testing.B) {
	r := newRig(b)
	mail := r.addQueue("mail", config.Sidekiq)
	r.addQueue("other", config.Sidekiq)
	last := r.fillRetries(mail)

	measure := func(name string, run func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			r.resetRedisTimes()
			var slowest time.Duration
			for b.Loop() {
				start := time.Now()
				run(b)
				slowest = max(slowest, time.Since(start))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
			r.reportRedisTimes(b)
		})
	}
	fetch := func(method, path, accept, want string) func(*testing.B) {
		return func(b *testing.B) {
			request, response := httptest.NewRequestWithContext(b.Context(), method, "http://localhost"+path, nil), httptest.NewRecorder()
			request.Header.Set("Accept", accept)
			dashboard.New(r, slog.New(slog.DiscardHandler)).ServeHTTP(response, request)
			require.Equal(b, http.StatusOK, response.Code)
			require.Contains(b, response.Body.String(), want)
		}
	}

	measure("first/status", func(b *testing.B) {
		counts, err := inspect.New(mail).Counts(b.Context())
		require.NoError(b, err)
		require.InEpsilon(b, million*3/4, counts.Retrying.Jobs, 0.1)
	})
	const queue, frames = "/queues/shop/mail", "application/x-ndjson"
	for _, page := range [][3]string{
		{"queues", "/", "mail"},
		{"overview", queue, "Throughput"},
		{"failures", queue + "/failures?state=retrying", "Mailer"},
		{"jobs", queue + "/jobs?state=retrying", "Next page"},
		{"search", queue + "/jobs?q=" + last, "stored jobs"},
		{"job", queue + "/job?id=" + last, "Looking for the job"},
		{"confirm", queue + "/jobs/retry?state=retrying", "so far"},
	} {
		measure("first/"+page[0], fetch(http.MethodGet, page[1], "text/html", page[2]))
	}
	measure("whole/search", fetch(http.MethodGet, queue+"/jobs?q="+last, frames, "id="+last))
	measure("whole/find", fetch(http.MethodGet, queue+"/job?id="+last, frames, "Attempt 1 failed"))
	measure("whole/failures", fetch(http.MethodGet, queue+"/failures?state=retrying", frames, "35,71"))
	// This one uses the jobs up, so it can run only once.
	measure("whole/retry", func(b *testing.B) {
		r.serve()
		_, _, page := r.request(http.MethodPost, r.ask(queue+"/jobs/retry?state=retrying"))
		require.Contains(b, page, "Retried 750,000")
	})
}

func (r *rig) resetRedisTimes() {
	for _, command := range [][]any{
		{"CONFIG", "SET", "slowlog-log-slower-than", 1000}, {"CONFIG", "SET", "slowlog-max-len", 100_000}, {"SLOWLOG", "RESET"}, {"CONFIG", "RESETSTAT"},
	} {
		require.NoError(r, r.redis.Client.Do(r.Context(), command...).Err())
	}
}

// reportRedisTimes shows a slowest command under 1 ms as 0.
func (r *rig) reportRedisTimes(b *testing.B) {
	slow, err := r.redis.Client.SlowLogGet(r.Context(), 100_000).Result()
	require.NoError(b, err)
	var slowest time.Duration
	for _, entry := range slow {
		slowest = max(slowest, entry.Duration)
	}
	b.ReportMetric(slowest.Seconds()*1000, "redis-slowest-ms")

	var perCall float64
	_, stats, _ := strings.Cut(r.redis.Client.InfoMap(r.Context(), "commandstats").Item("Commandstats", "cmdstat_evalsha"), "usec_per_call=")
	if _, err := fmt.Sscanf(stats, "%f", &perCall); err == nil {
		b.ReportMetric(perCall/1000, "redis-script-ms")
	}
}
