package engine

import (
	"os"

	"github.com/drover-queue/drover/internal/core/config"
)

// terminationLog is the file whose text the kubelet reports once this container has ended. A worker that is named
// there has its jobs recovered as soon as it dies. With no such file, or an empty path, they wait for its lease.
type terminationLog string

func terminationLogFor(handler config.Handler) terminationLog {
	// An endpoint can outlive the container, and still be running the jobs.
	if handler.HTTP != nil {
		return ""
	}
	return "/dev/termination-log"
}

// set replaces the text. With none, the kubelet reports the end of the container's log.
func (l terminationLog) set(message string) {
	if file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		_, _ = file.WriteString(message)
		_ = file.Close()
	}
}
