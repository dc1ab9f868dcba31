package stored_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func secondFile(t *testing.T, name string) string {
	text, err := os.ReadFile(secondSample + "/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestTheSecondSampleReads(t *testing.T) {
	t.Parallel()
	checkThatItReads(t, secondFile(t, "redis.txt"))
}

// checkThatItReads looks a minute later, when the workers' leases have lapsed.
func checkThatItReads(t *testing.T, snapshot string) {
	conn := dial(t, loadSnapshot(t, snapshot, time.Minute).Config())
	for _, f := range formats {
		t.Run(string(f), func(t *testing.T) {
			queue := conn.Queue(mailQueue(f))
			checkJobs(t, queue)
			checkFinishedJobs(t, queue)
			checkHistory(t, queue)
			checkWhatTheOperatorKeeps(t, queue)
			if hasBatches(queue) {
				checkBatches(t, queue)
			}
		})
	}
	dead := only(t, conn.Queue(appQueue), format.Dead)
	assert.Equal(t, []string{`App\Jobs\Script`, "Exception: boom"}, []string{dead.Class, dead.Failure.Error()})
	assert.NotEmpty(t, dead.Row())
}

func deadClasses(queue *store.Queue, more ...string) []string {
	if queue.Config.Format == config.Resque {
		more = append(more, "Old")
	}
	return slices.Sorted(slices.Values(append(more, "Broken", "Cancelled")))
}

func checkJobs(t *testing.T, queue *store.Queue) {
	for state, classes := range map[format.State][]string{
		format.Waiting: {"Digest", "Unique", "Waiting", "Waiting", "Waiting"}, inspect.Held: {"Call", "Export"}, inspect.Orphaned: {"Export", "Stuck"},
		format.Scheduled: {"Later"}, format.Retrying: {"Flaky"}, format.Dead: deadClasses(queue),
	} {
		assert.Equal(t, classes, classesIn(t, queue, state), state)
	}
	held := jobOf(t, queue, inspect.Held, "Export")
	assert.Equal(t, argsOf("acme"), held.Args)
	assert.Equal(t, inspect.Key{Rule: 1, Path: "args.0.tenant", Value: "acme"}, held.Hold.Key)
	assert.False(t, jobOf(t, queue, inspect.Held, "Call").Hold.Until.IsZero(), "the rate's next start")
	assert.Equal(t, retry.Cancelled("ada").Message, jobOf(t, queue, format.Dead, "Cancelled").Failure.Message)
}

func checkFinishedJobs(t *testing.T, queue *store.Queue) {
	sent, junk := jobOf(t, queue, inspect.Finished, "Sent"), jobOf(t, queue, inspect.Finished, "Junk")
	assert.Equal(t, []string{"succeeded", argsOf("acme"), "mail-worker"}, []string{sent.Status(), sent.Args, sent.Worker})
	assert.Equal(t, []string{"discarded", "Invalid: no answer"}, []string{junk.Status(), junk.Failure.Error()})
	assert.Equal(t, 30, strings.Count(strings.Join(classesIn(t, queue, inspect.Finished), " "), "Ping"), "a flood's are kept apart")
}

func checkHistory(t *testing.T, queue *store.Queue) {
	sample, err := sampling.Once(t.Context(), queue)
	require.NoError(t, err)
	require.NotEmpty(t, sample.History)
	assert.Equal(t, []int64{3, 3, 1}, []int64{sample.History[0].Failed, sample.Failed, sample.Cancelled})

	day, err := sampling.ReadDay(t.Context(), queue)
	require.NoError(t, err)
	require.Len(t, day.Deploys, 1)
	assert.Equal(t, "second", day.Deploys[0].Revision)
	require.NotEmpty(t, day.Minutes)
	assert.EqualValues(t, 3, day.Minutes[0].Failed)

	for _, span := range []time.Duration{time.Hour, 24 * time.Hour} {
		classes, err := inspect.New(queue).Classes(t.Context(), span, sample.At)
		require.NoError(t, err)
		ran := map[string][2]int{}
		for _, class := range classes.Heaviest {
			ran[class.Name] = [2]int{class.Attempts, class.Failures}
		}
		assert.Subset(t, ran, map[string][2]int{"Ping": {30, 0}, "Flaky": {1, 1}}, span)
	}
}

func checkWhatTheOperatorKeeps(t *testing.T, queue *store.Queue) {
	ctx := t.Context()
	settings, err := queue.Settings(ctx)
	require.NoError(t, err)
	assert.Equal(t, mailSettings(t, queue.Config.Format, trial), *settings)

	outcomes, err := queue.ReadTrial(ctx, trial)
	require.NoError(t, err)
	_, tried := outcomes.Summary()
	require.NotEmpty(t, tried)
	assert.Equal(t, "Tried", tried[0].Name)
	assert.Positive(t, tried[0].Old.Ran)

	roster, err := sampling.ReadRoster(ctx, queue.Keyspace, "")
	require.NoError(t, err)
	assert.Equal(t, queue.Config, roster.Claims["shop/mail"].Queue)
	assert.Equal(t, learned, sampling.NewSampler(queue.Conn).Read(ctx, []sampling.Probe{{Queue: queue.Config}})[0].Learned)
	processes, err := queue.ProcessCount(ctx, "mail-worker")
	require.NoError(t, err)
	assert.Equal(t, 3, processes)

	again := format.Spec{List: "mail", Class: "Again", Args: "[]"}
	require.NoError(t, queue.EnqueueTick(ctx, "shop/digest", time.Unix(1767225600, 0), again))
	_, err = queue.EnqueueUnique(ctx, "user:42", time.Hour, again)
	require.NoError(t, err)
	assert.NotContains(t, classesIn(t, queue, format.Waiting), "Again", "the tick and the unique key are remembered")
}

// batchesOf returns those that have no parent, by their descriptions.
func batchesOf(t *testing.T, queue *store.Queue) map[string]*batches.Status {
	found := map[string]*batches.Status{}
	for _, listing := range []batches.Listing{batches.Unfinished, batches.Finished} {
		page, err := inspect.New(queue).Batches(t.Context(), listing, 0, 10)
		require.NoError(t, err)
		for _, row := range page.Rows {
			found[row.Description] = row.Status
		}
	}
	require.Len(t, found, 4)
	return found
}

func checkBatches(t *testing.T, queue *store.Queue) {
	found := batchesOf(t, queue)
	for description, state := range map[string]batches.State{
		"succeeded": batches.Succeeded, "failed": batches.Failed, "open": batches.Open, "half done": batches.Running,
	} {
		assert.Equal(t, state, found[description].State)
	}
	parent, err := inspect.FindBatch(t.Context(), []*inspect.Inspector{inspect.New(queue)}, found["half done"].ID)
	require.NoError(t, err)
	children, err := parent.ChildRows(t.Context())
	require.NoError(t, err)
	require.Len(t, children, 1)
	assert.Equal(t, batches.Tally{Total: 4, Succeeded: 1, Unrun: 2, Failing: 1}, children[0].Jobs)
}

// witness has every job succeed, and counts the runs and the hooks by class.
type witness struct {
	mu   sync.Mutex
	seen map[string]int
}

func (w *witness) note(what string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[what]++
	return nil
}

func (w *witness) Run(_ context.Context, job *handler.Job) error { return w.note(job.Class) }

func (w *witness) RunFailureHooks(_ context.Context, job *handler.Job) error {
	return w.note("hooks of " + job.Class)
}

func (w *witness) counts() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.seen)
}

// Two hours on, every job is due. Those in flight come back after one lease, as they would after a real outage.
func TestWorkersFinishTheSecondSample(t *testing.T) {
	t.Parallel()
	server := loadSnapshot(t, secondFile(t, "redis.txt"), 2*time.Hour)
	conn := dial(t, server.Config())
	app := workInLaravel(t, server)
	witnesses, stops := map[config.Format]*witness{}, map[config.Format]func(){}
	for _, f := range formats {
		witnesses[f] = &witness{seen: map[string]int{}}
		stops[f] = work(t, config.Worker{Queue: mailQueue(f), Redis: server.Config(), Concurrency: 2, DrainTimeout: patience}, witnesses[f])
	}

	for _, f := range formats {
		t.Run(string(f), func(t *testing.T) {
			queue := conn.Queue(mailQueue(f))
			want := map[string]int{
				"Waiting": 3, "Digest": 1, "Unique": 1, "Call": 1, "Export": 2, "Later": 1, "Flaky": 1, "hooks of Cancelled": 1, "hooks of Stuck": 1,
			}
			if hasBatches(queue) {
				want["Fetched"], want["Imported"] = 1, 1
			} else {
				want["hooks of "+deleted] = 1
			}
			require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, witnesses[f].counts()) }, patience, tick)
			stops[f]()
			assert.Equal(t, want, witnesses[f].counts())
			assert.Empty(t, classesIn(t, queue, inspect.Cancel.States()...), "none is left to run")
			assert.Equal(t, deadClasses(queue, "Stuck"), classesIn(t, queue, format.Dead))
			if hasBatches(queue) {
				assert.Equal(t, batches.Succeeded, batchesOf(t, queue)["half done"].State)
			}
		})
	}

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.True(c, slices.ContainsFunc(jobsIn(c, conn.Queue(appQueue), format.Dead), func(job inspect.FoundJob) bool {
			return job.Failure.Error() == "Exception: bang"
		}))
	}, patience, tick)
	assert.Empty(t, app.Notes(), "a job that was in its failed() runs neither that nor itself again")
}

func TestTheSecondResourcesStillMeanTheSame(t *testing.T) {
	t.Parallel()
	set := secondResources(t)
	mail, app := set.Queues[0], set.Queues[1]
	assert.Equal(t, config.Settings{
		Limits: config.Limits{Rules: []config.LimitRule{
			{Classes: []string{"Export"}, Key: "args.0.tenant", Concurrency: 1},
			{Classes: []string{"Call"}, Rate: config.Rate{Jobs: 1, Per: time.Hour}},
		}},
		Fairness:     config.Fairness{Key: "args.0.tenant", Weights: map[string]int{"acme": 2}},
		KeepFinished: config.KeepArguments, SortedLists: []config.List{{Name: "mail"}},
	}, resolve.Settings(mail, nil))
	assert.Equal(t, []string{"mail"}, resolve.Claim(mail).Shared)
	assert.Equal(t, &config.Ruby{Processes: config.Processes{Min: 1, Max: 4}, MaxMemory: 1 << 30}, resolve.Worker(mail).Handler.Ruby)
	assert.Equal(t, appQueue, resolve.Queue(app))
	assert.Equal(t, &config.LaravelApp{Connection: "redis", Directory: "/app", Command: []string{"php"}, MaxMemory: 256 << 20}, resolve.Worker(app).Handler.Laravel)

	policy := resolve.Policy(set.Policies[0])
	assert.Equal(t, config.DeadJobs{MaxJobs: 500, MaxAge: 720 * time.Hour}, policy.DeadJobs)
	assert.Equal(t, 10*time.Minute, policy.Rules[2].Timeout)

	// A manifest's status is dropped as it is loaded.
	var stored v1alpha1.Queue
	first, _, _ := strings.Cut(secondFile(t, "resources.yaml"), "---\n")
	require.NoError(t, yaml.UnmarshalStrict([]byte(first), &stored))
	assert.Equal(t, v1alpha1.RolloutTrial, stored.Status.Rollout.Phase)
	assert.Equal(t, stored.Status.Rollout.Trial, stored.Annotations[v1alpha1.PromoteAnnotation])
}
