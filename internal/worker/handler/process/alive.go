package process

import (
	"syscall"

	"github.com/prometheus/procfs"
)

// Alive reports whether a process that is not this one's child has yet to exit. A zombie has.
func Alive(pid int) bool {
	if process, err := procfs.NewProc(pid); err == nil {
		stat, err := process.Stat()
		return err != nil || stat.State != "Z" || stat.NumThreads > 1
	}
	return syscall.Kill(pid, 0) == nil
}
