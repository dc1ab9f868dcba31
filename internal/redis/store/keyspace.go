package store

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// Keyspace is one format's keys under one prefix, which any number of Queues share.
type Keyspace struct {
	Format format.Format
	conn   *Conn
	client *redis.Client
	keys   *format.Keys
}

// Keyspace returns a view of the Conn. It does no I/O.
func (c *Conn) Keyspace(cfg config.Keyspace) *Keyspace {
	f := format.For(cfg)
	return &Keyspace{Format: f, conn: c, client: c.client, keys: f.Keys()}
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
	settingsPart  = "settings"
	runningPart   = "running"
	oldestPart    = "oldest"
	countersPart  = "counters"
	gatePart      = "gate"
	successesPart = "successes"
	failingPart   = "failing"
	watcherPart   = "watcher"
	doorbellPart  = "doorbell"
)

func (k *Keyspace) queueKey(queue, part string) string {
	return k.keys.Own + "queue:" + queue + ":" + part
}

func (q *Queue) key(part string) string { return q.queueKey(q.Config.Name, part) }

func (k *Keyspace) leasesKey() string { return k.keys.Own + "leases" }

func (k *Keyspace) recordKey(workerID string) string { return k.keys.Own + "worker:" + workerID }

// Held is a worker's in-flight record: payloads by tag.
func (k *Keyspace) Held(workerID string) format.Collection {
	return format.Collection{Key: k.recordKey(workerID) + ":held", Kind: format.Hash, State: format.Running}
}

// spareKey never exists. See allow_writes in prelude.lua.
func (k *Keyspace) spareKey() string { return k.keys.Own + "spare" }

// Lists returns the Queue's lists in order, with `*` replaced by those that Redis knows of.
func (q *Queue) Lists(ctx context.Context) ([]config.List, error) {
	if !q.Config.Wildcard() {
		return q.Config.Lists, nil
	}
	known, err := q.client.SMembers(ctx, q.keys.Lists).Result()
	return expandLists(q.Config.Lists, known), err
}

func expandLists(declared []config.List, known []string) []config.List {
	slices.Sort(known)
	var lists []config.List
	for _, list := range declared {
		if list.Name != config.AllLists {
			lists = append(lists, list)
			continue
		}
		for _, name := range known {
			if !slices.ContainsFunc(declared, func(l config.List) bool { return l.Name == name }) {
				lists = append(lists, config.List{Name: name, Weight: list.Weight})
			}
		}
	}
	return lists
}
