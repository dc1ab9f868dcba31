package store

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/script"
)

var cancelScript = script.Load(scripts, "cancel")

// As in the exchange's cancels.lua: what comes before a tag in the field of a request, and how long a receipt lasts.
const (
	requestPrefix = "cancel:"
	receiptLife   = time.Minute
)

// Cancellation is a person's wish that a job stop, or never start.
type Cancellation struct {
	By string `json:"by"`
	// NoHooks means that the Queue's handler has no death hooks to run.
	NoHooks bool `json:"noHooks,omitempty"`
}

// ParseCancellation reads a stored request. One that is damaged still cancels its job.
func ParseCancellation(stored string) Cancellation {
	c := Cancellation{By: "somebody"}
	_ = json.Unmarshal([]byte(stored), &c)
	return c
}

// Cancelled returns the outcome of a parsed job that is cancelled outside a handler: it is dead at once, and is owed its hooks.
func (k *Keyspace) Cancelled(queue string, job *format.Job, c Cancellation, worker format.Process, now time.Time) outcome.Outcome {
	if job.ID == "" {
		job.ID = format.NewID()
	}
	end := outcome.OfCancelled(job, c.By, worker, now)
	end.Writes = []format.Write{{"HINCRBY", k.queueKey(queue, CountersPart), "cancelled", "1"}}
	if !c.NoHooks {
		end.Writes = append(end.Writes, k.oweHooks(queue, job, OwedHooks{By: c.By}, now)...)
	}
	return end
}

// AskToCancel stores a request beside each of a worker's jobs in flight. It reports, for each tag, whether the job was still there.
func (k *Keyspace) AskToCancel(ctx context.Context, workerID string, tags []string, c Cancellation) ([]bool, error) {
	args := script.Args{requestPrefix, ToJSON(c)}
	args.AddAll(tags)
	return cancelScript.Run(ctx, k.Client, []string{k.SpareKey(), k.RecordKey(workerID), k.InFlight(workerID).Key}, args...).BoolSlice()
}

// Asked is a job whose worker has been asked to cancel it.
type Asked struct{ WorkerID, Tag string }

// Answer is what has become of such a job.
type Answer struct {
	InFlight bool
	// Ending is empty while the job is in flight, and if a process of release 0.1.0 has returned it to its list.
	Ending outcome.Ending
}

// Answers reads what has become of each job.
func (k *Keyspace) Answers(ctx context.Context, asked []Asked) ([]Answer, error) {
	held, receipts := make([]*redis.BoolCmd, len(asked)), make([]*redis.SliceCmd, len(asked))
	_, err := k.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for i, job := range asked {
			// The receipt is written as the job leaves, so it is read second.
			held[i] = pipe.HExists(ctx, k.InFlight(job.WorkerID).Key, job.Tag)
			receipts[i] = pipe.MGet(ctx, k.receiptKey(job))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	answers := make([]Answer, len(asked))
	for i := range answers {
		ending := outcome.Ending(script.Text(receipts[i].Val()[0]))
		answers[i] = Answer{InFlight: held[i].Val() && ending == "", Ending: ending}
	}
	return answers, nil
}

func (k *Keyspace) receiptKey(job Asked) string {
	return k.RecordKey(job.WorkerID) + ":" + requestPrefix + job.Tag
}

func (k *Keyspace) receiptOfCancelled(job Asked) format.Write {
	return format.Write{"SET", k.receiptKey(job), string(outcome.EndedCancelled), "PX", strconv.FormatInt(receiptLife.Milliseconds(), 10)}
}

// cancelledChanges returns EndCancelled for the jobs that a fenced worker was asked to cancel. No request can be added now.
func (k *Keyspace) cancelledChanges(ctx context.Context, queue string, worker format.Process) (func(Taken) (outcome.Change, bool), error) {
	record, err := k.Client.HGetAll(ctx, k.RecordKey(worker.ID)).Result()
	if err != nil {
		return nil, err
	}
	now, err := k.Now(ctx)
	return func(taken Taken) (outcome.Change, bool) {
		request, asked := record[requestPrefix+taken.Tag]
		if !asked {
			return outcome.Change{}, false
		}
		return k.EndCancelled(queue, taken, ParseCancellation(request), worker, now)
	}, err
}

// EndCancelled returns the change that ends a job in flight as cancelled, whatever else was to become of it.
// The result is false for a payload that cannot be read, which is never run anyway.
func (k *Keyspace) EndCancelled(queue string, taken Taken, c Cancellation, worker format.Process, now time.Time) (outcome.Change, bool) {
	job := &format.Job{Payload: taken.Payload, List: taken.List}
	if k.Format.Parse(job, worker.Queue.ClassPath) != nil {
		return outcome.Change{}, false
	}
	end := k.Cancelled(queue, job, c, worker, now)
	end.Writes = append(end.Writes, k.receiptOfCancelled(Asked{worker.ID, taken.Tag}))
	return end.Change(k.Format), true
}
