package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// Lease is how long a worker may go without an exchange before its jobs are recovered.
const Lease = 15 * time.Second

// RunningJob is how a worker's record lists a job that has started.
type RunningJob struct {
	ID      string    `json:"id"`
	Class   string    `json:"class"`
	List    string    `json:"list"`
	Started time.Time `json:"started"`
}

// Worker is what a worker's record says of it.
type Worker struct {
	format.Process
	// InFlight counts its jobs that hold a permit, those taken ahead included unless the Queue limits its concurrency.
	InFlight int `json:"inFlight"`
	// Capacity is what it has published. A worker of release 0.1.0 publishes none, so its slots are inferred.
	Capacity capacity.Report `json:"capacity"`
	// Old means that it is of that release.
	Old bool `json:"-"`
	// Busy is as of its last heartbeat.
	Busy []RunningJob `json:"busy"`
	// LastSeen is the time of its last exchange, by Redis's clock.
	LastSeen time.Time `json:"lastSeen"`
	// Lapsed means that its lease has. It is dead or cut off, and its jobs wait for upkeep to return them.
	Lapsed bool `json:"lapsed,omitempty"`
}

// BusySlots counts the slots in use. The jobs that a worker has taken ahead use none.
func (w Worker) BusySlots() int { return min(w.InFlight, w.Concurrency) }

// Now returns Redis's time, by which every due time is set.
func (k *Keyspace) Now(ctx context.Context) (time.Time, error) { return k.Client.Time(ctx).Result() }

// Workers returns the Queue's workers in the order of their ids.
func (q *Queue) Workers(ctx context.Context) ([]Worker, error) {
	running, err := q.Client.HGetAll(ctx, q.Key(RunningPart)).Result()
	if err != nil || len(running) == 0 {
		return nil, err
	}
	var workers []Worker
	var ids, members []string
	for id, count := range running {
		worker := Worker{Process: format.Process{ID: id, Name: format.WorkerName(id)}}
		worker.InFlight, _ = strconv.Atoi(count) // Only exchange.lua writes it.
		workers, ids, members = append(workers, worker), append(ids, id), append(members, q.Config.Name+" "+id)
	}
	records := make([]*redis.SliceCmd, len(workers))
	var now *redis.TimeCmd
	var leases *redis.FloatSliceCmd
	var reports, published *redis.SliceCmd
	if _, err := q.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i, worker := range workers {
			records[i] = pipe.HMGet(ctx, q.RecordKey(worker.ID), "process", "busy")
		}
		now, leases = pipe.Time(ctx), pipe.ZMScore(ctx, q.LeasesKey(), members...)
		reports = pipe.HMGet(ctx, q.Key(CapacityPart), ids...)
		published = pipe.HMGet(ctx, q.Key(SettingsPart), "json")
		return nil
	}); err != nil {
		return nil, err
	}
	settings, err := ParseSettings(script.Text(published.Val()[0]))
	needsLaterLevel := err == nil && settings.Level() > 1
	for i := range workers {
		// A worker that is leaving, or has not yet beaten, is shown with what there is.
		_ = json.Unmarshal([]byte(script.Text(records[i].Val()[0])), &workers[i].Process)
		_ = json.Unmarshal([]byte(script.Text(records[i].Val()[1])), &workers[i].Busy)
		workers[i].readCapacity(script.Text(reports.Val()[i]), needsLaterLevel)
		if expiry := leases.Val()[i]; expiry > 0 {
			workers[i].LastSeen = time.UnixMilli(int64(expiry)).Add(-Lease)
			workers[i].Lapsed = int64(expiry) < now.Val().UnixMilli()
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Compare(a.ID, b.ID) })
	return workers, nil
}

func (w *Worker) readCapacity(report string, needsLaterLevel bool) {
	w.Old = json.Unmarshal([]byte(report), &w.Capacity) != nil
	switch {
	case !w.Old:
		// The report is written at once, and the process only at the next heartbeat.
		w.Quiet = w.Quiet || w.Capacity.Cause == capacity.Quiet
	case w.Quiet:
		w.Capacity.Cause = capacity.Quiet
	case needsLaterLevel:
		w.Capacity.Slots = capacity.Slots{Cause: capacity.Unsupported, Detail: "release 0.1.0 is too old for the Queue's settings"}
	default:
		w.Capacity.Usable = w.Concurrency
	}
}
