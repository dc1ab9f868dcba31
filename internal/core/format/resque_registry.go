package format

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// resqueWorkerName is "host:pid" for one slot. The nonce keeps apart the runs
// of a container that always has the same process id.
func resqueWorkerName(p Process, slot int) string {
	host, run, _ := strings.Cut(p.ID, ":")
	return cmp.Or(host, "drover") + ":" + strings.ReplaceAll(run, ":", "-") + "-" + strconv.Itoa(slot+1)
}

// resqueWorker is the id of one slot, since a Resque worker runs one job at a time.
func resqueWorker(p Process, slot int) string {
	return resqueWorkerName(p, slot) + ":" + cmp.Or(strings.Join(p.listNames(), ","), "*")
}

func resqueSlots(p Process) int { return max(1, min(p.Concurrency, maxShownSlots)) }

// Register writes no stock heartbeat: a Ruby worker that found a stale one
// would record a failure for a job that Drover also recovers.
func (r resque) Register(p Process, busy []Busy, _ time.Time) []Write {
	add, set, idle := Write{"SADD", r.Prefix + "workers"}, Write{"MSET"}, Write{"DEL"}
	for slot := range resqueSlots(p) {
		id := resqueWorker(p, slot)
		key := r.Prefix + "worker:" + id
		add, set = append(add, id), append(set, key+":started", resqueTime(p.StartedAt))
		if slot >= len(busy) {
			idle = append(idle, key)
			continue
		}
		set = append(set, key, object(
			field{"queue", quote(busy[slot].Job.List)},
			field{"run_at", quote(resqueTime(busy[slot].Started))},
			field{"payload", busy[slot].shownPayload(len(busy))},
			field{"worker", quote(resqueWorkerName(p, slot))},
		))
	}
	if len(busy) >= resqueSlots(p) {
		return []Write{add, set}
	}
	return []Write{add, set, idle}
}

func (r resque) Unregister(p Process) []Write {
	first := resqueWorker(p, 0)
	remove := Write{"SREM", r.Prefix + "workers"}
	keys := Write{"DEL", r.Prefix + "stat:processed:" + first, r.Prefix + "stat:failed:" + first}
	for slot := range resqueSlots(p) {
		id := resqueWorker(p, slot)
		remove, keys = append(remove, id), append(keys, r.Prefix+"worker:"+id, r.Prefix+"worker:"+id+":started")
	}
	return []Write{remove, keys}
}

// Count credits the whole process's work to its first slot.
func (r resque) Count(p Process, tally *Tally, _ time.Time) []Write {
	first := resqueWorker(p, 0)
	return append(
		increments(tally.Attempts, r.Prefix+"stat:processed", r.Prefix+"stat:processed:"+first),
		increments(tally.Failures, r.Prefix+"stat:failed", r.Prefix+"stat:failed:"+first)...,
	)
}
