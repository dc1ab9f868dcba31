package ruby

import (
	"math"
	"time"

	"github.com/drover-queue/drover/internal/worker/memory"
)

const (
	// measureEvery is for a runner's RSS. Its PSS, which is never more, is read less often, and only if that is too large.
	measureEvery, measureSharesEvery = 100 * time.Millisecond, time.Second
	// recycleEvery is how long a full container waits for one runner to go before it retires the next.
	recycleEvery = time.Second

	detailOutgrown = "a Ruby runner is past maxMemory, and is being replaced"
)

// watchMemory comes before any job is sent, so that what the runners hold is all that can add to their size.
func (d *dispatcher) watchMemory(now time.Time) {
	if d.quiet || d.closing {
		d.memory.Accept()
		d.mostJobs = math.MaxInt32
		return
	}
	if d.memory.Due(now) {
		d.memory.Look(now, d.reservedBytes())
		d.mostJobs = d.memory.MostJobs(now)
	}
	if d.memory.Full() {
		d.recycle(now)
	}
	for _, r := range d.runners {
		if r.maxBytes > 0 && r.worked && r.phase == serving && !r.outgrown && !now.Before(r.measureAt) {
			r.measure(now)
		}
	}
}

// reservedBytes is what an app that is booting beside other runners has yet to use.
func (d *dispatcher) reservedBytes() (bytes int64) {
	toCome := func(p *rubyProcess) int64 { return max(0, d.bootedBytes-memory.Resident(p.pid)) }
	if d.parent != nil && !d.parent.ready {
		return toCome(d.parent.rubyProcess)
	}
	for _, r := range d.runners {
		if r.phase == booting && !d.cfg.Handler.Ruby.Forks() {
			bytes += toCome(r.rubyProcess)
		}
	}
	return bytes
}

// recycle retires the largest runner that jobs may have grown, and later the next, until the container has room.
func (d *dispatcher) recycle(now time.Time) {
	for _, r := range d.runners {
		r.recall()
	}
	leaving := d.count((*runner).leaving)
	if leaving > 0 && now.Before(d.recycleAt) {
		return
	}
	var largest *runner
	var most int64
	for _, r := range d.runners {
		if r.worked && !r.leaving() {
			if bytes := memory.Proportional(r.pid); bytes >= most {
				largest, most = r, bytes
			}
		}
	}
	d.recycleAt = now.Add(recycleEvery)
	switch {
	case largest != nil:
		d.log.Warn("the container is near its memory limit, so a Ruby runner will be replaced once its jobs end", "pid", largest.pid, "bytes", most)
		largest.retire("a Ruby runner took the container near its memory limit, and is being replaced")
	case leaving == 0:
		d.memory.Accept()
	}
}

// limitMemory sets the limit of a runner that has just booted. One that is past it already would be replaced for ever.
func (r *runner) limitMemory() {
	r.maxBytes = r.d.cfg.Handler.Ruby.MaxMemory
	if r.maxBytes == 0 {
		return
	}
	if bytes := memory.Proportional(r.pid); bytes > r.maxBytes {
		r.d.log.Warn("the Ruby runner is past maxMemory before its first job, so it is replaced only once it has grown by half", "bytes", bytes)
		r.maxBytes = bytes + bytes/2
	}
}

func (r *runner) measure(now time.Time) {
	r.measureAt = now.Add(measureEvery)
	if memory.Resident(r.pid) <= r.maxBytes {
		return
	}
	r.measureAt = now.Add(measureSharesEvery)
	if bytes := memory.Proportional(r.pid); bytes > r.maxBytes {
		r.d.log.Info("a Ruby runner is past maxMemory, and will be replaced once its jobs end", "pid", r.pid, "bytes", bytes)
		r.outgrown = true
	}
}
