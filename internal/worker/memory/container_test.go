package memory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheGaugeFollowsTheLimitAndLeavesOutThePageCache(t *testing.T) {
	v1, v2 := procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/pods/a"}, procfs.Cgroup{Path: "/pods/a"}
	const v1Stat, v2Stat = "cache 900\nrss 1\ntotal_cache 900\ntotal_rss 60\ntotal_shmem 10\n", "anon 60\nfile 900\nshmem 7\npagetables 3\nslab_reclaimable 500\n"
	for name, c := range map[string]struct {
		kind, root, below, limitFile, none, stat string
	}{
		"v1 in a container": {"cgroup", "/pods/a", "", "memory.limit_in_bytes", "9223372036854771712", v1Stat},
		"v1 on a host":      {"cgroup", "/", "pods/a", "memory.limit_in_bytes", "9223372036854771712", v1Stat},
		"v2 in a container": {"cgroup2", "/pods/a", "", "memory.max", "max", v2Stat},
		"v2 on a host":      {"cgroup2", "/", "pods/a", "memory.max", "max", v2Stat},
	} {
		mount := &procfs.MountInfo{FSType: c.kind, Root: c.root, MountPoint: t.TempDir(), SuperOptions: map[string]string{"memory": ""}}
		other := &procfs.MountInfo{FSType: "cgroup", Root: "/", MountPoint: t.TempDir(), SuperOptions: map[string]string{"cpu": ""}}
		dir := filepath.Join(mount.MountPoint, c.below)
		require.NoError(t, os.MkdirAll(dir, 0o700))
		write := func(file, text string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		}
		gauge := gaugeOf([]procfs.Cgroup{v2, v1}, []*procfs.MountInfo{other, mount})
		assert.Zero(t, gauge(), name)

		write("memory.stat", c.stat)
		write(c.limitFile, "1000\n")
		assert.Equal(t, Usage{Used: 70, Limit: 1000}, gauge(), name)
		write(c.limitFile, c.none+"\n")
		assert.Zero(t, gauge(), name)
	}
}
