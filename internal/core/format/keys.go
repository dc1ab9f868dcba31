package format

import (
	"slices"
	"strconv"
	"time"
)

// LayoutVersion is part of every key that only Drover uses. Raise it, with a
// migration, when one of them changes shape.
const LayoutVersion = "v1"

// State is where a job is in its life.
type State string

// The states in which a job can be found.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Scheduled State = "scheduled"
	Retrying  State = "retrying"
	Dead      State = "dead"
)

// Kind is the Redis type of a collection.
type Kind string

// The Redis types that hold jobs.
const (
	List      Kind = "list"
	SortedSet Kind = "zset"
	Hash      Kind = "hash"
	String    Kind = "string"
)

// Collection is one Redis key that holds jobs. A sorted set is scored in epoch seconds.
type Collection struct {
	Key   string
	Kind  Kind
	State State
	// Stock means that the stock servers use this key too.
	Stock bool
	// List, if set, is the list to which all of its jobs belong.
	List string
	// WithRetries means that retrying jobs wait here among the scheduled ones.
	WithRetries bool
}

// Keys is the key layout of one format under one prefix.
type Keys struct {
	// Prefix starts every key, with its separator if the format has one.
	Prefix string
	// Own starts every key that only Drover uses.
	Own string
	// Lists is the set of list names. With SourcesByList it is Drover's own, and has only those that Drover has used.
	Lists string
	// HeadIsRight says at which end of a list the next job is.
	HeadIsRight bool
	// TokensSuffix, if set, follows a list's key in that of another list, which has a token for each waiting job.
	// Idle stock workers block on it.
	TokensSuffix string

	// SourcesByList means that each list has sets of its own for the jobs that wait for a time, in place of
	// Scheduled and Retrying. Sources and ScheduledOf serve for every format.
	SourcesByList             bool
	Scheduled, Retrying, Dead Collection
	// Buckets is a sorted set of epoch seconds, each of which names a Bucket of
	// delayed jobs. It is empty in a format that has none.
	Buckets string

	// StockPause, if set, is the key by which the stock tools pause every worker.
	StockPause string

	listPrefix, signalsSuffix string
	noStats                   bool
}

func newKeys(prefix, name string) Keys {
	return Keys{Prefix: prefix, Own: prefix + "drover:" + LayoutVersion + ":" + name + ":", Lists: prefix + "queues", listPrefix: prefix + "queue:"}
}

// Keys lets a format satisfy the interface by embedding its layout.
func (k *Keys) Keys() *Keys { return k }

// List returns the named list of waiting jobs.
func (k *Keys) List(name string) Collection {
	return Collection{Key: k.listPrefix + name, Kind: List, State: Waiting, Stock: true, List: name}
}

// HeadIndex is the index of the next job in a list.
func (k *Keys) HeadIndex() int64 {
	if k.HeadIsRight {
		return -1
	}
	return 0
}

// Bucket returns the delayed jobs of one member of Buckets.
func (k *Keys) Bucket(second string) Collection {
	return Collection{Key: k.Prefix + "delayed:" + second, Kind: List, State: Scheduled, Stock: true}
}

// Unindex returns the writes that go with taking an item out of a Bucket.
func (k *Keys) Unindex(second, item string) []Write {
	return []Write{{"SREM", k.Prefix + "timestamps:" + item, "delayed:" + second}}
}

// Deletion is a reason for which Drover deletes jobs.
type Deletion string

const (
	// ByHand is a deletion that a person asked for.
	ByHand Deletion = "by_hand"
	// Trimmed is a deletion of dead jobs that are past the dead set's limits.
	Trimmed Deletion = "trimmed"
)

// Deleted is the hash that counts deleted jobs, by Deletion.
func (k *Keys) Deleted() string { return k.Own + "deleted" }

// CountDeleted returns the write that adds to the count of deleted jobs.
func (k *Keys) CountDeleted(why Deletion, jobs int) Write {
	return Write{"HINCRBY", k.Deleted(), string(why), strconv.Itoa(jobs)}
}

// Stats returns the keys in which every worker under the prefix counts its attempts, and those that failed.
// They are empty in a format that has none.
func (k *Keys) Stats() (processed, failed string) {
	if k.noStats {
		return "", ""
	}
	return k.Prefix + "stat:processed", k.Prefix + "stat:failed"
}

// Signals returns the list on which stock tools send commands to a worker, or "" if they cannot.
func (k *Keys) Signals(workerID string) string {
	if k.signalsSuffix == "" {
		return ""
	}
	return k.Prefix + workerID + k.signalsSuffix
}

// Push returns the writes that add payloads to the tail of a list, in order.
func (k *Keys) Push(list string, payloads ...string) []Write {
	return k.push(!k.HeadIsRight, list, payloads)
}

// PushFront returns the writes that make a payload the next to run.
func (k *Keys) PushFront(list, payload string) []Write {
	return k.push(k.HeadIsRight, list, []string{payload})
}

func (k *Keys) push(right bool, list string, payloads []string) []Write {
	command := "LPUSH"
	if right {
		command = "RPUSH"
	}
	key := k.List(list).Key
	writes := []Write{append(Write{command, key}, payloads...), {"SADD", k.Lists, list}}
	if k.TokensSuffix != "" {
		writes = append(writes, append(Write{"RPUSH", key + k.TokensSuffix}, slices.Repeat([]string{"1"}, len(payloads))...))
	}
	return writes
}

// Add returns the write that puts a payload in a sorted set.
func (c Collection) Add(at time.Time, payload string) Write {
	return Write{"ZADD", c.Key, Score(at), payload}
}

// Score writes a time as epoch seconds. It always has a decimal point, by
// which Sidekiq 8 tells seconds from milliseconds.
func Score(t time.Time) string {
	return strconv.FormatFloat(float64(t.UnixMicro())/1e6, 'f', 6, 64)
}

// ScoreTime is the inverse of Score. It is safe for any score, infinite ones included.
func ScoreTime(seconds float64) time.Time {
	const lastSecond = 253402300799 // The end of the year 9999.
	if !(seconds > 0) {
		return time.Unix(0, 0)
	}
	return time.UnixMicro(int64(min(seconds, lastSecond)*1e6 + 0.5))
}
