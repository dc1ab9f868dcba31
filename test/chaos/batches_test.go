package chaos_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/test/chaos/ledger"
	"github.com/drover-queue/drover/test/chaos/workflow"
)

// isAudited reports whether a class's runs are in the ledger. Batches have a diary of their own.
func isAudited(class string) bool {
	return class != ledger.EmptyClass && class != workflow.MemberClass && class != workflow.CallbackClass
}

// workflows is a stream of nested batches. Those at the top are made under a prefix
// that nobody serves, so each of their callbacks stays where it was enqueued.
type workflows struct {
	// every is the time between two, and zero for a scenario that has none.
	every time.Duration
	// least is how many batches the scenario has to close.
	least  int
	space  config.Keyspace
	diary  *workflow.Diary
	cancel context.CancelFunc
	making sync.WaitGroup
}

// withBatches plays a scenario with workflows beside its load.
func withBatches(play scenario) scenario {
	return func(r *rig) {
		r.expectWorkflows(200 * time.Millisecond)
		play(r)
	}
}

func (r *rig) expectWorkflows(every time.Duration) {
	r.workflows.every = every
	// They use Redis, so a fault can fail them often.
	patient := config.Retries{MaxRetries: new(1000)}
	r.settings.Policy.Rules = append(r.settings.Policy.Rules, config.Rule{Classes: []string{workflow.MemberClass, workflow.CallbackClass}, Retries: patient})
}

func (r *rig) client(space config.Keyspace) *client.Client {
	c, err := client.New(client.Options{URL: r.master.Load().URL(), Format: client.Format(space.Format), Prefix: space.Prefix})
	require.NoError(r, err)
	r.Cleanup(func() { _ = c.Close() })
	return c
}

func (r *rig) startWorkflows() {
	w := &r.workflows
	if w.every == 0 || w.diary != nil {
		return
	}
	var err error
	w.diary, err = workflow.OpenDiary(r.ledger)
	require.NoError(r, err)
	w.space = config.Keyspace{Format: config.Sidekiq, Prefix: r.keys.Prefix + "top"}
	maker, producer := r.client(w.space), r.client(r.cfg.Queue.Keyspace)
	ctx, cancel := context.WithCancel(r.Context())
	w.cancel = cancel
	w.making.Go(func() {
		for ticks := time.Tick(w.every); ctx.Err() == nil; <-ticks {
			batch, err := maker.NewBatch(r.Context(), workflow.Callbacks(0))
			if err != nil {
				continue
			}
			for range 2 {
				_ = w.diary.Add(r.Context(), batch.Using(producer), workflow.Members(2)) // The audit goes by the diary.
			}
			r.await("a batch is closed", func() bool { return w.diary.Close(r.Context(), batch) == nil })
		}
	})
}

func (r *rig) stopWorkflows() {
	if r.workflows.cancel != nil {
		r.workflows.cancel()
		r.workflows.making.Wait()
	}
}

// batchHistory is what the diary says of one batch. Times are those of the first such note.
type batchHistory struct {
	children []*batchHistory
	closing  int64
	closed   bool
	died     bool
	members  map[string]*memberHistory
	// callbacks has the time of each enqueueing, by event.
	callbacks map[string][]int64
}

type memberHistory struct{ added, ran, ended int64 }

// auditBatches checks that each callback was enqueued once, that none was early, and that no batch is stuck.
func (r *rig) auditBatches() {
	if r.workflows.diary == nil {
		return
	}
	closed := 0
	var violations []string
	all := r.batchHistories()
	for id, batch := range all {
		if batch.closed {
			closed++
		}
		for _, wrong := range batch.judge() {
			violations = append(violations, fmt.Sprintf("batch %s %s: %v", id, wrong, batch.callbacks))
		}
	}
	assert.Empty(r, violations[:min(len(violations), 10)], "%d violations", len(violations))
	assert.Greater(r, closed, r.workflows.least)
	r.Logf("%d batches, of which %d were never closed", len(all), len(all)-closed)
}

func (r *rig) batchHistories() map[string]*batchHistory {
	all := map[string]*batchHistory{}
	of := func(id string) *batchHistory {
		if all[id] == nil {
			all[id] = &batchHistory{members: map[string]*memberHistory{}, callbacks: map[string][]int64{}}
		}
		return all[id]
	}
	unserved := format.For(r.workflows.space).Keys().List(format.DefaultList)
	for _, payload := range r.redis().LRange(r.Context(), unserved.Key, 0, -1).Val() {
		r.workflows.diary.CalledBack(payload)
	}
	notes, err := r.workflows.diary.Read()
	require.NoError(r, err)
	isChild := map[string]bool{}
	for _, note := range notes {
		batch := of(note.Batch)
		switch note.Kind {
		case workflow.Made:
			isChild[note.Batch], of(note.Parent).children = true, append(of(note.Parent).children, batch)
		case workflow.Closing:
			keepFirst(&batch.closing, note.At)
		case workflow.Closed:
			batch.closed = true
		case workflow.CalledBack:
			// A child's callback runs, and so may run again.
			if !isChild[note.Batch] || !slices.Contains(batch.callbacks[note.Event], note.At) {
				batch.callbacks[note.Event] = append(batch.callbacks[note.Event], note.At)
			}
		default:
			batch.noteMember(note)
		}
	}
	return all
}

func keepFirst(at *int64, next int64) {
	if *at == 0 {
		*at = next
	}
}

func (b *batchHistory) noteMember(note workflow.Note) {
	if b.members[note.Member] == nil {
		b.members[note.Member] = &memberHistory{}
	}
	member := b.members[note.Member]
	keepFirst(&member.added, note.At)
	if note.Kind != workflow.Added {
		keepFirst(&member.ran, note.At)
	}
	if note.Kind == workflow.Succeeded || note.Kind == workflow.Died {
		keepFirst(&member.ended, note.At)
	}
	b.died = b.died || note.Kind == workflow.Died
}

// tree yields the batch and all below it.
func (b *batchHistory) tree(yield func(*batchHistory) bool) {
	for rest := []*batchHistory{b}; len(rest) > 0 && yield(rest[0]); {
		rest = slices.Concat(rest[1:], rest[0].children)
	}
}

func (b *batchHistory) judge() (wrong []string) {
	died := false
	for batch := range b.tree {
		died = died || batch.died
	}
	for event, due := range map[string]bool{"complete": true, "settled": true, "success": !died, "death": died} {
		switch times := b.callbacks[event]; {
		case len(times) > 1:
			wrong = append(wrong, "called back twice for "+event)
		case len(times) == 0 && due && b.closed:
			wrong = append(wrong, "is stuck before "+event)
		case len(times) == 1 && (!due || b.closing == 0 || times[0] < b.closing || b.wasBusy(event, times[0])):
			wrong = append(wrong, "called back early for "+event)
		}
	}
	return wrong
}

// wasBusy reports whether the tree had a member at that time for which the event has to wait.
func (b *batchHistory) wasBusy(event string, at int64) bool {
	for batch := range b.tree {
		for _, member := range batch.members {
			switch {
			case event == "complete" && member.added < at && (member.ran == 0 || member.ran > at):
				return true
			case (event == "settled" || event == "success") && (member.ended == 0 || member.ended > at):
				return true
			}
		}
	}
	return false
}
