package laravel

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

const (
	// tickEvery is how often an idle process goes round Laravel's loop, where it notices queue:restart.
	tickEvery = time.Second
	// choreTimeout bounds a request that has no job.
	choreTimeout = 30 * time.Second
)

// errRestarting has the Pool load the app again between jobs.
var errRestarting = &handler.Unavailable{Cause: capacity.Restarting, Detail: "a PHP process has ended, and another is loading the app"}

type process = resident.Process[reply]

// slot is the place of one process.
type slot struct {
	// php is the latest process that has become ready.
	php atomic.Pointer[process]
	// turn is held by whoever makes requests of the process or replaces it.
	turn chan struct{}
	// worked means that a job has come since the last tick was due. It needs the turn.
	worked bool
	// diedInHook is the tag of the job in whose failed() the last process ended.
	diedInHook string
}

func (s *slot) take(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *slot) release() { <-s.turn }

// serve makes a process the slot's, once it can run jobs.
func (s *slot) serve(ctx context.Context, php *process) error {
	_, err := php.Await(ctx, request{Do: doServe}, resident.EventReady)
	if err == nil {
		s.php.Store(php)
	}
	return err
}

// ask makes a request that has no job. The end of ctx does not cut it short, which would kill the process.
func (s *slot) ask(ctx context.Context, asked request, event string) (reply, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), choreTimeout)
	defer cancel()
	return s.php.Load().Await(ctx, asked, event)
}

// Recover implements handler.Preparer.
func (r *Runner) Recover(ctx context.Context, slot int) error {
	s := &r.slots[slot]
	if err := s.take(ctx); err != nil {
		return err
	}
	defer s.release()
	return r.tick(ctx, s)
}

// tick replaces a process that has ended, and returns a *handler.Unavailable unless Laravel would run a job.
func (r *Runner) tick(ctx context.Context, s *slot) error {
	if !s.php.Load().Alive() {
		if err := r.boot(ctx, s); err != nil {
			return r.cannotBoot(err)
		}
	}
	switch done, err := s.ask(ctx, request{Do: doTick}, eventDone); {
	case err != nil:
		return errRestarting
	case done.State == stateRefused:
		return refusal(done)
	default:
		return nil
	}
}

func refusal(done reply) error {
	return &handler.Unavailable{Cause: capacity.StockPause, Detail: done.Message, AllSlots: true}
}

func (r *Runner) tickWhileIdle(ctx context.Context, s *slot) {
	for sleep(ctx, tickEvery) && s.take(ctx) == nil {
		if !s.worked {
			_ = r.tick(ctx, s) // The next job finds out for itself.
		}
		s.worked = false
		s.release()
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// PID implements handler.Resident.
func (r *Runner) PID(slot int) int {
	if php := r.slots[slot].php.Load(); php.Alive() {
		return php.PID
	}
	return 0
}

// Stop implements handler.Resident.
func (r *Runner) Stop(slot int) {
	if php := r.slots[slot].php.Load(); php != nil {
		php.Stop()
	}
}
