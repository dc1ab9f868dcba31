package batches_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

var ctx = context.Background()

// rig ends jobs as a worker or a person would, one at a time.
type rig struct {
	t     *testing.T
	space *store.Keyspace
}

func dial(t *testing.T, args ...string) *store.Conn {
	conn, err := store.Dial(testredis.Start(t, args...).Config(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func newRig(t *testing.T) *rig { return &rig{t, dial(t).Keyspace(config.Keyspace{})} }

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// everyEvent has a callback for each event, whose class is the name and the event.
func everyEvent(name string) (callbacks []batches.Callback) {
	for _, event := range []batches.Event{batches.Death, batches.Complete, batches.Settled, batches.Success} {
		spec := format.Spec{List: "callbacks", Class: name + " " + string(event), Args: `["mine"]`}
		callbacks = append(callbacks, batches.Callback{Event: event, Spec: spec})
	}
	return callbacks
}

func (r *rig) open(name string) batches.Batch {
	r.t.Helper()
	batch, err := batches.New(ctx, r.space, name, everyEvent(name))
	r.check(err)
	return batch
}

func (r *rig) child(parent batches.Batch, name string) batches.Batch {
	r.t.Helper()
	batch, err := parent.NewChild(ctx, name, everyEvent(name))
	r.check(err)
	return batch
}

var plainJob = format.Spec{List: "default", Class: "Work", Args: "[]"}

// add adds jobs and takes them out of their list again.
func (r *rig) add(batch batches.Batch, jobs int) []*format.Job {
	r.t.Helper()
	_, err := batch.Add(ctx, slices.Repeat([]format.Spec{plainJob}, jobs)...)
	r.check(err)
	return r.take("default")
}

func (r *rig) filled(batch batches.Batch, jobs int) []*format.Job {
	r.t.Helper()
	members := r.add(batch, jobs)
	r.check(batch.Close(ctx))
	return members
}

func (r *rig) take(list string) (jobs []*format.Job) {
	r.t.Helper()
	key := r.space.Keys.List(list).Key
	payloads, err := r.space.Client.LRange(ctx, key, 0, -1).Result()
	r.check(errors.Join(err, r.space.Client.Del(ctx, key).Err()))
	if r.space.Keys.HeadIsRight {
		slices.Reverse(payloads)
	}
	for _, payload := range payloads {
		job := &format.Job{Payload: payload, List: list}
		r.check(r.space.Format.Parse(job, ""))
		jobs = append(jobs, job)
	}
	return jobs
}

func (r *rig) end(end outcome.Outcome) {
	r.t.Helper()
	flight := r.space.InFlight("w")
	r.check(r.space.Client.HSet(ctx, flight.Key, "tag", end.Job.Payload).Err())
	results, warning, err := r.space.Move(ctx, flight, []store.Move{{Members: []string{"tag"}, Change: end.Change(r.space.Format)}})
	r.check(errors.Join(warning, err))
	if results[0] != store.Done {
		r.t.Fatalf("the job did not move: %v", results)
	}
}

func (r *rig) succeed(jobs ...*format.Job) {
	r.t.Helper()
	for _, job := range jobs {
		r.end(outcome.Outcome{Kind: outcome.Succeeded, Job: job})
	}
}

func failure(job *format.Job, action config.Action) outcome.Outcome {
	return outcome.Outcome{Kind: outcome.Failed, Job: job, Report: &format.Report{Decision: retry.Decision{Action: action}, Failed: time.Now()}}
}

// calledBack checks which callbacks have been enqueued since it was last asked, and returns them.
func (r *rig) calledBack(want ...string) []*format.Job {
	r.t.Helper()
	jobs, got := r.take("callbacks"), []string{}
	for _, job := range jobs {
		got = append(got, job.Class)
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the callbacks are %q, want %q", got, want)
	}
	return jobs
}

func (r *rig) status(batch batches.Batch) *batches.Status {
	r.t.Helper()
	status, err := batch.Status(ctx)
	r.check(err)
	return status
}

// of returns a job's batch, as the job sees it.
func (r *rig) of(job *format.Job) batches.Batch {
	_, _, key := job.Membership.Split()
	return batches.Batch{Space: r.space, Key: key, Owner: job.Membership}
}

func TestNothingFiresWhileABatchIsFilled(t *testing.T) {
	r := newRig(t)
	batch := r.open("a")
	r.succeed(r.add(batch, 1)...)
	r.end(failure(r.add(batch, 1)[0], config.Dead))
	r.calledBack()
	if status := r.status(batch); status.State != batches.Open || status.Jobs != (batches.Tally{Total: 2, Succeeded: 1, Dead: 1}) {
		t.Errorf("status %+v", status)
	}
	r.check(batch.Close(ctx))
	r.calledBack("a death", "a complete", "a settled")
}

func TestAnEmptyBatchFinishes(t *testing.T) {
	r := newRig(t)
	batch := r.open("a")
	r.check(batch.Close(ctx))
	r.check(batch.Close(ctx))
	r.calledBack("a complete", "a settled", "a success")
	if _, err := batch.Add(ctx, plainJob); !errors.Is(err, batches.ErrFinished) || len(r.take("default")) > 0 {
		t.Errorf("adding to a finished batch: %v", err)
	}
}

func TestACallbackIsAFreshJobWithTheStatus(t *testing.T) {
	for _, name := range []config.Format{config.Sidekiq, config.Resque} {
		r := &rig{t, dial(t).Keyspace(config.Keyspace{Format: name, Prefix: "a b"})}
		const description = "100% \x01 \"é\" </b>"
		batch, err := batches.New(ctx, r.space, description, everyEvent("a"))
		r.check(err)
		members := r.filled(batch, 2)
		before := time.Now().Add(-time.Millisecond)
		r.succeed(members...)

		job := r.calledBack("a complete", "a settled", "a success")[2]
		var status batches.Status
		r.check(json.Unmarshal([]byte(gjson.Get(job.Args, "0").Raw), &status))
		if status != *r.status(batch) || status.Description != description || status.Jobs.Succeeded != 2 || status.State != batches.Succeeded {
			t.Errorf("%s: the callback has the status %+v", name, status)
		}
		if gjson.Get(job.Args, "0.event").Str != "success" || gjson.Get(job.Args, "1").Str != "mine" || job.EnqueuedAt.Before(before) || job.Membership != "" {
			t.Errorf("%s: the callback is %s", name, job.Payload)
		}
	}
}

func TestSettledFollowsTheRetriesThatCompleteDoesNotWaitFor(t *testing.T) {
	r := newRig(t)
	batch := r.open("a")
	jobs := r.filled(batch, 3)
	r.succeed(jobs[0])
	r.end(failure(jobs[1], config.Retry))
	r.calledBack()
	r.end(failure(jobs[2], config.Retry))
	r.calledBack("a complete")
	r.end(failure(jobs[1], config.Dead))
	r.calledBack("a death")
	r.end(failure(jobs[2], config.Dead))
	r.calledBack("a settled")
	if status := r.status(batch); status.State != batches.Failed || status.ExpiresAt.Time().Before(time.Now().Add(179*24*time.Hour)) {
		t.Errorf("status %+v", status)
	}

	r.end(outcome.Outcome{Kind: outcome.Requeued, Job: jobs[1]})
	if status := r.status(batch); status.State != batches.Running || status.ExpiresAt != 0 {
		t.Errorf("after a retry by hand, the status is %+v", status)
	}
	// Sidekiq's web UI tells Drover nothing of the other's retry.
	r.succeed(jobs[1], jobs[2])
	r.calledBack("a success")
}

func TestAJobThatRunsTwiceCountsOnce(t *testing.T) {
	r := newRig(t)
	jobs := r.filled(r.open("a"), 2)
	r.succeed(jobs[0], jobs[0])
	r.end(failure(jobs[0], config.Dead))
	r.calledBack()
	r.succeed(jobs[1], jobs[1])
	r.calledBack("a complete", "a settled", "a success")
}

func TestEveryEndCounts(t *testing.T) {
	r := newRig(t)
	report := &format.Report{Failed: time.Now()}
	unrun, failing, dead := batches.Tally{Total: 1, Unrun: 1}, batches.Tally{Total: 1, Failing: 1}, batches.Tally{Total: 1, Dead: 1}
	for name, c := range map[string]struct {
		outcome.Outcome
		want batches.Tally
	}{
		"discarded":          {failure(nil, config.Discard), dead},
		"deleted":            {outcome.Outcome{Kind: outcome.Deleted}, dead},
		"unreadable":         {outcome.Outcome{Kind: outcome.Unreadable, Report: report}, dead},
		"discard_on":         {outcome.Outcome{Kind: outcome.Rescued, Report: report}, dead},
		"retry_on":           {outcome.Outcome{Kind: outcome.Rescued, Report: report, EnqueuedAgain: true}, failing},
		"continued by a gem": {outcome.Outcome{Kind: outcome.Succeeded, EnqueuedAgain: true}, unrun},
		"crashed":            {outcome.Outcome{Kind: outcome.Crashed}, unrun},
		"interrupted":        {outcome.Outcome{Kind: outcome.Interrupted}, unrun},
	} {
		r.take("default")
		batch := r.open(name)
		c.Job = r.filled(batch, 1)[0]
		r.end(c.Outcome)
		if got := r.status(batch).Jobs; got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAParentWaitsForTheStepThatAChildsCallbackAdds(t *testing.T) {
	r := newRig(t)
	parent := r.open("p")
	first := r.filled(r.child(parent, "one"), 1)
	r.check(parent.Close(ctx))
	r.succeed(first...)
	callbacks := r.calledBack("one complete", "one settled", "one success")
	r.succeed(callbacks[:2]...)

	second := r.filled(r.child(r.of(callbacks[2]), "two"), 1)
	r.succeed(callbacks[2])
	r.calledBack()
	r.succeed(second...)
	r.succeed(r.calledBack("two complete", "two settled", "two success")...)
	r.calledBack("p complete", "p settled", "p success")
	if status := r.status(parent); status.Children.Succeeded != 2 || status.Callbacks.Succeeded != 6 || status.Jobs.Total != 0 {
		t.Errorf("status %+v", status)
	}
}

func TestADeathReachesEveryAncestorAndEachSettles(t *testing.T) {
	r := newRig(t)
	top := r.open("top")
	middle, err := top.NewChild(ctx, "", nil)
	r.check(err)
	low, err := middle.NewChild(ctx, "", nil)
	r.check(err)
	jobs := r.filled(low, 2)
	r.check(errors.Join(middle.Close(ctx), top.Close(ctx)))

	r.end(failure(jobs[0], config.Dead))
	r.calledBack("top death")
	r.succeed(jobs[1])
	r.calledBack("top complete", "top settled")
	r.succeed(jobs[0])
	r.calledBack("top success")
}

func TestAChildThatAKilledJobLeftOpenIsGivenUp(t *testing.T) {
	r := newRig(t)
	member := r.filled(r.open("p"), 1)[0]
	orphan := r.child(r.of(member), "orphan")
	started := r.add(orphan, 1)
	r.end(outcome.Outcome{Kind: outcome.Crashed, Job: member})
	r.take("default")

	r.succeed(r.filled(r.child(r.of(member), "whole"), 1)...)
	r.succeed(r.calledBack("whole complete", "whole settled", "whole success")...)
	r.succeed(member)
	if err := orphan.Close(ctx); !errors.Is(err, batches.ErrFinished) || !r.status(orphan).Abandoned {
		t.Errorf("closing it late: %v", err)
	}
	if _, err := r.of(member).NewChild(ctx, "", nil); !errors.Is(err, batches.ErrFinished) {
		t.Errorf("a run that no longer counts made a child: %v", err)
	}
	r.calledBack()
	r.succeed(started...)
	r.calledBack("p complete", "p settled", "p success")
	if status := r.status(orphan); status.State != batches.Failed || status.SuccessAt != 0 {
		t.Errorf("it was never filled, yet is %+v", status)
	}
}

func TestACancelledBatchSettlesAndSucceedsOnlyIfRetried(t *testing.T) {
	r := newRig(t)
	batch := r.open("a")
	jobs := r.filled(batch, 2)
	r.check(batch.Cancel(ctx, "ann"))
	r.calledBack("a death")
	if _, err := r.of(jobs[0]).Add(ctx, plainJob); !errors.Is(err, batches.ErrFinished) {
		t.Errorf("adding to it: %v", err)
	}
	r.end(failure(jobs[0], config.Retry))
	r.succeed(jobs[1])
	r.calledBack("a complete") // The retry could still run.
	r.succeed(jobs[0])
	r.calledBack("a settled")
	r.check(batch.Uncancel(ctx))
	r.calledBack("a success")
}

func TestMembersMayBeInAnotherFormat(t *testing.T) {
	sidekiq := newRig(t)
	resque := &rig{t, sidekiq.space.Conn.Keyspace(config.Keyspace{Format: config.Resque})}
	batch := sidekiq.open("a")
	batch.Space = resque.space
	resque.succeed(resque.filled(batch, 2)...)
	sidekiq.calledBack("a complete", "a settled", "a success")
	lists, err := batch.Lists(ctx)
	if slices.Sort(lists); err != nil || !slices.Equal(lists, []string{"queue:callbacks", "resque:queue:default"}) {
		t.Errorf("the lists are %q, %v", lists, err)
	}
}

func TestAFinishedBatchShrinksAndExpiresAndALiveOneDoesNot(t *testing.T) {
	server, setOffset := testredis.StartSkewed(t, 0)
	conn, err := store.Dial(server.Config(), store.Options{})
	r := &rig{t, conn.Keyspace(config.Keyspace{})}
	r.check(err)
	defer conn.Close()
	passDays := func(days int) {
		offset := time.Duration(days) * 24 * time.Hour
		setOffset(offset)
		require.Eventually(t, func() bool { return time.Until(r.space.Client.Time(ctx).Val()) > offset-time.Hour }, time.Minute, 50*time.Millisecond)
	}
	keys := func() []string { return r.space.Client.Keys(ctx, "*batch*").Val() }

	done, failed, live, unclosed := r.open("done"), r.open("failed"), r.open("live"), r.open("unclosed")
	r.succeed(r.filled(done, 300)...)
	r.end(failure(r.filled(failed, 1)[0], config.Dead))
	member := r.filled(live, 1)
	bytes := int64(0)
	for _, key := range keys() {
		if ttl := r.space.Client.PTTL(ctx, key).Val(); ttl != -1 {
			t.Errorf("%s has an expiry, so it could be evicted", key)
		}
		if strings.HasPrefix(key, done.Key) {
			bytes += r.space.Client.MemoryUsage(ctx, key).Val()
		}
	}
	if bytes > 1000 {
		t.Errorf("a batch that has succeeded takes %d bytes", bytes)
	}

	for _, step := range []struct {
		days int
		gone batches.Batch
	}{{2, done}, {31, unclosed}, {181, failed}} {
		passDays(step.days)
		if n, err := batches.DeleteExpired(ctx, r.space); n != 1 || err != nil {
			t.Fatalf("after %d days, %d expired: %v", step.days, n, err)
		}
		if _, err := step.gone.Status(ctx); !errors.Is(err, batches.ErrMissing) {
			t.Errorf("after %d days: %v", step.days, err)
		}
	}
	r.take("callbacks")
	r.succeed(member...)
	r.calledBack("live complete", "live settled", "live success")
	passDays(200)
	if _, err := batches.DeleteExpired(ctx, r.space); err != nil || len(keys()) > 0 {
		t.Errorf("these are left: %q, %v", keys(), err)
	}
}

func TestAForgedMembershipHarmsNothing(t *testing.T) {
	r := newRig(t)
	wrongType := r.space.Keys.BatchKey("text")
	r.check(errors.Join(r.space.Client.HSet(ctx, "users", "jobs:unrun", 1).Err(), r.space.Client.Set(ctx, wrongType, 1, 0).Err()))
	for _, membership := range []string{"jobs 1 users", "junk", "children 1 " + r.space.Keys.BatchKey("a"), "jobs 1 " + r.space.Keys.BatchKey("gone")} {
		r.succeed(&format.Job{Membership: format.Membership(membership)})
	}
	if keys := r.space.Client.Keys(ctx, "*").Val(); len(keys) != 2 || len(r.space.Client.HGetAll(ctx, "users").Val()) != 1 {
		t.Errorf("the keys are %q", keys)
	}

	flight := r.space.InFlight("w")
	r.space.Client.HSet(ctx, flight.Key, "tag", "{}")
	change := outcome.Outcome{Job: &format.Job{Membership: format.NewMembership(format.Jobs, "1", wrongType)}}.Change(r.space.Format)
	results, warning, err := r.space.Move(ctx, flight, []store.Move{{Members: []string{"tag"}, Change: change}})
	if err != nil || results[0] != store.Done || !strings.Contains(fmt.Sprint(warning), "WRONGTYPE") {
		t.Errorf("with a key of the wrong type: %v, %v, %v", results, warning, err)
	}
}

func TestAJobThatRedisRefusesIsNoMember(t *testing.T) {
	r := newRig(t)
	batch := r.open("a")
	r.check(r.space.Client.Set(ctx, "queue:default", 1, 0).Err())
	if _, err := batch.Add(ctx, plainJob); err == nil || r.status(batch).Jobs.Total != 0 {
		t.Errorf("error %v, and status %+v", err, r.status(batch))
	}
}

func TestAFullRedisRefusesMembersAndStillFinishesTheBatch(t *testing.T) {
	r := newRig(t)
	batch := r.open("a")
	r.succeed(r.add(batch, 1)...)
	r.check(r.space.Client.ConfigSet(ctx, "maxmemory", "1").Err())
	if _, err := batch.Add(ctx, plainJob); !strings.Contains(fmt.Sprint(err), "OOM") {
		t.Errorf("adding: %v", err)
	}
	r.check(batch.Close(ctx))
	r.calledBack("a complete", "a settled", "a success")
}

func TestLimits(t *testing.T) {
	r := newRig(t)
	if _, err := batches.New(ctx, r.space, strings.Repeat("x", 1001), nil); err == nil {
		t.Error("a long description was taken")
	}
	batch, depth := r.open("a"), 1
	for {
		child, err := batch.NewChild(ctx, "", nil)
		if err != nil {
			break
		}
		batch, depth = child, depth+1
	}
	if depth != 100 {
		t.Errorf("batches nest %d deep", depth)
	}
}
