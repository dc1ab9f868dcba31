package metrics

import (
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/drover-queue/drover/internal/core/capacity"
)

var processMemory = prometheus.NewDesc("drover_worker_process_memory_bytes",
	"Memory of each of the handler's resident processes, with shared pages split among them.", []string{"process"}, nil)

// processes labels each process by its place, and not by its id, so that one which is replaced starts no new series.
type processes struct {
	latest atomic.Pointer[[]capacity.Process]
}

// SetProcesses replaces the measurements of the handler's processes. It keeps the slice.
func (w *Worker) SetProcesses(each []capacity.Process) { w.processes.latest.Store(&each) }

// Describe implements prometheus.Collector.
func (p *processes) Describe(descs chan<- *prometheus.Desc) { descs <- processMemory }

// Collect implements prometheus.Collector.
func (p *processes) Collect(metrics chan<- prometheus.Metric) {
	latest := p.latest.Load()
	if latest == nil {
		return
	}
	place := 0
	for _, process := range *latest {
		label := string(capacity.Parent)
		if process.State != capacity.Parent {
			place++
			label = strconv.Itoa(place)
		}
		metrics <- prometheus.MustNewConstMetric(processMemory, prometheus.GaugeValue, float64(process.MemoryBytes), label)
	}
}
