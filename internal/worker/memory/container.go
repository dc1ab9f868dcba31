package memory

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// noLimit is below what cgroup v1 shows for none, and above any real limit.
const noLimit = 1 << 60

// Usage is a container's memory, in bytes. It is zero if there is no limit.
type Usage struct {
	// Used leaves out the page cache and whatever else the kernel can take back.
	Used, Limit int64
}

// Gauge reads a Usage afresh, limit and all, since a pod can be resized.
type Gauge func() Usage

// cgroup is the directory of a memory controller, and its version's names.
type cgroup struct {
	dir, limitFile string
	// used are the lines of memory.stat that add up to Usage.Used.
	used []string
}

// Container returns the Gauge of this process's cgroup.
func Container() Gauge {
	self, err := procfs.Self()
	if err != nil {
		return func() Usage { return Usage{} }
	}
	groups, _ := self.Cgroups() // Without these, no cgroup is found.
	mounts, _ := self.MountInfo()
	return gaugeOf(groups, mounts)
}

// gaugeOf prefers v1, since a system that has both keeps the memory controller there.
func gaugeOf(groups []procfs.Cgroup, mounts []*procfs.MountInfo) Gauge {
	gauge := func() Usage { return Usage{} }
	for _, group := range groups {
		for _, mount := range mounts {
			// A container's own cgroup is usually the root of the mount.
			below, err := filepath.Rel(mount.Root, group.Path)
			if err != nil || !filepath.IsLocal(below) {
				continue
			}
			dir := filepath.Join(mount.MountPoint, below)
			_, hasMemory := mount.SuperOptions["memory"]
			switch {
			case mount.FSType == "cgroup" && hasMemory && slices.Contains(group.Controllers, "memory"):
				return cgroup{dir, "memory.limit_in_bytes", []string{"total_rss", "total_shmem"}}.usage
			case mount.FSType == "cgroup2" && group.HierarchyID == 0:
				gauge = cgroup{dir, "memory.max", []string{"anon", "shmem", "kernel_stack", "pagetables", "slab_unreclaimable", "sock"}}.usage
			}
		}
	}
	return gauge
}

func (c cgroup) usage() Usage {
	usage := Usage{Limit: number(c.read(c.limitFile))}
	if usage.Limit == 0 || usage.Limit > noLimit {
		return Usage{}
	}
	for line := range strings.Lines(c.read("memory.stat")) {
		if name, value, _ := strings.Cut(line, " "); slices.Contains(c.used, name) {
			usage.Used += number(value)
		}
	}
	return usage
}

func (c cgroup) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(c.dir, file)) // The root cgroup has no limit, and no such file.
	return string(text)
}

// number is zero for v2's "max".
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
