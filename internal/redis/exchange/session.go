package exchange

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

var (
	exchangeScript     = exchangeWith(script.Read(scripts, "no_lanes"))
	laneExchangeScript = exchangeWith(lanes.Library + script.Read(scripts, "lanes_take", "lanes"))
)

func exchangeWith(lanePart string) *redis.Script {
	return script.New(script.Heads, store.FinishedLibrary,
		script.Read(scripts, "keys", "breaker", "gate", "take", "role", "finished", "cancels"), lanePart, script.Read(scripts, "exchange"))
}

// ErrFenced means that the worker's lease lapsed, and its jobs belong to
// others. The next exchange registers it afresh.
var ErrFenced = errors.New("this worker's lease is gone")

// Session is one worker's numbered series of exchanges. One goroutine at a time
// may use it, except for Skew, Process and Renew.
type Session struct {
	queue   *store.Queue
	process atomic.Pointer[format.Process]
	// number is that of the last exchange whose reply arrived. It goes on
	// rising after a fence, so that old tags never name new jobs.
	number int64
	// inFlight has the payloads in flight, by tag, as far as the worker knows.
	inFlight     map[string]string
	registration registration

	lists      lists
	lanes      laneWork
	settings   settings
	memory     store.MemoryWatch
	clock      clock
	earlyTrial earlyTrial
	// unsentHooks is news that Redis may not have had.
	unsentHooks store.HookNews
	// droppedFinished is when this worker last had the Queue's finished jobs make way.
	droppedFinished time.Time
}

// registration is what Redis knows of the worker under its current id.
type registration struct {
	joined bool
	// lost means that Redis's record and the worker's have yet to be compared.
	lost bool
	// lastSeen is Redis's time at the last exchange.
	lastSeen    time.Time
	capacity    *capacity.Report
	concurrency int
}

// NewSession prepares a worker, and gives it an id. It does no I/O.
func NewSession(q *store.Queue, process format.Process) *Session {
	s := &Session{queue: q, inFlight: map[string]string{}}
	process.Queue = q.Config
	s.rename(process)
	return s
}

func (s *Session) rename(process format.Process) {
	process.ID = format.NewWorkerID(process.Name, process.PID)
	s.process.Store(&process)
	s.registration = registration{}
	clear(s.inFlight)
	clear(s.lanes.declared)
}

// Process describes the worker under its current id.
func (s *Session) Process() format.Process { return *s.process.Load() }

// Skew is what to add to this machine's time to get Redis's, by which every due time is set.
func (s *Session) Skew() time.Duration { return time.Duration(s.clock.skew.Load()) }

// Exchange ends finished jobs and takes new ones. After any error but
// ErrFenced, the caller must send the same request again: it takes effect once.
func (s *Session) Exchange(ctx context.Context, request *Request) (*Reply, error) {
	reply, err := s.try(ctx, request)
	if errors.Is(err, errUnknown) {
		s.registration.joined, s.registration.lost, s.registration.capacity = false, true, nil
		reply, err = s.try(ctx, request)
	}
	if errors.Is(err, ErrFenced) {
		s.number++
		s.rename(s.Process())
	}
	return reply, err
}

func (s *Session) try(ctx context.Context, request *Request) (*Reply, error) {
	if err := s.join(ctx); err != nil {
		return nil, err
	}
	if err := s.lists.refresh(ctx, s.queue, s.settings.current); err != nil {
		return nil, err
	}
	keys, args := s.arguments(request)
	call, sent := exchangeScript, time.Now()
	if s.lanes.layout != nil {
		call = laneExchangeScript
	}
	raw, err := call.Run(ctx, s.queue.Client, keys, args...).Slice()
	if err != nil {
		return nil, err
	}
	answer, err := decode(raw)
	if err != nil {
		return nil, err
	}
	s.clock.observe(answer.now, sent, time.Now())
	if answer.compare {
		if answer.Jobs, err = s.readUnknown(ctx, answer.tags); err != nil {
			return nil, err
		}
	}
	return s.accept(ctx, request, answer), nil
}

// readUnknown returns the jobs in the record that the worker does not know it
// holds: their reply was lost, or a failover has undone their outcome.
func (s *Session) readUnknown(ctx context.Context, tags []string) ([]store.Taken, error) {
	unknown := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		_, known := s.inFlight[tag]
		return known
	})
	slices.SortFunc(unknown, store.CompareTags)
	return s.queue.ReadInFlight(ctx, s.Process().ID, unknown)
}

// accept moves the session past an exchange. Nothing in it may fail, or the exchange would be resent.
func (s *Session) accept(ctx context.Context, request *Request, answer *answer) *Reply {
	reply := &answer.Reply
	s.number++
	s.account(request, answer.tags, reply)
	s.replaceCancelled(answer)
	s.claimHooks(ctx, request.Hooks, reply)
	switch {
	case answer.trial && reply.Granted:
		reply.Trial = request.Ask
	case answer.trial && len(reply.Jobs) > 0:
		reply.Trial = reply.Jobs[len(reply.Jobs)-1].Tag
	}
	s.earlyTrial = s.earlyTrial.after(request.Permits.Trial).given(reply)
	s.lists.advance(request.Permits.Unused, len(reply.Jobs))
	reply.Within = s.lanes.receive(answer)

	if s.registration.lost {
		reply.Warning = errors.Join(reply.Warning, errUnknown)
	}
	s.registration = registration{joined: true, lastSeen: answer.now, capacity: new(request.Capacity), concurrency: s.Process().Concurrency}
	reply.Signal = s.readOtherSignals(ctx, request.Beat, reply.Signal)
	reply.Warning = errors.Join(reply.Warning, s.lists.err, s.settings.update(ctx, s.queue, answer))
	if reply.Settings != nil {
		s.lanes.setLayout(lane.NewLayout(*reply.Settings, s.queue.Config), s.queue, s.inFlight)
	}
	reply.lists, reply.hasLanes = s.lanes.served(s.lists.all), s.lanes.layout != nil
	reply.Overfull = s.memory.Check(ctx, s.queue.Keyspace, s.addedBytes(request))
	reply.Warning = errors.Join(reply.Warning, s.dropFinishedIfShort(ctx, request))
	return reply
}

// addedBytes is the size of what may have made Redis grow.
func (s *Session) addedBytes(request *Request) (bytes int) {
	for _, outcome := range request.Outcomes {
		bytes += outcome.Bytes()
	}
	for _, entry := range request.Finished {
		bytes += len(entry.Packed)
	}
	if s.lanes.sorter != nil {
		bytes += s.lanes.sorter.Bytes()
	}
	return bytes
}

// account updates the jobs in flight, and reports the outcomes whose tags are still in the record.
func (s *Session) account(request *Request, remaining []string, reply *Reply) {
	remains := make(map[string]bool, len(remaining))
	for _, tag := range remaining {
		remains[tag] = true
	}
	end := func(outcome Outcome) {
		if remains[outcome.Tag] {
			reply.Refused = append(reply.Refused, outcome)
		} else {
			delete(s.inFlight, outcome.Tag)
		}
	}
	for _, tag := range request.Acks {
		end(Outcome{Tag: tag})
	}
	for _, outcome := range request.Outcomes {
		end(outcome)
	}
	for _, job := range reply.Jobs {
		s.inFlight[job.Tag] = job.Payload
	}
}
