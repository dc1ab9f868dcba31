package laravel_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/testing/testlaravel"
)

// observed is all that an app can see of a run of testdata/jobs.php.
type observed struct {
	Notes, Events map[string][]string
	FailedJobs    []string
	Batches       string
	// Redis has each of Laravel's keys, with its members.
	Redis map[string][]string
}

// lastNotes are those of the jobs that take longest.
var lastNotes = []string{"then", "finally", "chain-catch", "link-2", "backoff run 3", "late failed", "until failed", "timeout failed", "forgotten failed"}

func TestJobsRunAsUnderQueueWork(t *testing.T) {
	t.Parallel()
	jobs, err := os.ReadFile("testdata/jobs.php")
	require.NoError(t, err)
	testlaravel.ForEach(t, func(t *testing.T, php testlaravel.PHP) {
		stock, drover := newRig(t, php, "NOTE_EVENTS=1", "RETRY_AFTER=2"), newRig(t, php, "NOTE_EVENTS=1", "RETRY_AFTER=2")
		t.Log(stock.Artisan(t, "--version"))
		for _, r := range []*rig{stock, drover} {
			r.dispatch(strings.TrimPrefix(string(jobs), "<?php"))
		}
		// A supervisor starts the stock worker again after each timeout.
		supervisor := stock.Cmd(t.Context())
		supervisor.Path, supervisor.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `while :; do "$@" artisan queue:work --sleep=1; done`, "sh"}, php)
		stock.start(supervisor)
		worker := drover.work()

		want := stock.observe()
		assert.Equal(t, want, drover.observe())
		drover.drain(worker)

		// The two could agree by doing nothing.
		assert.Equal(t, []string{"run 1", "run 2", "run 3", "failed Exception: boom"}, want.Notes["thrice"])
		assert.Len(t, want.Notes["unique"], 1)
		assert.Len(t, want.FailedJobs, 15)
		assert.Contains(t, want.Redis, listKey+":delayed")
		assert.Len(t, drover.dead(), len(want.FailedJobs))
	})
}

// varying is what differs from one run to the next: ids, directories, times and ciphertext.
var varying = regexp.MustCompile(`[0-9a-f-]{36}|"id":"\w{32}"|\\?/tmp\S*|\b1\d{9}(\.\d+)?\b|eyJ[\w+/=\\]+|\b[0-9a-f]{32}\b|LockOwner";s:\d+:"\w*"`)

func (r *rig) observe() observed {
	ctx, client := context.Background(), r.redis.Client
	for _, last := range lastNotes {
		r.await(last, func() bool {
			return slices.ContainsFunc(r.Notes(), func(note string) bool { return strings.HasPrefix(note, last) })
		})
	}
	// The one worker comes to this after it has done with the others.
	r.dispatch(`dispatch(new Script('end'));`)
	r.await("the end", func() bool {
		return slices.Contains(r.Events(), "end JobProcessed 1") && client.Exists(ctx, listKey+":reserved").Val() == 0
	})

	seen := observed{Notes: byName(r.Notes()), Events: byName(r.Events()), Redis: map[string][]string{}}
	delete(seen.Events, "end")
	for _, row := range r.rows() {
		exception, _, _ := strings.Cut(row.Exception, " in ")
		seen.FailedJobs = append(seen.FailedJobs, fmt.Sprint(row.Connection, " ", row.Queue, " ", exception, " ", summarize(row.Payload)))
	}
	slices.Sort(seen.FailedJobs)
	seen.Batches = r.Eval(r, `echo DB::table('job_batches')->orderBy('name')->selectRaw('name, total_jobs, pending_jobs, failed_jobs, cancelled_at > 0, finished_at > 0')->get();`)
	for _, key := range client.Keys(ctx, testlaravel.Prefix+"*").Val() {
		if strings.HasPrefix(key, r.queue.Keys.Own) {
			continue
		}
		var members []string
		for _, member := range append(client.LRange(ctx, key, 0, -1).Val(), client.ZRange(ctx, key, 0, -1).Val()...) {
			members = append(members, summarize(member))
		}
		seen.Redis[key] = slices.Sorted(slices.Values(members))
	}
	// Locks and counts of exceptions are in the cache's database.
	seen.Redis["cache"] = strings.Fields(varying.ReplaceAllString(r.Eval(r, `$keys = Cache::getRedis()->connection('cache')->keys('*'); sort($keys); echo implode(' ', $keys);`), "*"))
	return seen
}

// summarize returns Laravel's fields of a payload in a fixed order, which a stock worker's cjson does not keep.
func summarize(payload string) string {
	var fields []string
	for _, name := range []string{"displayName", "job", "attempts", "maxTries", "maxExceptions", "backoff", "timeout", "retryUntil", "data.commandName", "data.command"} {
		fields = append(fields, name+"="+varying.ReplaceAllString(gjson.Get(payload, name).String(), "*"))
	}
	return strings.Join(fields, " ")
}
