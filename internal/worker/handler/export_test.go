package handler

import "github.com/drover-queue/drover/internal/worker/memory"

// PutInContainer gives a Pool that has not started a container of the test's own.
func (p *Pool) PutInContainer(gauge memory.Gauge) { p.residents.watch = memory.NewWatch(gauge) }
