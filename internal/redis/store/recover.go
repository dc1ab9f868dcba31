package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/script"
)

var (
	lapsedScript = script.Load(scripts, "lapsed")
	fenceScript  = script.Load(scripts, "fence")
)

const (
	// outageGap is the longest silence from Redis that cannot cost a live worker its lease.
	outageGap = Lease - callTimeout - 2*time.Second
	// maxLapsed workers are recovered in one pass.
	maxLapsed = 100
)

// Recovery is a dead worker whose jobs are back in their lists.
type Recovery struct {
	Worker, Queue string
	Jobs          int
}

// Recover returns the jobs of workers whose lease has lapsed. Any number of
// callers may run it at once, and one of them should do so every second or so:
// a long gap is taken for an outage, after which no lease lapses for a while.
func (k *Keyspace) Recover(ctx context.Context) ([]Recovery, error) {
	leases, err := lapsedScript.Run(ctx, k.Client, []string{k.SpareKey(), k.LeasesKey(), k.ReachKey(), k.ReachKey() + ":copy"},
		Lease.Milliseconds(), outageGap.Milliseconds(), maxLapsed).StringSlice()
	var recovered []Recovery
	for _, lease := range leases {
		recovery, releaseErr := k.release(ctx, lease, false)
		if recovery != nil {
			recovered = append(recovered, *recovery)
		}
		err = errors.Join(err, releaseErr)
	}
	return recovered, err
}

// Leave removes a worker at its own request, and returns whatever it still holds to its list.
func (k *Keyspace) Leave(ctx context.Context, lease string) error {
	_, err := k.release(ctx, lease, true)
	return err
}

// release fences a worker, returns its jobs to the head of their lists, and
// removes it. A job that it was asked to cancel is kept dead instead. Whoever finds it half done finishes it.
func (k *Keyspace) release(ctx context.Context, lease string, leaving bool) (*Recovery, error) {
	queue, id, _ := strings.Cut(lease, " ")
	inFlight := k.InFlight(id)
	reply, err := fenceScript.Run(ctx, k.Client, []string{k.SpareKey(), k.RecordKey(id), inFlight.Key, k.LeasesKey(), k.RecoveredKey()}, lease, leaving).Slice()
	if err != nil || len(reply) == 0 {
		return nil, err
	}
	process, suspect, tags := format.Process{ID: id}, script.Text(reply[1]), script.Texts(reply[3])
	_ = json.Unmarshal([]byte(script.Text(reply[0])), &process) // The jobs come back even without it.
	roles := crashRoles(suspect, script.Text(reply[2]))
	takenExpired := k.takenExpired(ctx, queue, reply[4:])
	cancelled, err := k.cancelledChanges(ctx, queue, process)
	if err != nil {
		return nil, err
	}

	// The last one taken goes back first, which restores the order.
	slices.SortFunc(tags, func(a, b string) int { return CompareTags(b, a) })
	recovery := &Recovery{Worker: id, Queue: queue}
	var refusal error
	for jobs, err := range k.inFlightChunks(ctx, id, tags) {
		if err != nil {
			return nil, err
		}
		moves := make([]Move, len(jobs))
		for i, taken := range jobs {
			if change, isCancelled := cancelled(taken); isCancelled {
				moves[i] = Move{Members: []string{taken.Tag}, Change: change}
				continue
			}
			end := outcome.Outcome{Kind: outcome.Returned, Job: &format.Job{Payload: taken.Payload, List: taken.List}}
			end.Place = outcome.Place{Lanes: k.LanesKey(queue), ID: lane.TicketOf(taken.Tag).Job()}
			if !leaving && k.Format.Parse(end.Job, process.Queue.ClassPath) == nil {
				end.Kind, end.Role = outcome.Crashed, roles[taken.Tag]
				if takenExpired(end.Job, taken.Tag) {
					end.Role = format.InHooks
				}
			}
			moves[i] = Move{Members: []string{taken.Tag}, Change: end.Change(k.Format)}
		}
		results, warning, err := k.Move(ctx, inFlight, moves)
		if err != nil {
			return nil, err
		}
		refusal = cmp.Or(warning, refusal)
		recovery.Jobs += len(slices.DeleteFunc(results, func(result Moved) bool { return result != Done }))
	}

	retired, err := k.retire(ctx, inFlight, append(k.Format.Unregister(process),
		format.Write{"HDEL", k.queueKey(queue, RunningPart), id},
		format.Write{"HDEL", k.queueKey(queue, OldestPart), id},
		format.Write{"HDEL", k.queueKey(queue, CapacityPart), id},
		format.Write{"DEL", k.RecordKey(id)},
		format.Write{"ZREM", k.LeasesKey(), lease},
	)...)
	if err == nil && !retired {
		return nil, fmt.Errorf("returning the jobs of worker %s: %w", id, refusal)
	}
	return recovery, err
}

// crashRoles returns, by tag, the roles that a worker's record gives to some of its jobs.
func crashRoles(suspect, unrun string) map[string]format.CrashRole {
	roles := map[string]format.CrashRole{suspect: format.AsSuspect}
	for _, tag := range gjson.Parse(unrun).Array() {
		roles[tag.Str] = format.InHooks
	}
	return roles
}

// takenExpired returns a test for the jobs of a worker's last two exchanges, which it may have had no time
// to list as unrun. One that had expired when it was taken must not count as started, which would let it run.
func (k *Keyspace) takenExpired(ctx context.Context, queue string, exchanges []any) func(job *format.Job, tag string) bool {
	settings, _ := (&Queue{k, config.Queue{Name: queue}}).Settings(ctx) // The jobs come back even without them.
	last, times := script.Int(exchanges[0]), exchanges[1:]
	return func(job *format.Job, tag string) bool {
		_, exchange, _ := splitTag(tag)
		return settings != nil && exchange >= max(int(last)-1, 0) &&
			job.HasExpired(&settings.Policy, time.UnixMilli(script.Int(times[exchange%2])))
	}
}
