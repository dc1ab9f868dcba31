package finished

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/pack"
	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// Limits on one job, in characters and attempts.
	maxText, maxArgs, maxAttempts = 200, 1000, 5
	// entryBytes is the size after which an entry takes no more jobs.
	entryBytes = 32 << 10
	// A class is a flood once it leads all others together by floodLead jobs. It can lead by no more than mostLead.
	floodLead, mostLead = 20, 200
)

// Entry is some jobs, packed.
type Entry struct {
	Part   Part
	Jobs   int
	Packed []byte
	// HasArguments keeps it out of a Queue that has just stopped keeping them.
	HasArguments bool
}

// Run is a job's last.
type Run struct {
	Job    *format.Job
	Result Result
	// Report is nil if it Succeeded.
	Report *format.Report
	// Started is in microseconds by Redis's clock, and so is the end of a job that HasRun for Took, or has not.
	Started int64
	Took    time.Duration
	HasRun  bool
}

// Packer gathers a worker's finished jobs. A job that has never failed costs it no allocation.
type Packer struct {
	Worker string

	keep config.KeepFinished
	open [Parts]openEntry
	full []Entry

	// The leader is found by a majority vote, which needs no count for each class.
	leader       []byte
	leaderFailed bool
	lead         int
}

type openEntry struct {
	Entry
	base int64
	// names are where the numbered names are in Packed.
	names [][2]int
	// lastSize is that of the entry before, which is a good guess at the next.
	lastSize int
}

// Keep sets what is kept of the jobs that are added from now on.
func (p *Packer) Keep(keep config.KeepFinished) {
	p.closeAll()
	p.keep = keep
}

// Add packs a job, and keeps none of its memory.
func (p *Packer) Add(run *Run) {
	if p.keep == config.KeepNone {
		return
	}
	job, flags := run.Job, int64(run.Result)
	class, failed := text.Cut(job.Class, maxText), job.HasFailed() || run.Report != nil
	part := p.partOf(class, failed)
	e, ended := &p.open[part], run.Started+run.Took.Microseconds()
	if e.Jobs == 0 {
		e.Entry = Entry{Part: part, HasArguments: p.keep == config.KeepArguments, Packed: make([]byte, 0, e.lastSize+e.lastSize/4)}
		e.Packed = pack.Int(pack.Text(pack.Int(e.Packed, version), text.Cut(p.Worker, maxText)), ended)
		e.base, e.names = ended, e.names[:0]
	}
	for flag, isSet := range [...]bool{run.HasRun, !job.EnqueuedAt.IsZero(), failed, e.HasArguments} {
		if isSet {
			flags |= hasStarted << flag
		}
	}

	e.Packed = pack.Int(e.Packed, flags)
	e.addName(class)
	e.addName(text.Cut(job.List, maxText))
	packed := pack.Int(pack.Text(e.Packed, text.Cut(job.ID, maxText)), ended-e.base)
	if flags&hasStarted != 0 {
		packed = pack.Int(packed, run.Took.Microseconds())
	}
	if flags&hasEnqueued != 0 {
		packed = pack.Int(packed, ended/1000-job.EnqueuedAt.UnixMilli())
	}
	if failed {
		packed = addFailures(packed, run)
	}
	if e.HasArguments {
		packed = pack.Text(packed, text.Clip(job.Args, maxArgs))
	}
	e.Packed, e.Jobs = packed, e.Jobs+1
	if len(packed) >= entryBytes {
		p.close(e)
	}
}

// partOf tells apart the jobs of a class that have failed and those that have not, since the rarer are the ones looked for.
func (p *Packer) partOf(class string, failed bool) Part {
	switch {
	case string(p.leader) == class && p.leaderFailed == failed:
		p.lead = min(p.lead+1, mostLead)
		if p.lead > floodLead {
			return Flood
		}
	case p.lead > 0:
		p.lead--
	default:
		p.leader, p.leaderFailed, p.lead = append(p.leader[:0], class...), failed, 1
	}
	return Main
}

func (e *openEntry) addName(name string) {
	for n, at := range e.names {
		if string(e.Packed[at[0]:at[1]]) == name {
			e.Packed = pack.Int(e.Packed, int64(n+1))
			return
		}
	}
	e.Packed = pack.Text(pack.Int(e.Packed, 0), name)
	if len(e.names) < maxNumbered {
		e.names = append(e.names, [2]int{len(e.Packed) - len(name), len(e.Packed)})
	}
}

func addFailures(packed []byte, run *Run) []byte {
	failures, attempts := run.Job.Failures, run.Job.Trail().History
	if run.Report != nil {
		last := run.Job.AttemptOf(*run.Report)
		if run.Result == Rescued {
			last.Action, last.Reason, last.Backoff, last.Jitter = "", "", 0, 0 // The policy had no say.
		}
		failures, attempts = failures+1, append(attempts, last)
	}
	if extra := len(attempts) - maxAttempts; extra > 0 {
		attempts = slices.Delete(attempts, 1, 1+extra)
	}
	// Anyone who can enqueue can write a trail.
	for i := range attempts {
		a := &attempts[i]
		for _, field := range []*string{&a.Worker, &a.ErrorClass, &a.Message, &a.Reason, (*string)(&a.Action)} {
			*field = text.Cut(*field, maxText)
		}
	}
	var history strings.Builder
	encoder := json.NewEncoder(&history)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(attempts) // A time that JSON cannot hold leaves it empty.
	return pack.Text(pack.Int(packed, int64(failures)), history.String())
}

func (p *Packer) close(e *openEntry) {
	if e.Jobs > 0 {
		p.full, e.lastSize, e.Entry = append(p.full, e.Entry), len(e.Packed), Entry{}
	}
}

func (p *Packer) closeAll() {
	for part := range p.open {
		p.close(&p.open[part])
	}
}

// Take removes all that has been added.
func (p *Packer) Take() []Entry {
	p.closeAll()
	entries := p.full
	p.full = nil
	return entries
}
