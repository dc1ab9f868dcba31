// Package memory measures processes and their container, and says when the container is too near its limit.
// It reads Linux's files. Elsewhere every size is zero, and there is no limit.
package memory

import "github.com/prometheus/procfs"

// Resident returns a process's RSS, which counts every shared page in full. It is quick to read.
func Resident(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat() // It may just have exited.
	return int64(stat.ResidentMemory())
}

// Proportional returns a process's PSS, which splits each shared page among those that share it,
// as a parent and its forks do. The kernel visits every page for it, which takes milliseconds.
func Proportional(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	sizes, _ := process.ProcSMapsRollup() // It may just have exited.
	return int64(sizes.Pss)               //nolint:gosec // No process is that large.
}
