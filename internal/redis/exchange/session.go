package exchange

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

var (
	joinScript     = script.Load(scripts, "join")
	exchangeScript = script.Load(scripts, "gate", "exchange")
)

// ErrFenced means that Redis no longer knows the worker, whose jobs have been
// recovered or lost. The next exchange registers it afresh.
var ErrFenced = errors.New("this worker's lease is gone")

// listsFreshFor is how long a `*` Queue goes on with the lists that it knows.
const listsFreshFor = 500 * time.Millisecond

// Session is one worker's numbered series of exchanges. One goroutine at a time
// may use it, except for Skew and Process.
type Session struct {
	queue   *store.Queue
	process atomic.Pointer[format.Process]
	joined  bool
	// number is that of the last exchange whose reply arrived. It goes on
	// rising after a fence, so that old tags never name new jobs.
	number int64
	// held has the tags in flight, as far as the worker knows.
	held map[string]struct{}

	lists     []config.List
	listsRead time.Time
	listsErr  error
	settings  *config.Settings
	version   string
	// skew is Redis's clock minus ours.
	skew atomic.Int64
}

// NewSession prepares a worker, and gives it an id. It does no I/O.
func NewSession(q *store.Queue, process format.Process) *Session {
	s := &Session{queue: q, held: map[string]struct{}{}}
	process.Queue = q.Config
	s.rename(process)
	return s
}

func (s *Session) rename(process format.Process) {
	process.ID = format.NewWorkerID(process.Name, process.PID)
	s.process.Store(&process)
	s.joined = false
	clear(s.held)
}

// Process describes the worker under its current id.
func (s *Session) Process() format.Process { return *s.process.Load() }

// Skew is what to add to this machine's time to get Redis's, by which every due time is set.
func (s *Session) Skew() time.Duration { return time.Duration(s.skew.Load()) }

// Exchange settles finished jobs and takes new ones. After any error but
// ErrFenced, the caller must send the same request again: it takes effect once.
func (s *Session) Exchange(ctx context.Context, request *Request) (*Reply, error) {
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	keys, args := s.arguments(request)
	sent := time.Now()
	raw, err := exchangeScript.Run(ctx, s.queue.Client, keys, args...).Slice()
	if err != nil {
		return nil, err
	}
	status := script.Text(raw[0])
	if status == "fenced" || status == "late" {
		s.number++
		s.rename(s.Process())
		return nil, ErrFenced
	}
	s.setClock(time.UnixMicro(script.Int(raw[5])), sent, time.Now())

	reply := &Reply{
		Role: Role(script.Text(raw[3])), Wait: time.Duration(script.Int(raw[4])) * time.Millisecond,
		Signal: format.ParseSignal(script.Text(raw[6])), Warning: errors.Join(script.Warning(raw[7]), s.listsErr), BreakerOpen: script.Int(raw[10]) == 1,
		lists: s.lists,
	}
	unsettled := script.Texts(raw[1])
	if status == "compare" {
		if reply.Jobs, err = s.readUnknown(ctx, unsettled); err != nil {
			return nil, err
		}
	} else {
		reply.Jobs = make([]store.Taken, 0, request.Want)
		for _, batch := range script.List(raw[2]) {
			reply.Jobs = appendTagged(reply.Jobs, s.number+1, script.Text(script.List(batch)[0]), script.List(script.List(batch)[1]))
		}
	}
	s.number++
	s.account(request, unsettled, reply)
	s.updateSettings(ctx, script.Text(raw[8]), script.Text(raw[9]), reply)
	return reply, nil
}

func (s *Session) prepare(ctx context.Context) error {
	if !s.joined {
		q, process := s.queue, s.Process()
		if _, err := q.Conn.Check(ctx); err != nil {
			return err
		}
		keys := []string{q.SpareKey(), q.RecordKey(process.ID), q.LeasesKey()}
		if err := joinScript.Run(ctx, q.Client, keys, s.lease(), store.Lease.Milliseconds(), s.number, store.ToJSON(process)).Err(); err != nil {
			return err
		}
		s.joined = true
	}
	if time.Since(s.listsRead) > listsFreshFor {
		// If Redis refuses to name the lists, the worker keeps to those that it knows rather than lose its lease.
		switch lists, err := s.queue.Lists(ctx); {
		case err == nil:
			s.lists, s.listsErr = lists, nil
		case store.IsRefusal(err):
			s.listsErr = fmt.Errorf("reading the names of the lists: %w", err)
		default:
			return err
		}
		s.listsRead = time.Now()
	}
	return nil
}

// setClock leaves the skew alone while Redis's time is consistent with it, since a slow reply says little.
func (s *Session) setClock(theirs, sent, received time.Time) {
	s.skew.Store(int64(min(max(s.Skew(), theirs.Sub(received)), theirs.Sub(sent))))
}

// readUnknown returns the jobs in the record that the worker does not know it
// holds: their reply was lost, or a failover has undone their outcome.
func (s *Session) readUnknown(ctx context.Context, tags []string) ([]store.Taken, error) {
	unknown := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		_, known := s.held[tag]
		return known
	})
	slices.SortFunc(unknown, store.CompareTags)
	return s.queue.ReadHeld(ctx, s.Process().ID, unknown)
}

// account updates the tags held, and reports the outcomes whose tags are still in the record.
func (s *Session) account(request *Request, unsettled []string, reply *Reply) {
	remains := make(map[string]bool, len(unsettled))
	for _, tag := range unsettled {
		remains[tag] = true
	}
	settle := func(outcome Outcome) {
		if remains[outcome.Tag] {
			reply.Blocked = append(reply.Blocked, outcome)
		} else {
			delete(s.held, outcome.Tag)
		}
	}
	for _, tag := range request.Acks {
		settle(Outcome{Tag: tag})
	}
	for _, outcome := range request.Outcomes {
		settle(outcome)
	}
	for _, job := range reply.Jobs {
		s.held[job.Tag] = struct{}{}
	}
}

func (s *Session) updateSettings(ctx context.Context, version, text string, reply *Reply) {
	var err error
	switch {
	case version == "" && s.settings != nil:
		err = s.queue.Restore(ctx, *s.settings)
	case version != "" && version != s.version:
		if reply.Settings, err = store.ParseSettings(text); err == nil {
			s.settings, s.version = reply.Settings, version
		}
	}
	reply.Warning = errors.Join(reply.Warning, err)
}

// Leave returns whatever the worker still holds to its list, and removes the worker.
func (s *Session) Leave(ctx context.Context) error {
	return s.queue.Leave(ctx, s.lease())
}

// lease is the worker's member of the leases set. It names the Queue, for whoever recovers the worker.
func (s *Session) lease() string { return s.queue.Config.Name + " " + s.process.Load().ID }
