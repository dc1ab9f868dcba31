package php

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// exitGrace is how long an idle process has for the app's destructors and shutdown functions.
const exitGrace = 2 * time.Second

// resident is one PHP process with the app loaded. One goroutine uses it at a time.
type resident struct {
	requests *os.File
	// replies is closed after eventGone.
	replies chan reply
	stderr  *stderr
	kill    context.CancelFunc
	// doomed is closed once the process has ended or is being killed.
	doomed <-chan struct{}

	forks bool
	// dirtyExit is the library's class for a job that died, and empty if the app has no library.
	dirtyExit string
}

// boot starts PHP and waits for the app to load. The process lives until life ends, and ctx bounds the wait.
func boot(ctx, life context.Context, command, env []string) (*resident, error) {
	r, err := start(life, command, env)
	if err != nil {
		return nil, fmt.Errorf("starting PHP (handler.php.command): %w", err)
	}
	defer context.AfterFunc(ctx, r.kill)()
	_, _ = r.requests.Write(program()) // If PHP has gone, its last reply says why.
	var fatal string
	for reply := range r.replies {
		switch reply.Event {
		case eventReady:
			r.forks, r.dirtyExit = reply.Forks, reply.Class
			r.stderr.take()
			return r, nil
		case eventFatal:
			fatal = reply.Message
		case eventGone:
			err = errors.New(withCause("PHP "+reply.String()+" while loading the app", cmp.Or(fatal, r.stderr.take())))
		}
	}
	return nil, cmp.Or(context.Cause(ctx), err)
}

func start(life context.Context, command, env []string) (*resident, error) {
	requestsOut, requestsIn, err1 := os.Pipe()
	repliesOut, repliesIn, err2 := os.Pipe()
	stderrOut, stderrIn, err3 := os.Pipe()
	defer closeAll(requestsOut, stderrIn)

	life, kill := context.WithCancel(life)
	cmd := process.Command(life, slices.Concat(command, []string{"-r", loader}))
	cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stdout, stderrIn
	cmd.ExtraFiles = []*os.File{requestsOut, repliesIn}
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		closeAll(requestsIn, repliesOut, repliesIn, stderrOut)
		return nil, err
	}

	r := &resident{
		requests: requestsIn, replies: make(chan reply, 8), stderr: relay(stderrOut, os.Stderr),
		kill: kill, doomed: life.Done(),
	}
	go r.read(repliesOut)
	go func() {
		_ = cmd.Wait() // ProcessState says more.
		kill()
		// Whatever a job started has inherited the pipes, so their end is no sign of the process's.
		_, _ = repliesIn.Write(append([]byte{'\n'}, line(reply{Event: eventGone, exit: exitOf(cmd.ProcessState)})...))
		closeAll(requestsIn, repliesIn)
	}()
	return r, nil
}

func (r *resident) read(pipe io.ReadCloser) {
	defer close(r.replies)
	defer pipe.Close()
	for lines := bufio.NewReader(pipe); ; {
		text, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var next reply
		if len(text) > 1 && json.Unmarshal(text, &next) == nil {
			r.replies <- next
		}
		if next.Event == eventGone {
			return
		}
	}
}

// send leaves errors to the replies, which say how the process ended.
func (r *resident) send(header request, payload string) {
	header.Bytes = len(payload)
	_, _ = r.requests.Write(append(line(header), payload...))
}

func (r *resident) alive() bool {
	select {
	case <-r.doomed:
		return false
	default:
		return true
	}
}

// stop ends an idle process and waits for it.
func (r *resident) stop() {
	closeAll(r.requests)
	defer time.AfterFunc(exitGrace, r.kill).Stop()
	for range r.replies {
		// Its last words are of no use.
	}
}

// ending is what became of one request.
type ending struct {
	exit
	// result is the JSON that perform returned, and empty if it did not return.
	result string
	// cause is the fatal error or, failing that, the end of stderr.
	cause string
	// orphaned means that the fork's parent died under it.
	orphaned bool
	// unforked is why no fork could be made.
	unforked string
}

// exchange makes a request and follows it to its end, killing it if ctx ends
// first. It asks isFinal about an exception while the fork still holds it.
func (r *resident) exchange(ctx context.Context, header request, payload string, isFinal func(thrown reply) bool) ending {
	// Only an unwell process leaves a payload unread for long.
	unblock := context.AfterFunc(ctx, r.kill)
	r.send(header, payload)
	unblock()

	var end ending
	fork, done := 0, ctx.Done()
	for {
		var next reply
		select {
		case <-done:
			done = nil
			r.killJob(fork)
			continue
		case received, open := <-r.replies:
			if next = received; !open {
				next = reply{Event: eventGone, exit: exit{Signal: syscall.SIGKILL}}
			}
		}
		switch next.Event {
		case eventForked:
			fork = next.PID
		case eventUnforked:
			return ending{unforked: next.Message}
		case eventReturned:
			end.result = next.Result
		case eventFatal:
			end.cause = next.Message
		case eventThrew:
			answer := doRetry
			if isFinal(next) {
				answer = doBury
			}
			r.send(request{Do: answer}, "")
		case eventGone, eventEnded:
			if end.orphaned = r.forks && next.Event == eventGone; end.orphaned {
				r.killJob(fork)
			}
			end.exit, end.cause = next.exit, cmp.Or(end.cause, r.stderr.take())
			return end
		}
	}
}

// killJob kills a fork with all that it started. Where there is none, the job is in the process itself.
func (r *resident) killJob(fork int) {
	if fork <= 1 {
		r.kill()
		return
	}
	// Either may have gone, and a PHP without the posix extension makes no group.
	_ = syscall.Kill(fork, syscall.SIGKILL)
	_ = process.SignalGroup(fork, syscall.SIGKILL)
}

func exitOf(state *os.ProcessState) exit {
	if state == nil {
		return exit{Code: -1}
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exit{Signal: status.Signal()}
	}
	return exit{Code: state.ExitCode()}
}

func withCause(what, cause string) string {
	if cause == "" {
		return what
	}
	return what + ": " + cause
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // A pipe has nothing to flush, and may be nil or closed already.
	}
}
