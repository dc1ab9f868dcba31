package autoscaler

import (
	"context"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// SizeSelf picks the number of processes of a worker that no operator runs, until ctx ends.
// Where a Queue has several such workers, each takes an equal share of the need.
func SizeSelf(ctx context.Context, queue *store.Queue, spec func() Spec, name string, set func(processes int)) {
	sampler := sampling.NewSampler(queue.Conn)
	var memory Memory
	var restUntil time.Time
	for ticks := time.Tick(Tick); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		probe := sampling.Probe{Queue: queue.Config, OnlyIfWaiting: time.Now().Before(restUntil), Horizon: Lead(assumedResizeTime)}
		sample := sampler.Read(ctx, []sampling.Probe{probe})[0].Sample
		if sample == nil {
			continue // The number stands while Redis cannot be read.
		}
		in := Input{Spec: spec(), Now: time.Now(), Sample: sample}
		in.Fleet = forkingWorkers(in)
		if !slices.ContainsFunc(in.Fleet.Workers, func(w Worker) bool { return w.Name == name }) {
			continue
		}
		in.Scaling.MinReplicas, in.Scaling.MaxReplicas = in.Fleet.Desired, in.Fleet.Desired
		var decision Decision
		decision, memory = Decide(in, memory)
		restUntil = in.Now.Add(Rest(in, decision))
		total := 0
		for _, size := range decision.Sizes {
			total += size.Run
		}
		set(in.Processes.Clamp(roundUp(float64(total) / float64(in.Fleet.Desired))))
	}
}

// forkingWorkers takes each of the live ones to be like the caller.
func forkingWorkers(in Input) (fleet FleetState) {
	for _, worker := range in.Sample.Present {
		if worker.Lapsed == 0 && !worker.Booting && worker.Report != nil && worker.Report.Processes.Wanted > 0 {
			fleet.Workers = append(fleet.Workers, Worker{Name: worker.Name, Phase: Ready, Room: Room{Bounds: in.Processes, Unmetered: true}})
		}
	}
	fleet.Desired = len(fleet.Workers)
	return fleet
}
