package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// child is a contender's process, and what it has printed.
type child struct {
	cmd    *exec.Cmd
	done   atomic.Bool
	closed chan struct{}

	mu    sync.Mutex
	spans []span
}

// span is one run of goworker's Sleep job.
type span struct {
	start, end, due time.Time
	key             int
}

func command(env []string, argv ...string) *exec.Cmd {
	cmd := process.Command(ctx, argv)
	cmd.Env = append(os.Environ(), env...)
	return cmd
}

func start(cmd *exec.Cmd) *child {
	c := &child{cmd: cmd, closed: make(chan struct{})}
	cmd.Stderr = os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	go func() {
		defer close(c.closed)
		for lines.Scan() {
			var start, end, due int64
			var key int
			if lines.Text() == "done" {
				c.done.Store(true)
			} else if n, _ := fmt.Sscan(lines.Text(), &start, &end, &due, &key); n == 4 {
				c.mu.Lock()
				c.spans = append(c.spans, span{time.Unix(0, start), time.Unix(0, end), time.Unix(0, due), key})
				c.mu.Unlock()
			}
		}
	}()
	return c
}

func (c *child) kill() {
	check(process.SignalGroup(c.cmd.Process.Pid, syscall.SIGKILL))
	<-c.closed
	_ = c.cmd.Wait() // It was killed.
}

// memoryMB returns the resident memory now and at its peak. It needs Linux.
func (c *child) memoryMB() (now, peak float64) {
	status := must(must(procfs.NewProc(c.cmd.Process.Pid)).NewStatus())
	return float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6
}

// fleet is several Go workers.
type fleet []*child

func (l *lab) fleet(cfg config.Worker, size int) fleet {
	var f fleet
	for range size {
		f = append(f, l.drover(cfg))
	}
	leases := format.Collection{Key: keysOf(cfg).Own + "leases"}
	await(10*time.Millisecond, func() bool { return l.size(leases) == size })
	return f
}

func (f fleet) kill() {
	for _, c := range f {
		c.kill()
	}
}

// spans returns what the fleet has run so far, in the order in which it started.
func (f fleet) spans() []span {
	var spans []span
	for _, c := range f {
		c.mu.Lock()
		spans = append(spans, c.spans...)
		c.mu.Unlock()
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	return spans
}

func (f fleet) awaitSpans(count int) []span {
	await(100*time.Millisecond, func() bool { return len(f.spans()) >= count })
	return f.spans()
}
