package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// syncEvery is how soon it is noticed that Redis has lost or changed a Queue's settings.
	syncEvery = time.Second
	// syncGap lets many Queues that change at once share a round.
	syncGap = 50 * time.Millisecond
	// readTimeout is short, since the new Queues of a Redis that hangs are not scaled until it passes.
	readTimeout = 2 * time.Second
	// saveEvery is the least time between two saves of what has been learned of a Queue.
	saveEvery = 10 * time.Second
)

// syncResult is how a Queue's settings stand in Redis.
type syncResult struct {
	// published is the version that this process last stored.
	published string
	// kept are the stored settings, if they stand in place of the Queue's own.
	kept *config.Settings
	// inForce are the settings that Redis was last known to hold.
	inForce *config.Settings
	// generation is the one whose claim they allow for.
	generation int64
	err        error
}

// keepStoring keeps in Redis the Queues' claims and settings, and what has been learned of them.
func (s *server) keepStoring(ctx context.Context) {
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.changed:
		}
		s.syncSettings(ctx, s.surveyKeyspaces(ctx))
		s.saveLearned(ctx)
		s.readTrials(ctx)
		time.Sleep(syncGap)
	}
}

// syncSettings publishes nothing after an outage in the survey, which may have left a list unwithheld.
func (s *server) syncSettings(ctx context.Context, outage error) {
	s.owner.mu.Lock()
	queues := slices.DeleteFunc(slices.Collect(maps.Values(s.queues)), func(q *queue) bool { return q.wanted == nil })
	// The I/O works on copies, which need no lock.
	copies, stores := make([]queue, len(queues)), make([]*store.Queue, len(queues))
	for i, q := range queues {
		copies[i], stores[i] = *q, q.store
	}
	s.owner.mu.Unlock()

	readCtx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for i, stored := range sampling.ReadSettings(readCtx, s.conn, stores, s.owner.opts.KeepStoredSettings) {
		stored.Err = cmp.Or(stored.Err, outage)
		result := copies[i].sync(copies[i].life, stored) //nolint:contextcheck // It also ends with the coordinator.
		if copies[i].life.Err() != nil {
			continue
		}
		if result.err == nil {
			result.generation = copies[i].claimed
		} else if store.Diagnose(result.err).Reason == store.Unreachable {
			outage = result.err // The rest would each wait for a timeout.
		}
		queues[i].record(result)
	}
}

// sync publishes the Queue's settings, unless those that are stored may stand.
func (q *queue) sync(ctx context.Context, stored sampling.StoredSettings) syncResult {
	result := *cmp.Or(q.synced, &syncResult{})
	if stored.Err != nil {
		result.err = stored.Err
		return result
	}
	publish := q.store.Publish
	switch {
	case stored.Version == "":
		publish = q.store.Restore
	case q.server.owner.opts.KeepStoredSettings:
		kept, err := store.ParseSettings(stored.JSON)
		if err != nil {
			return syncResult{published: result.published, inForce: result.inForce, err: &store.Problem{Reason: store.Unsupported, Message: fmt.Sprintf(
				"Redis holds settings that this release of Drover cannot read, and they are left alone; upgrade, or delete the key %s", q.store.Key(store.SettingsPart))}}
		}
		if result.published == q.version {
			return syncResult{published: q.version, kept: kept, inForce: kept}
		}
	case stored.Version == q.version:
		return syncResult{published: q.version, inForce: q.wanted}
	}
	if err := publish(ctx, *q.wanted); err != nil {
		return syncResult{published: result.published, inForce: result.inForce, err: err}
	}
	return syncResult{published: q.version, inForce: q.wanted}
}

func (q *queue) record(result syncResult) {
	s := q.server
	s.owner.mu.Lock()
	name, last := q.Worker.Queue.Name, q.synced
	current := s.queues[name] == q && s.owner.ctx.Err() == nil
	if current && (last == nil || *last != result) {
		q.synced = &result
		q.run()
	}
	s.owner.mu.Unlock()
	// An outage shows in every report, and would be logged for each Queue.
	if current && result.err != nil && (last == nil || last.err == nil) && store.Diagnose(result.err).Reason != store.Unreachable {
		s.owner.opts.Log.Error("cannot publish the Queue's settings, and will try again", "queue", name, "error", store.Diagnose(result.err))
	}
}

func (s *server) saveLearned(ctx context.Context) {
	now, due := time.Now(), map[*store.Queue]sampling.Learned{}
	s.owner.mu.Lock()
	for _, q := range s.queues {
		if q.unsaved != (sampling.Learned{}) && now.After(q.nextSave) {
			due[q.store] = q.unsaved
			q.unsaved, q.nextSave = sampling.Learned{}, now.Add(saveEvery)
		}
	}
	s.owner.mu.Unlock()
	_ = sampling.SaveLearned(ctx, s.conn, due) // What is not stored shows as unsaved again.
}
