package resolve

import (
	"fmt"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

// maxSlots is the schema's limit on concurrency, which holds for a pod's processes together.
const maxSlots = 10_000

func ruby(h *v1alpha1.RubyHandler) *config.Ruby {
	resolved := &config.Ruby{Require: h.Require, Command: h.Command, ConfigFile: h.ConfigFile, MaxMemory: maxMemory(h.MaxMemory)}
	if p := h.Processes; p != nil {
		resolved.Processes = config.Processes{Min: max(1, int(p.Min)), Max: int(p.Max)}
	}
	return resolved
}

func checkRuby(worker v1alpha1.WorkerSpec) error {
	h := worker.Handler.Ruby
	if h == nil {
		return nil
	}
	if h.Processes != nil && h.Processes.Max*worker.Concurrency > maxSlots {
		return fmt.Errorf("spec.worker.handler.ruby.processes.max: %d processes with a concurrency of %d are more than the %d jobs that a pod can run",
			h.Processes.Max, worker.Concurrency, maxSlots)
	}
	return checkMaxMemory("ruby", h.MaxMemory)
}
