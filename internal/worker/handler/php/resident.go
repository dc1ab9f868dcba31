package php

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// exitGrace is how long an idle process has for the app's destructors and
// shutdown functions, and how long a busy one has to report a killed fork.
const exitGrace = 2 * time.Second

// resident is one PHP process with the app loaded. One goroutine makes its requests.
type resident struct {
	pid      int
	requests *os.File
	// replies is closed after eventGone.
	replies chan reply
	stderr  *process.Stderr
	kill    context.CancelFunc
	// killed is closed once the process has ended or is being killed, and exited only once it has ended.
	killed <-chan struct{}
	exited chan struct{}

	forks bool
	// dirtyExit is the library's class for a job that died, and empty if the app has no library.
	dirtyExit string
}

// loadError is the end of a PHP process that was loading the app.
type loadError struct {
	exit exit
	// cause is in the app's words, which can hold a secret.
	cause string
}

func (e *loadError) summary() string { return "PHP " + e.exit.String() + " while loading the app" }
func (e *loadError) Error() string   { return withCause(e.summary(), e.cause) }

// await makes a request of a process that is loading the app, and waits for its answer. It kills the process if ctx ends first.
func (r *resident) await(ctx context.Context, header request, event string) (reply, error) {
	defer context.AfterFunc(ctx, r.kill)()
	r.send(header, "")
	failed := &loadError{exit: exit{Signal: syscall.SIGKILL}}
	for next := range r.replies {
		switch next.Event {
		case event:
			return next, nil
		case eventFatal:
			failed.cause = next.Message
		case eventGone:
			failed.exit, failed.cause = next.exit, cmp.Or(failed.cause, r.stderr.Take())
		}
	}
	return reply{}, cmp.Or[error](context.Cause(ctx), failed)
}

// serve returns once the process can run jobs.
func (r *resident) serve(ctx context.Context) error {
	ready, err := r.await(ctx, request{Do: doServe}, eventReady)
	r.forks, r.dirtyExit = ready.Forks, ready.Class
	r.stderr.Take()
	return err
}

// start has PHP load the app, and does not wait for that. The process lives until the runner is closed, and ctx bounds the start.
func (r *Runner) start(ctx context.Context) (*resident, error) {
	requestsOut, requestsIn, err1 := os.Pipe()
	repliesOut, repliesIn, err2 := os.Pipe()
	stderr, stderrIn, err3 := process.NewStderr()
	defer closeAll(requestsOut, stderrIn)

	life, kill := context.WithCancel(r.life)
	cmd := process.Command(life, slices.Concat(r.command, []string{"-r", loader}))
	cmd.Env, cmd.Stdout, cmd.Stderr = r.env, r.stdout, stderrIn
	cmd.ExtraFiles = []*os.File{requestsOut, repliesIn}
	err := cmp.Or(err1, err2, err3)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		closeAll(requestsIn, repliesOut, repliesIn)
		return nil, fmt.Errorf("starting PHP (handler.php.command): %w", err)
	}

	php := &resident{
		pid: cmd.Process.Pid, requests: requestsIn, replies: make(chan reply, 8), stderr: stderr,
		kill: kill, killed: life.Done(), exited: make(chan struct{}),
	}
	go php.read(repliesOut)
	go func() {
		_ = cmd.Wait() // ProcessState says more.
		kill()
		close(php.exited)
		closeAll(requestsIn)
		// Whatever a job started has inherited the pipes, so their end is no sign of the process's.
		_, _ = repliesIn.Write(append([]byte{'\n'}, line(reply{Event: eventGone, exit: exitOf(cmd.ProcessState)})...))
		closeAll(repliesIn)
	}()
	closeAll(requestsOut) // A write then fails once PHP has gone, and its last reply says why.
	defer context.AfterFunc(ctx, kill)()
	_, _ = requestsIn.Write(program())
	return php, nil
}

// read gives up on a process that writes too long a line.
func (r *resident) read(pipe io.ReadCloser) {
	defer close(r.replies)
	defer r.kill()
	defer pipe.Close()
	lines := bufio.NewScanner(pipe)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		var next reply
		if len(lines.Bytes()) > 0 && json.Unmarshal(lines.Bytes(), &next) == nil {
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
	_, _ = r.requests.Write(line(header))
	_, _ = r.requests.WriteString(payload)
}

// alive may be called on nil.
func (r *resident) alive() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.killed:
		return false
	default:
		return true
	}
}

// stop ends the process and waits for it. An idle one exits in its own time.
func (r *resident) stop() {
	closeAll(r.requests)
	defer time.AfterFunc(exitGrace, r.kill).Stop()
	<-r.exited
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
