package sampling

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// maxReported is more slots or jobs than any worker has, and keeps sums of reports in range.
const maxReported = 1 << 20

// sampledQueue is what a Sampler keeps of a Queue between Reads.
type sampledQueue struct {
	*store.Queue
	space *sampledSpace
	probe Probe
	round int

	// oldest is when the oldest waiting job was enqueued, if it says.
	oldest    time.Time
	nextHeads time.Time
	// reports are those last read, by worker id.
	reports     map[string]capacity.Report
	nextReports time.Time
	// notices are those last read of workers that boot.
	notices []store.BootNotice
	// history is read again when recorded, the time of its newest point, changes.
	history  health.History
	recorded string
}

// queueReply holds a Queue's command in one pipeline, if it has one.
type queueReply struct {
	waiting                *redis.IntCmd
	sample                 *redis.Cmd
	withHeads, withReports bool
}

func (r queueReply) foundJobs() bool { return r.waiting != nil && r.waiting.Val() > 0 }

func (q *sampledQueue) ask(ctx context.Context, pipe redis.Pipeliner, sent sentScripts) (r queueReply) {
	var lists []string
	for _, list := range q.Config.Expand(q.space.names) {
		lists = append(lists, q.Keys.List(list.Name).Key)
	}
	if q.probe.OnlyIfWaiting {
		r.waiting = pipe.Exists(ctx, append(lists, q.Lanes().ReadyKey(), q.Key(store.HooksPart))...)
		return r
	}
	keys := []string{
		q.Key(store.RunningPart), q.Key(store.OldestPart), q.Key(store.CapacityPart),
		q.Key(store.CountersPart), q.Key(learnedPart), q.Key(store.GatePart),
		q.LeasesKey(), q.Key(store.BootingPart), q.Key(historyPart), q.Lanes().Key, q.Key(store.HooksPart),
	}
	now := time.Now()
	r.withHeads, r.withReports = !now.Before(q.nextHeads), !now.Before(q.nextReports)
	r.sample = sent.run(ctx, pipe, sampleScript, append(keys, lists...), r.withHeads, q.Keys.HeadIndex(), r.withReports, q.Config.Name, q.recorded)
	return r
}

func (q *sampledQueue) take(r queueReply, now time.Time) Reading {
	if r.sample == nil {
		return Reading{}
	}
	reply, err := r.sample.Slice()
	if err != nil {
		return Reading{Err: err}
	}
	if q.Config.Wildcard() && q.space.namesErr != nil {
		return Reading{Err: q.space.namesErr}
	}
	backlog, counters, learned, breaker := script.Int(reply[0]), script.List(reply[1]), script.List(reply[2]), script.Int(reply[3])
	heads, workers := script.List(reply[4]), script.List(reply[5])
	if r.withHeads {
		q.oldest, q.nextHeads = q.oldestOf(script.List(heads[1])), time.Now().Add(readPause(heads[0]))
	}
	if r.withReports {
		q.reports, q.nextReports = reportsOf(script.List(workers[1])), time.Now().Add(readPause(workers[0]))
		q.notices = store.ParseBootNotices(script.Texts(reply[6]))
	}
	if recorded := script.Text(counters[3]); recorded != q.recorded {
		q.history, q.recorded = parseHistory(script.Texts(reply[7]), now), recorded
	}

	sample := &Sample{
		At: now, History: q.history, recorded: q.recorded,
		Backlog: int(backlog), BreakerOpen: breaker == 1, Due: q.space.due(q.Config, now),
		Finished: asCount(counters[0]), Failed: asCount(counters[1]), Worked: asMicroseconds(counters[2]), Repeated: asCount(counters[4]),
		Cancelled: asCount(counters[6]), OwesHooks: script.Int(reply[9]) == 1,
	}
	if dropped := asCount(counters[5]); dropped > 0 {
		sample.FinishedDropped = time.UnixMilli(dropped)
	}
	if backlog > 0 && !q.oldest.IsZero() {
		sample.OldestAge = max(now.Sub(q.oldest), 0)
	}
	if inLanes, has := lanes.DecodeSample(script.List(reply[8])); has {
		sample.addLanes(inLanes)
	}
	q.addWorkers(sample, script.List(workers[1]), now)
	q.addBooting(sample, now)
	sample.Learned = parseLearned(learned)
	return Reading{Sample: sample, Learned: sample.Learned}
}

// addWorkers goes by names. One has several ids while the lease of a process that crashed runs out.
func (q *sampledQueue) addWorkers(sample *Sample, workers []any, now time.Time) {
	sample.InFlight, sample.Longest, sample.Capacity = map[string]int{}, map[string]time.Duration{}, map[string]capacity.Report{}
	for _, entry := range workers {
		fields := script.List(entry)
		id, jobs, started := script.Text(fields[0]), asCount(fields[1]), asCount(fields[2])
		name := format.WorkerName(id)
		worker := health.Worker{Name: name, Jobs: int(min(jobs, maxReported))}
		if jobs > 0 {
			sample.InFlight[name] += int(jobs)
		}
		if jobs > 0 && started > 0 {
			worker.Longest = now.Sub(time.UnixMilli(started))
			sample.Longest[name] = max(sample.Longest[name], worker.Longest)
		}
		if leaseEnd := asCount(fields[4]); leaseEnd > 0 {
			worker.Lapsed = max(now.Sub(time.UnixMilli(leaseEnd)), 0)
		}
		report, published := q.reports[id]
		if published {
			worker.Report = &report
		}
		sample.Present = append(sample.Present, worker)
		if other, twice := sample.Capacity[name]; published && (!twice || report.Usable > other.Usable) {
			sample.Capacity[name] = report
		} else if !published {
			sample.Unreported = append(sample.Unreported, name)
		}
	}
}

// addBooting leaves out a worker that has since registered, or died.
func (q *sampledQueue) addBooting(sample *Sample, now time.Time) {
	for _, notice := range q.notices {
		registered := slices.ContainsFunc(sample.Present, func(w health.Worker) bool { return w.Name == notice.Name && w.Lapsed == 0 })
		if !registered && notice.Holds(now) {
			sample.Present = append(sample.Present, health.Worker{Name: notice.Name, Report: &notice.Report, Booting: true})
		}
	}
}

func (q *sampledQueue) oldestOf(heads []any) (oldest time.Time) {
	for _, head := range heads {
		job := format.Job{Payload: readExcerpt(head)}
		_ = q.Format.Parse(&job, "") // An unreadable payload has no time, and the worker deals with it.
		if at := job.EnqueuedAt; !at.IsZero() && (oldest.IsZero() || at.Before(oldest)) {
			oldest = at
		}
	}
	return oldest
}

// reportsOf leaves out any report that no worker could have written.
func reportsOf(workers []any) map[string]capacity.Report {
	reports := map[string]capacity.Report{}
	for _, worker := range workers {
		fields := script.List(worker)
		var report capacity.Report
		if json.Unmarshal([]byte(script.Text(fields[3])), &report) != nil {
			continue
		}
		counts := []int{report.Usable, report.Suspects, report.Processes.Wanted, report.Processes.Existing}
		inRange := slices.Min(counts) >= 0 && slices.Max(counts) <= maxReported
		if inRange && (report.Usable > 0 || report.Cause != "") {
			reports[script.Text(fields[0])] = report
		}
	}
	return reports
}

// asCount reads a stored count. One that is missing or damaged is zero.
func asCount(reply any) int64 {
	count, err := strconv.ParseInt(script.Text(reply), 10, 64)
	if err != nil {
		return 0
	}
	return max(count, 0)
}

func asMicroseconds(reply any) time.Duration { return time.Duration(asCount(reply)) * time.Microsecond }
