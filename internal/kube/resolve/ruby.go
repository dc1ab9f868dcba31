package resolve

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

// maxSlots is the schema's limit on concurrency, which holds for a pod's processes together.
const maxSlots = 10_000

// Ruby itself needs more than the least, which catches a missing unit and 900m for 900Mi.
var leastMaxMemory, mostMaxMemory = resource.MustParse("10Mi"), resource.MustParse("1Pi")

func ruby(h *v1alpha1.RubyHandler) *config.Ruby {
	resolved := &config.Ruby{Require: h.Require, Command: h.Command, ConfigFile: h.ConfigFile}
	if p := h.Processes; p != nil {
		resolved.Processes = config.Processes{Min: max(1, int(p.Min)), Max: int(p.Max)}
	}
	if h.MaxMemory != nil {
		resolved.MaxMemory = h.MaxMemory.Value()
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
	if size := h.MaxMemory; size != nil && (size.Cmp(leastMaxMemory) < 0 || size.Cmp(mostMaxMemory) > 0) {
		return fmt.Errorf("spec.worker.handler.ruby.maxMemory: must be a size from %s to %s, such as 900Mi", &leastMaxMemory, &mostMaxMemory)
	}
	return nil
}
