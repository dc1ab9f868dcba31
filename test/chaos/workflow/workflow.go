// Package workflow has the jobs with which the fault suite tests batches. They
// add members and children as users' jobs do, and write all that they do to a diary.
package workflow

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/test/chaos/ledger"
	"github.com/drover-queue/drover/worker"
)

// The classes.
const (
	MemberClass   = "Member"
	CallbackClass = "Callback"
)

// Deed is what a member does.
type Deed int

// The deeds.
const (
	// Succeed takes a moment.
	Succeed Deed = iota
	FailOnce
	// Die is discarded by a rule.
	Die
	// RunTwice enqueues a copy of itself, as Sidekiq does with a job that ends just as it is shut down.
	RunTwice
	AddMembers
	AddChild
)

// Members draws a batch's members. Those with a depth may add others.
func Members(depth int) []client.Job {
	jobs := make([]client.Job, rand.IntN(5))
	for i := range jobs {
		deeds := []Deed{Succeed, Succeed, FailOnce, RunTwice, AddMembers, AddChild, AddChild}
		if depth == 0 {
			deeds = deeds[:4]
		}
		deed := deeds[rand.IntN(len(deeds))]
		if rand.IntN(40) == 0 {
			deed = Die
		}
		jobs[i] = client.Job{Class: MemberClass, Args: []any{deed, depth}}
	}
	return jobs
}

// Callbacks returns options with every callback. With a depth, `success` adds another step to the parent.
func Callbacks(depth int) client.BatchOptions {
	plain := &client.Job{Class: CallbackClass}
	return client.BatchOptions{OnDeath: plain, OnComplete: plain, OnSettled: plain, OnSuccess: &client.Job{Class: CallbackClass, Args: []any{depth}}}
}

type jobs struct {
	diary  *Diary
	client *client.Client
	space  *store.Keyspace
}

// Handle registers the classes.
func Handle(w *worker.Worker, diary *Diary) error {
	cfg, err := config.FromEnv()
	if err != nil {
		return err
	}
	conn, err := store.Dial(cfg.Redis, store.Options{})
	if err != nil {
		return err
	}
	j := jobs{diary: diary, space: conn.Keyspace(cfg.Queue.Keyspace)}
	j.client, err = client.FromWorker()
	worker.Handle(w, MemberClass, j.member)
	worker.Handle(w, CallbackClass, j.callback)
	return err
}

func (j jobs) member(ctx context.Context, job *worker.Job, args struct {
	Deed  Deed
	Depth int
}) error {
	return j.run(job, func(batch *client.Batch) error {
		time.Sleep(rand.N(10 * time.Millisecond))
		switch payload := job.Payload(); {
		case args.Deed == FailOnce && job.Attempt == 1:
			return errors.New("a planned failure")
		case args.Deed == Die:
			return ledger.GoneError{}
		case args.Deed == RunTwice && !gjson.GetBytes(payload, "copy").Exists():
			return j.space.Apply(ctx, j.space.Keys.Push(job.Queue, `{"copy":true,`+string(payload[1:])))
		case args.Deed == AddMembers:
			return j.diary.Add(ctx, batch, Members(args.Depth-1))
		case args.Deed == AddChild:
			return j.addChild(ctx, batch, args.Depth-1)
		}
		return nil
	})
}

func (j jobs) callback(ctx context.Context, job *worker.Job, args struct {
	Status client.BatchStatus
	Depth  int
}) error {
	j.diary.CalledBack(string(job.Payload()))
	return j.run(job, func(parent *client.Batch) error {
		if args.Depth == 0 {
			return nil
		}
		return j.addChild(ctx, parent, args.Depth-1)
	})
}

// run writes down how a member's work ends, before Drover can know.
func (j jobs) run(job *worker.Job, work func(*client.Batch) error) error {
	batch, err := j.client.BatchOf(job.Payload())
	if err != nil {
		return fmt.Errorf("%w: %s", err, job.Payload())
	}
	err = work(batch)
	kind := Failed
	switch {
	case err == nil, errors.Is(err, client.ErrBatchFinished):
		kind, err = Succeeded, nil
	case errors.Is(err, ledger.GoneError{}):
		kind = Died
	}
	j.diary.write(Note{Kind: kind, Batch: batch.ID(), Member: job.ID})
	return err
}

func (j jobs) addChild(ctx context.Context, parent *client.Batch, depth int) error {
	child, err := parent.NewChild(ctx, Callbacks(depth))
	if err != nil {
		return err
	}
	j.diary.write(Note{Kind: Made, Batch: child.ID(), Parent: parent.ID()})
	// A fault now leaves the child open.
	time.Sleep(rand.N(20 * time.Millisecond))
	if err := j.diary.Add(ctx, child, Members(depth)); err != nil {
		return err
	}
	return j.diary.Close(ctx, child)
}
