package store

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/lanes"
)

// Keyspace is one format's keys under one prefix, which any number of Queues share.
type Keyspace struct {
	// Scope is what the Keyspace was opened with.
	Scope  config.Keyspace
	Format format.Format
	Keys   *format.Keys
	Conn   *Conn
	// Client is the Conn's.
	Client *redis.Client
}

// Keyspace returns a view of the Conn. It does no I/O.
func (c *Conn) Keyspace(cfg config.Keyspace) *Keyspace {
	f := format.For(cfg)
	return &Keyspace{Scope: cfg, Format: f, Conn: c, Client: c.Client, Keys: f.Keys()}
}

// Queue is one Queue's lists and its own keys.
type Queue struct {
	*Keyspace
	Config config.Queue
}

// Queue returns a view of the Conn. It does no I/O.
func (c *Conn) Queue(cfg config.Queue) *Queue { return &Queue{c.Keyspace(cfg.Keyspace), cfg} }

// Parts of a Queue's own keys. docs/redis-keys.md says what each holds.
const (
	SettingsPart  = "settings"
	RunningPart   = "running"
	OldestPart    = "oldest"
	CountersPart  = "counters"
	GatePart      = "gate"
	SuccessesPart = "successes"
	FailingPart   = "failing"
	CapacityPart  = "capacity"
	BootingPart   = "booting"
	WatcherPart   = "watcher"
	DoorbellPart  = "doorbell"
)

func (k *Keyspace) queueKey(queue, part string) string {
	return k.Keys.Own + "queue:" + queue + ":" + part
}

// Key returns one of the Queue's own keys.
func (q *Queue) Key(part string) string { return q.queueKey(q.Config.Name, part) }

// LanesKey starts the keys of a Queue's lanes.
func (k *Keyspace) LanesKey(queue string) string { return k.queueKey(queue, "lanes") }

// Lanes returns the Queue's lanes. It does no I/O.
func (q *Queue) Lanes() lanes.Lanes {
	return lanes.Lanes{
		Client: q.Client, Keys: q.Keys, Key: q.LanesKey(q.Config.Name),
		SpareKey: q.SpareKey(), SettingsKey: q.Key(SettingsPart), RunningKey: q.Key(RunningPart), RecordPrefix: q.RecordKey(""),
	}
}

// LeasesKey is the sorted set of every worker's lease.
func (k *Keyspace) LeasesKey() string { return k.Keys.Own + "leases" }

// RecoveredKey is the sorted set of the latest leases that lapsed.
func (k *Keyspace) RecoveredKey() string { return k.Keys.Own + "recovered" }

// ReachKey is the hash that says since when recovery has had Redis in reach.
func (k *Keyspace) ReachKey() string { return k.Keys.Own + "pulse" }

// RecordKey is the hash that describes a worker.
func (k *Keyspace) RecordKey(workerID string) string { return k.Keys.Own + "worker:" + workerID }

// InFlight is a worker's in-flight record: payloads by tag.
func (k *Keyspace) InFlight(workerID string) format.Collection {
	return format.Collection{Key: k.RecordKey(workerID) + ":held", Kind: format.Hash, State: format.Running}
}

// SpareKey never exists. See allow_writes in prelude.lua.
func (k *Keyspace) SpareKey() string { return k.Keys.Own + "spare" }

// Lists returns the Queue's lists in order, with patterns replaced by those that Redis knows of.
func (q *Queue) Lists(ctx context.Context) ([]config.List, error) {
	if !q.Config.Wildcard() {
		return q.Config.Expand(nil), nil
	}
	known, err := q.Client.SMembers(ctx, q.Keys.Lists).Result()
	return q.Config.Expand(known), err
}
