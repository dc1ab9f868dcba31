package engine_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func largeJob(size int) string { return `{"class":"A","args":["` + strings.Repeat("x", size) + `"]}` }

func TestFailingLargeJobsTakeAFewTimesTheirSize(t *testing.T) {
	const size, slots = 12 << 20, 5
	r := newSoleRig(t, config.Sidekiq)
	r.cfg.Concurrency = slots
	policy := retries(0)
	policy.OnExhausted = &config.Enqueue{Class: "Alert", List: "alerts"}
	r.set(config.Settings{Policy: policy})
	payload := largeJob(size)
	for range 2 * slots {
		r.pushRaw(payload)
	}

	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	before, peak := memory.HeapAlloc, uint64(0)
	r.start(fail)
	r.await(func() bool {
		runtime.ReadMemStats(&memory)
		peak = max(peak, memory.HeapAlloc)
		return r.server.Client.ZCard(r.ctx, r.keys.Dead.Key).Val() == 2*slots
	})
	assert.Less(t, float64(peak-before)/(slots*size), 3.0)
}

// trickle forwards to Redis, and passes on its answers slowly for as long as slow is set.
func (r *rig) trickle(slow *atomic.Bool) config.Redis {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	var links sync.WaitGroup
	r.t.Cleanup(func() { _ = listener.Close(); links.Wait() })
	links.Go(func() {
		for worker, err := listener.Accept(); err == nil; worker, err = listener.Accept() {
			redis, err := net.Dial("tcp", r.server.Client.Options().Addr)
			if !assert.NoError(r.t, err) {
				return
			}
			links.Go(func() { _, _ = io.Copy(redis, worker); _ = redis.Close() })
			links.Go(func() {
				defer worker.Close()
				for buffer := make([]byte, 4096); ; {
					n, err := redis.Read(buffer)
					if _, lost := worker.Write(buffer[:n]); err != nil || lost != nil {
						return
					}
					if n == len(buffer) && slow.Load() {
						time.Sleep(200 * time.Millisecond)
					}
				}
			})
		}
	})
	return config.Redis{URL: "redis://" + listener.Addr().String()}
}

func TestAWorkerKeepsItsLeaseWhileALargeJobArrivesOverASlowLink(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	var slow atomic.Bool
	slow.Store(true)
	r.cfg.Redis = r.trickle(&slow)
	r.pushRaw(largeJob(4 << 20))
	var log bytes.Buffer
	r.log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	marks := make(chan int, 1)
	w := r.start(func(_ context.Context, job *handler.Job) error { marks <- job.Marks().Crashes; return nil })

	lease := func() float64 {
		return r.server.Client.ZRangeWithScores(r.ctx, r.keys.Own+"leases", 0, 0).Val()[0].Score
	}
	r.await(func() bool { return r.server.Client.LLen(r.ctx, r.keys.List("mail").Key).Val() == 0 })
	taken, exchange := lease(), r.record("exchange")
	r.await(func() bool { return lease() > taken+7000 })
	assert.Equal(t, exchange, r.record("exchange"), "the same exchange is still under way")
	slow.Store(false)
	assert.Zero(t, <-marks)
	require.NoError(t, w.stop())
	assert.Empty(t, log.String(), "the call was neither cut off nor resent")
}
