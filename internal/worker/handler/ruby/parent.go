package ruby

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/memory"
)

// checkForkEvery bounds how late a fork's exit is seen when its parent does not report it.
const checkForkEvery = 250 * time.Millisecond

// parent is the process that has the app loaded, and forks the runners. They do not depend on it.
type parent struct {
	*rubyProcess
	ready bool
	// asked are the forks that it has yet to make, in order. It last got on with them at heardAt.
	asked   []*rubyProcess
	heardAt time.Time
	// reaped takes the status of each fork, by its pid.
	reaped map[int]chan<- string
}

// fork asks for a runner, which has no pid until the parent has answered.
func (p *parent) fork() (*rubyProcess, error) {
	pipes, err := openPipes(os.Pipe)
	if err != nil {
		return nil, err
	}
	defer pipes.closeTheirs()
	if err := sendFiles(p.pipes.commands, pipes.theirs); err != nil {
		pipes.closeOurs()
		return nil, err
	}
	if len(p.asked) == 0 {
		p.heardAt = time.Now()
	}
	child := newProcess(pipes, nil, p.wake)
	child.stderr, p.asked = p.stderr, append(p.asked, child)
	return child, nil
}

// onAnswer takes the pid of the next fork, or why there is none.
func (p *parent) onAnswer(answer string) {
	child := p.asked[0]
	p.asked, p.heardAt = slices.Delete(p.asked, 0, 1), time.Now()
	pid, err := strconv.Atoi(answer)
	if err != nil || pid <= 1 {
		child.end("Ruby could not fork: " + answer)
		return
	}
	reaped := make(chan string, 1)
	p.reaped[pid] = reaped
	child.follow(pid, func() string { return child.awaitFork(pid, reaped) })
}

// awaitFork also looks for itself, since the parent may be dead or stuck.
func (p *rubyProcess) awaitFork(pid int, reaped <-chan string) (status string) {
	killGroup := func() { _ = process.SignalGroup(pid, syscall.SIGKILL) } // It may be empty already.
	defer killGroup()
	check := time.NewTicker(checkForkEvery)
	defer check.Stop()
	for killed := p.life.Done(); ; {
		select {
		case status := <-reaped:
			return status
		case <-killed:
			killed = nil
			killGroup()
		case <-check.C:
			if !process.Alive(pid) {
				return "exited"
			}
		}
	}
}

func (d *dispatcher) startParent() {
	started, err := startRuby(d.cfg, d.news)
	if err != nil {
		d.onFailedBoot(err)
		return
	}
	d.parent, d.changed = &parent{rubyProcess: started, reaped: map[int]chan<- string{}}, true
}

func (d *dispatcher) readParent() {
	p := d.parent
	news, exited := p.takeNews()
	if !news {
		return
	}
	for line := range bytes.Lines(p.pipes.journal.read()) {
		verb, number, detail := splitEvent(line)
		pid, _ := strconv.Atoi(string(number)) // Zero is no process.
		switch {
		case string(verb) == "ready" && pid > 0:
			p.ready, p.pid = true, pid
			d.bootedBytes, d.failedBoots, d.changed = memory.Resident(pid), 0, true
		case string(verb) == "forked" && len(p.asked) > 0:
			p.onAnswer(string(detail))
			d.changed = true
		case string(verb) == "exited" && p.reaped[pid] != nil:
			p.reaped[pid] <- string(detail)
			delete(p.reaped, pid)
		default:
			d.log.Error("the parent of the Ruby runners made no sense")
			p.kill()
		}
	}
	if exited {
		d.onParentExit()
	}
}

func (d *dispatcher) onParentExit() {
	p := d.parent
	d.parent, d.changed = nil, true
	defer p.release()
	// One that was made after all exits when it finds its pipes closed.
	for _, child := range p.asked {
		child.end("its parent died")
	}
	switch {
	case d.closing:
	case !p.ready:
		d.onFailedBoot(p.bootError())
	default:
		d.log.Warn("the parent of the Ruby runners died; they keep working while another boots", "status", p.status)
		d.restartAt = time.Now().Add(restartPause)
	}
}
