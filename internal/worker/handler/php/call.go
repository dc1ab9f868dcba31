package php

import (
	"cmp"
	"context"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

// ending is what became of one request.
type ending struct {
	resident.Exit
	// accepted means that the process lived to read the request.
	accepted bool
	// fork is the id of the process that was forked for it, or zero.
	fork int
	// unforked is why no fork could be made.
	unforked string
	// result is the JSON that perform returned, and empty if it did not return.
	result string
	// cause is the fatal error or, failing that, the end of stderr.
	cause string
	// orphaned means that the fork's parent died under it.
	orphaned bool
}

// call makes a request and follows it to its end, killing it if ctx ends
// first. It asks isFinal about an exception while the fork still holds it.
func (a *loadedApp) call(ctx context.Context, header request, payload string, isFinal func(thrown reply) bool) ending {
	// Only an unwell process leaves a payload unread for long.
	unblock := context.AfterFunc(ctx, a.Kill)
	header.Bytes = len(payload)
	a.Send(header, payload)
	unblock()

	var end ending
	for done := ctx.Done(); ; {
		switch next, ok := a.Next(done); {
		case !ok:
			done = nil
			a.killJob(end.fork)
			// The job may have stopped its parent.
			defer time.AfterFunc(resident.ExitGrace, a.Kill).Stop()
		case a.follow(&end, next, isFinal):
			return end
		}
	}
}

// follow adds a reply to the ending, and reports whether it was the request's last.
func (a *loadedApp) follow(end *ending, next reply, isFinal func(thrown reply) bool) (last bool) {
	switch next.Event {
	case resident.EventAccepted:
		end.accepted = true
	case eventForked:
		end.fork = next.PID
	case eventUnforked:
		end.unforked = next.Message
		return true
	case eventReturned:
		end.result = next.Result
	case resident.EventFatal:
		end.cause = next.Message
	case resident.EventThrew:
		answer := doRetry
		if isFinal(next) {
			answer = doFail
		}
		a.Send(request{Do: answer}, "")
	case resident.EventGone, eventEnded:
		end.orphaned = a.forks && next.Event == resident.EventGone
		if end.orphaned {
			// A fork that has yet to report is still in its parent's group.
			_ = process.SignalGroup(a.PID, syscall.SIGKILL)
			a.killJob(end.fork)
		}
		end.Exit, end.cause = next.Exit, cmp.Or(end.cause, a.Stderr.Take())
		return true
	}
	return false
}

// killJob kills a fork with all that it started, with no TERM first, as
// php-resque's worker does. Where there is no fork, the job is in the process itself.
func (a *loadedApp) killJob(fork int) {
	if fork <= 1 {
		a.Kill()
		return
	}
	// Either may have gone, and a PHP without the posix extension makes no group.
	_ = syscall.Kill(fork, syscall.SIGKILL)
	_ = process.SignalGroup(fork, syscall.SIGKILL)
}
