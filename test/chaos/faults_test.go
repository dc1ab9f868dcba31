package chaos_test

import (
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Faults on a worker return at once, and run their course in the background.
// Only those that call awaitRecovery let any job run twice.

// afflict runs a fault, which reports whether the worker lives on.
func (r *rig) afflict(w *worker, name string, fault func() (survives bool)) {
	r.note(name)
	w.afflicted.Store(true)
	r.healing.Go(func() { w.afflicted.Store(!fault()) })
}

// awaitRecovery waits until another process has returned the jobs of a worker that has just gone silent.
func (r *rig) awaitRecovery(w *worker) {
	began := time.Now()
	if r.excuse(w) && r.await("the jobs of "+w.name()+" are recovered", func() bool { return !r.excuse(w) }) {
		r.record.Lock()
		defer r.record.Unlock()
		r.record.recoveries = append(r.record.recoveries, time.Since(began))
	}
}

func (r *rig) kill(w *worker) {
	w.signal(syscall.SIGKILL)
	r.afflict(w, "kill", func() bool {
		r.awaitRecovery(w)
		return false
	})
}

// freeze stops a worker until its jobs have been recovered.
func (r *rig) freeze(w *worker) {
	w.signal(syscall.SIGSTOP)
	r.afflict(w, "freeze past the lease", func() bool {
		r.awaitRecovery(w)
		w.signal(syscall.SIGCONT)
		return true
	})
}

// isolate cuts a worker off until its jobs have been recovered. What it sent meanwhile then arrives.
func (r *rig) isolate(w *worker) {
	heal := w.link.partition()
	r.afflict(w, "partition past the lease", func() bool {
		defer heal()
		r.awaitRecovery(w)
		return true
	})
}

func (r *rig) terminate(w *worker) {
	assert.False(r, w.hasExited() && !w.poisoned.Load(), "%s has exited unasked", w.name())
	w.signal(syscall.SIGTERM)
	r.afflict(w, "SIGTERM", func() bool {
		if r.await(w.name()+" exits", w.hasExited) {
			// A process can get the signal before it has set its handler.
			early := w.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM && w.output.String() == ""
			assert.True(r, w.cmd.ProcessState.Success() || early || w.poisoned.Load(), "%s ended with %s", w.name(), w.cmd.ProcessState)
		}
		return false
	})
}

// briefly is longer than a call's timeout, and well within a lease.
const briefly = 6 * time.Second

func (r *rig) interrupt(w *worker, name string, mend func()) {
	r.afflict(w, name, func() bool {
		time.Sleep(briefly)
		mend()
		return true
	})
}

func (r *rig) freezeBriefly(w *worker) {
	w.signal(syscall.SIGSTOP)
	r.interrupt(w, "brief freeze", func() { w.signal(syscall.SIGCONT) })
}

func (r *rig) isolateBriefly(w *worker) { r.interrupt(w, "brief partition", w.link.partition()) }

func (r *rig) reset(w *worker) {
	r.note("reset")
	w.link.reset()
}

// spoil lasts until ten of the worker's exchanges have met the mishap.
func (r *rig) spoil(w *worker, m mishap) {
	enough := w.link.spoiled.Load() + 10
	w.link.spoil(m)
	r.afflict(w, string(m), func() bool {
		defer w.link.spoil("")
		r.await("exchanges are spoiled", func() bool { return w.link.spoiled.Load() >= enough })
		return true
	})
}

// Faults on Redis return once they are over.

// durable has Redis write each change to the kernel before it replies, which is all that outliving kill -9 takes.
var durable = []string{"--appendonly", "yes", "--appendfsync", "no"}

func (r *rig) restartRedis() {
	r.note("Redis killed and restarted")
	require.NoError(r, r.master.Load().Restart())
	// As docs/redis.md advises. Redis would replay half of a script that the kill has cut short.
	r.until("Redis rewrites its file", func() bool { return r.redis().BgRewriteAOF(r.Context()).Err() == nil })
	r.until("the file is rewritten", r.master.Load().HasRewritten)
}

func (r *rig) flushScripts() {
	r.note("scripts flushed")
	r.do("SCRIPT", "FLUSH")
}

// whileFull keeps Redis over its memory limit.
func (r *rig) whileFull(meanwhile func()) {
	r.note("maxmemory")
	r.do("CONFIG", "SET", "maxmemory", 1)
	meanwhile()
	r.do("CONFIG", "SET", "maxmemory", 0)
}

// whileWrongType puts a string in place of each key, and then puts back what was there.
func (r *rig) whileWrongType(keys []string, meanwhile func()) {
	r.note("wrong type")
	swap := func(script string) {
		require.NoError(r, r.redis().Eval(r.Context(), "for _, key in ipairs(KEYS) do "+script+" end return 1", keys).Err())
	}
	swap(`redis.pcall('RENAME', key, 'aside:' .. key) redis.call('SET', key, 'junk')`)
	meanwhile()
	swap(`redis.call('DEL', key) redis.pcall('RENAME', 'aside:' .. key, key)`)
}

// stockKeys are those that other programs share with Drover, and so could spoil.
func (r *rig) stockKeys() [][]string {
	prefix := r.keys.Prefix
	list := r.keys.List(lists[0]).Key
	keys := [][]string{{list}, {r.keys.Dead.Key}}
	if r.keys.TokensSuffix != "" {
		keys = append(keys, []string{list + r.keys.TokensSuffix})
	}
	for _, key := range r.timedKeys()[:2] {
		keys = append(keys, []string{key})
	}
	return append(keys, []string{r.keys.Lists, prefix + "stat:processed", prefix + "stat:failed", prefix + "processes", prefix + "workers"})
}
