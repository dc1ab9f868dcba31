package chaos_test

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

const (
	// hang is the manner of a job that gets no order.
	hang = "hang"
	// everyProcess stands for a process id.
	everyProcess = 0
	// fatalCrashes make a job dead.
	fatalCrashes = 5
)

var orders = map[ledger.Event]string{ledger.Succeeded: "succeed", ledger.Failed: "fail", ledger.Refused: "refuse", ledger.Discarded: "vanish"}

// director decides what every job does, and keeps the ledger for it, so that the app of each
// handler is a few lines. A job sends a line with its process id and payload, and gets a line with an order.
type director struct {
	outage atomic.Bool
	// gathered counts the Gather jobs that are waiting.
	gathered atomic.Int64
	// holds has a channel for each Ending whose jobs have to wait.
	holds sync.Map
}

func (d *director) hold(ending ledger.Ending) { d.holds.Store(ending, make(chan struct{})) }

func (d *director) release(ending ledger.Ending) {
	hold, _ := d.holds.LoadAndDelete(ending)
	close(hold.(chan struct{}))
}

// startDirector serves one pod's jobs, and returns the port.
func (c *combination) startDirector(p *pod) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c, err)
	var serving sync.WaitGroup
	c.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { c.direct(p, conn) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func (c *combination) direct(p *pod, conn net.Conn) {
	defer conn.Close()
	c.causes.Add(1)
	pid, job, heard := c.hear(conn)
	if !heard {
		return
	}
	plan, this := planOf(job), p.run(job)
	c.noteTimeouts(c.withTrail(p, job))
	p.book.Record(plan.ID, this.number, ledger.Started)
	defer func() {
		if p.isDying(pid) || p.isDying(everyProcess) {
			c.record.excuse(jobInFlight{run: this, tag: conn.RemoteAddr().String(), lastChance: job.Marks().SuspectCrashes > 0})
		}
	}()

	end := plan.End(this.number)
	if plan.Manner == hang && end == ledger.Failed && c.handler.name == "ruby" && c.cfg.DrainTimeout < ages {
		c.excuseProcess(p, pid) // A timeout leaves the runner's other jobs only the drain timeout.
	}
	if !c.keepRunning(p, conn, plan, end) {
		p.book.Record(plan.ID, this.number, ledger.Interrupted)
		return
	}
	order := orders[end]
	switch {
	case c.director.outage.Load() && job.Class != ledger.FollowUpClass:
		end, order = ledger.Failed, orders[ledger.Failed]
	case end == ledger.Failed:
		order = cmp.Or(plan.Manner, order)
	case end == ledger.Crashed:
		order = plan.Manner
		c.expectCrash(p, pid, this.attempt)
	}
	p.book.Record(plan.ID, this.number, end)
	fmt.Fprintln(conn, order)
}

// hear reads a job's line. A job that is killed may not get to the end of it.
func (c *combination) hear(conn net.Conn) (pid int, job format.Job, heard bool) {
	line, err := bufio.NewReader(conn).ReadString('\n')
	digits, payload, _ := strings.Cut(strings.TrimSpace(line), " ")
	job.Payload = payload
	if err != nil || format.For(c.cfg.Queue.Keyspace).Parse(&job, "") != nil {
		return 0, job, false
	}
	pid, err = strconv.Atoi(digits)
	assert.NoError(c, err)
	assert.Equal(c, planOf(job).Padding, len(gjson.Get(job.Args, "6").Str), "the length of a job's last argument")
	return pid, job, true
}

// keepRunning waits for as long as the plan says, and reports whether the job is still there.
func (c *combination) keepRunning(p *pod, conn net.Conn, plan ledger.Plan, end ledger.Event) bool {
	gone, done := make(chan struct{}), make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1)) // The job says no more, so this waits for its end.
		close(gone)
	}()
	if hold, held := c.director.holds.Load(plan.Ending); held {
		done = hold.(chan struct{})
	} else if plan.Manner != hang || end != ledger.Failed {
		time.AfterFunc(time.Duration(plan.Millis)*time.Millisecond, func() { close(done) })
	}
	if plan.Ending == ledger.Gather {
		c.director.gathered.Add(1)
		defer c.director.gathered.Add(-1)
	}
	select {
	case <-done:
		return true
	case <-gone:
	case <-p.exited:
	}
	return false
}

// expectCrash comes before the order to crash.
func (c *combination) expectCrash(p *pod, pid int, this attempt) {
	earlier := slices.DeleteFunc(c.entries(), func(entry ledger.Entry) bool {
		return entry.Event != ledger.Crashed || runOf(entry).attempt != this
	})
	// A fault can stop the job in the same moment, and then that crash does not count.
	assert.Less(c, len(earlier), fatalCrashes+len(c.steps), "a job that crashes its process is never charged")
	if c.handler.name == "go" {
		p.poisoned.Store(true)
	}
	c.excuseProcess(p, pid)
}

// excuseProcess lets the jobs of a process that is about to end run again: those that its worker holds, and any that it still starts.
func (c *combination) excuseProcess(p *pod, pid int) {
	p.dying.Store(pid, true)
	c.await("Redis answers", func() bool {
		inFlight, _, err := c.holdings(p.worker)
		c.record.excuse(inFlight...)
		return err == nil
	})
}

func (p *pod) isDying(pid int) bool {
	_, dying := p.dying.Load(pid)
	return dying
}
