// Package resident starts PHP processes that keep an app loaded, and talks to them, for the php and laravel handlers.
package resident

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

// ExitGrace is how long an idle process has for the app's destructors and
// shutdown functions, and how long a busy one has to report a killed fork.
const ExitGrace = 2 * time.Second

// maxJoined is the longest payload that is copied to go in one write with its request.
const maxJoined = 32 << 10

// Launch is how to start a process.
type Launch struct {
	// Handler is the field of the Queue that has the command.
	Handler string
	// Command is `php` if it is empty.
	Command, Env []string
	Stdout       *os.File
	Program      []byte
}

// Replier is a struct that embeds Reply.
type Replier interface{ common() Reply }

// Process is one PHP process, whose replies are of type R. One goroutine at a time makes its requests.
type Process[R Replier] struct {
	PID    int
	Stderr *process.Stderr
	// Kill ends the process and its group.
	Kill context.CancelFunc

	requests *os.File
	// replies is closed after EventGone.
	replies chan R
	// killed is closed once the process has ended or is being killed, and exited only once it has ended.
	killed <-chan struct{}
	exited chan struct{}
}

// Start has PHP load the app, and does not wait for that. ctx bounds the start, and life the process.
func Start[R Replier](ctx, life context.Context, launch Launch) (*Process[R], error) {
	requestsOut, requestsIn, err1 := os.Pipe()
	repliesOut, repliesIn, err2 := os.Pipe()
	stderr, stderrIn, err3 := process.NewStderr()
	defer closeAll(requestsOut, stderrIn)

	if len(launch.Command) == 0 {
		launch.Command = []string{"php"}
	}
	life, kill := context.WithCancel(life)
	cmd := process.Command(life, slices.Concat(launch.Command, []string{"-r", loader}))
	cmd.Env, cmd.Stdout, cmd.Stderr = launch.Env, launch.Stdout, stderrIn
	cmd.ExtraFiles = []*os.File{requestsOut, repliesIn}
	err := cmp.Or(err1, err2, err3)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		closeAll(requestsIn, repliesOut, repliesIn)
		return nil, fmt.Errorf("starting PHP (handler.%s.command): %w", launch.Handler, err)
	}

	p := &Process[R]{
		PID: cmd.Process.Pid, Stderr: stderr, Kill: kill,
		requests: requestsIn, replies: make(chan R, 8), killed: life.Done(), exited: make(chan struct{}),
	}
	go p.read(repliesOut)
	go func() {
		_ = cmd.Wait() // ProcessState says more.
		kill()
		close(p.exited)
		closeAll(requestsIn)
		// Whatever a job started has inherited the pipes, so their end is no sign of the process's.
		_, _ = repliesIn.Write(append([]byte{'\n'}, gone(exitOf(cmd.ProcessState))...))
		closeAll(repliesIn)
	}()
	closeAll(requestsOut) // A write then fails once PHP has gone, and its last reply says why.
	defer context.AfterFunc(ctx, kill)()
	_, _ = requestsIn.Write(launch.Program)
	return p, nil
}

func gone(exit Exit) []byte { return line(Reply{Event: EventGone, Exit: exit}) }

// read gives up on a process that writes too long a line.
func (p *Process[R]) read(pipe io.ReadCloser) {
	defer close(p.replies)
	defer p.Kill()
	defer pipe.Close()
	lines := bufio.NewScanner(pipe)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		var next R
		if len(lines.Bytes()) == 0 || json.Unmarshal(lines.Bytes(), &next) != nil {
			continue
		}
		p.replies <- next
		if next.common().Event == EventGone {
			return
		}
	}
}

// Next waits for a reply, and reports false if stop comes first. A process that has ended answers EventGone for ever.
func (p *Process[R]) Next(stop <-chan struct{}) (next R, ok bool) {
	select {
	case <-stop:
		return next, false
	case next, open := <-p.replies:
		if !open {
			_ = json.Unmarshal(gone(Exit{Signal: syscall.SIGKILL}), &next) // R has those fields.
		}
		return next, true
	}
}

// Send writes a request, which is a line of JSON that states the length of the payload after it.
// It leaves errors to the replies, which say how the process ended.
func (p *Process[R]) Send(request any, payload string) {
	header := line(request)
	if len(payload) <= maxJoined {
		_, _ = p.requests.Write(append(header, payload...))
		return
	}
	_, _ = p.requests.Write(header)
	_, _ = p.requests.WriteString(payload)
}

// Alive may be called on nil.
func (p *Process[R]) Alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.killed:
		return false
	default:
		return true
	}
}

// Stop ends the process and waits for it. An idle one exits in its own time.
func (p *Process[R]) Stop() {
	closeAll(p.requests)
	defer time.AfterFunc(ExitGrace, p.Kill).Stop()
	<-p.exited
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // A pipe has nothing to flush, and may be nil or closed already.
	}
}
