package batches

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Event is what a callback waits for.
type Event string

// The events, as batches.lua names them.
const (
	Success  Event = "success"
	Death    Event = "death"
	Complete Event = "complete"
	Settled  Event = "settled"
)

// Callback is a job that is enqueued at an event, with the batch's Status before its own arguments.
type Callback struct {
	Event Event
	format.Spec
}

// ErrFinished means that a batch takes no more members.
var ErrFinished = errors.New("the batch takes no more members")

// refusals are fill.lua's.
var refusals = map[string]error{
	"missing":   ErrMissing,
	"finished":  fmt.Errorf("%w: it has finished", ErrFinished),
	"cancelled": fmt.Errorf("%w: it has been cancelled", ErrFinished),
	"abandoned": fmt.Errorf("%w: it was given up before it was closed", ErrFinished),
	"repeated":  fmt.Errorf("%w: another run of this job has already succeeded", ErrFinished),
	"deep":      errors.New("batches may be nested only 100 deep"),
	"wordy":     errors.New("a batch's description may have only 1,000 bytes"),
}

// creator is the filler that holds a batch open from its making.
const creator = "creator"

// step is one call of fill.lua.
type step struct {
	creating            bool
	parent, description string
	filler              string
	closing             bool
	callbacks           script.Args
	pushes              []store.Push
}

func (b Batch) fill(ctx context.Context, s step) error {
	if b.ID() == "" {
		return ErrMissing
	}
	args := script.Args{b.Key, s.creating, s.parent, s.description, string(b.Owner), s.filler, s.closing}
	if s.callbacks == nil {
		s.callbacks.Add(0)
	}
	args.Add(s.callbacks...)
	args.Add(len(s.pushes))
	for _, push := range s.pushes {
		args.Add(b.Space.Keys.List(push.List).Key)
		args.AddAll(push.IDs)
		args.AddWrites(push.Writes)
	}
	reply, err := fillScript.Run(ctx, b.Space.Client, nil, args...).Text()
	if err != nil {
		return err
	}
	return refusals[reply]
}

// New makes an open batch.
func New(ctx context.Context, space *store.Keyspace, description string, callbacks []Callback) (Batch, error) {
	batch := Named(space, format.NewID())
	return batch, batch.create(ctx, nil, description, callbacks)
}

// NewChild makes an open batch that this one waits for. If there is an Owner, the child is given up unless it is closed before that job ends.
func (b Batch) NewChild(ctx context.Context, description string, callbacks []Callback) (Batch, error) {
	child := b.Relative(format.NewID())
	return child, child.create(ctx, &b, description, callbacks)
}

func (b Batch) create(ctx context.Context, parent *Batch, description string, callbacks []Callback) error {
	batching, err := b.batching()
	if err != nil {
		return err
	}
	if !utf8.ValidString(description) {
		return errors.New("a batch's description must be UTF-8")
	}
	first, parentKey := step{creating: true, description: description, filler: creator}, ""
	if parent != nil {
		first.parent, parentKey = parent.ID(), parent.Key
	}
	first.callbacks.Add(len(callbacks))
	for _, callback := range callbacks {
		if err := store.Validate(callback.Spec); err != nil {
			return fmt.Errorf("the %s callback: %w", callback.Event, err)
		}
		job := batching.Callback(callback.Spec, parentKey, time.Now())
		first.callbacks.Add(string(callback.Event), job.ID)
		first.callbacks.Add(script.Command(outcome.EnqueueWords(b.Space.Keys, job))...)
	}
	return b.fill(ctx, first)
}

func (b Batch) batching() (format.Batching, error) {
	batching, ok := b.Space.Format.(format.Batching)
	if !ok {
		return nil, fmt.Errorf("jobs in the %s format cannot be in a batch", b.Space.Scope.Format)
	}
	return batching, nil
}

// Add enqueues jobs as members, as Keyspace.Enqueue does. Each becomes a member in the step that stores it.
func (b Batch) Add(ctx context.Context, specs ...format.Spec) ([]string, error) {
	if _, err := b.batching(); err != nil {
		return nil, err
	}
	enrol := func(job *format.Job) string { return job.Enrol(b.Key) }
	return b.Space.EnqueueWith(specs, enrol, func(pushes []store.Push) error { return b.fill(ctx, step{pushes: pushes}) })
}

// Close says that the batch's maker has added all its members. It may be repeated.
func (b Batch) Close(ctx context.Context) error {
	return b.fill(ctx, step{filler: creator, closing: true})
}
