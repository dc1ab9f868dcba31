package main

import (
	"net"
	"strconv"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// flowJobs is as many children as BullMQ adds to a flow in a few seconds.
const flowJobs = 40_000

// goBatches times one batch at several sizes, and many small ones, against a BullMQ flow.
func goBatches(l *lab) []figure {
	flowAdded, flowRun := l.bullMQFlow()
	added, run := l.goBatch(1, 1_000_000)
	figures := append(compare("running 1,000,000", run.perSecond, flowRun), compare("adding 1,000,000", added, flowAdded)...)
	figures = append(figures, figure{"Redis CPU in a batch of 1,000,000", run.redisMicros, "µs a job"})
	for _, size := range []int{100_000, 10_000, 100, 10} {
		_, run := l.goBatch(min(1_000_000/size, 20_000), size)
		name := "batches of " + strconv.Itoa(size)
		figures = append(figures, figure{name, run.perSecond, perSecond}, figure{"  Redis CPU", run.redisMicros, "µs a job"})
	}
	return figures
}

// goBatch stops the clock when the last callback has been enqueued. It also returns the jobs added in a second.
func (l *lab) goBatch(count, size int) (added float64, run pace) {
	l.reset()
	producer := must(client.New(client.Options{URL: l.url()}))
	defer producer.Close()
	began := time.Now()
	jobs := make([]client.Job, min(size, 1000))
	for range count {
		batch := must(producer.NewBatch(ctx, client.BatchOptions{OnSuccess: &client.Job{Class: "Empty", Queue: "callbacks"}}))
		for first := 0; first < size; first += len(jobs) {
			for n := range jobs {
				jobs[n] = client.Job{Class: "Empty", Args: []any{first + n}}
			}
			must(batch.Add(ctx, jobs...))
		}
		check(batch.Close(ctx))
	}
	added = float64(count*size) / time.Since(began).Seconds()

	return added, l.runBatches(l.config(config.Sidekiq), count, size)
}

// rubyBatch times a batch that the gem has filled, under the ruby handler with the gem loaded.
func rubyBatch(l *lab) []figure {
	const jobs, app = 1_000_000, peers + "batch.rb"
	flowAdded, flowRun := l.bullMQFlow()
	l.reset()
	added := l.rubyRate(nil, app, "fill_batch", jobs)
	cfg := l.rubyConfig()
	cfg.Handler.Ruby.Require = app
	return append(compare("running 1,000,000", l.runBatches(cfg, 1, jobs).perSecond, flowRun), compare("adding 1,000,000", added, flowAdded)...)
}

func (l *lab) runBatches(cfg config.Worker, count, size int) pace {
	begun := l.shrinks(keysOf(cfg).List(format.DefaultList))
	defer l.drover(cfg).kill()
	return l.time(count*size, begun, func() bool { return l.size(keysOf(cfg).List("callbacks")) == count })
}

// bullMQFlow returns the children added in a second, and those run. The clock stops when their parent has run.
func (l *lab) bullMQFlow() (added, run float64) {
	l.reset()
	_, port, _ := net.SplitHostPort(l.addr)
	bull := func(mode string, jobs int) []string {
		return []string{"node", peers + "bullmq.mjs", mode, port, strconv.Itoa(jobs), strconv.Itoa(slots)}
	}
	millis := must(strconv.ParseFloat(output(command(nil, bull("flow", flowJobs)...)), 64))
	begun := l.shrinks(format.Collection{Key: "bull:default:wait", Kind: format.List})
	worker := start(command(nil, bull("work", flowJobs+1)...))
	defer worker.kill()
	return flowJobs / millis * 1000, l.time(flowJobs, begun, worker.done.Load).perSecond
}
