package chart

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestRedisNeverReplaysHalfAScript(t *testing.T) {
	redis := get[appsv1.StatefulSet](t, render(t, helmTemplate()), "StatefulSet", "jobs/drover-redis")
	probe := redis.Spec.Template.Spec.Containers[0].StartupProbe.Exec.Command
	dir := t.TempDir()
	server := testredis.Start(t, "--dir", dir, "--appendonly", "yes", "--appendfsync", "always")
	run := func(script string) {
		require.NoError(t, server.Client.Eval(t.Context(), script+" return 1", nil).Err())
	}

	run(`redis.call('RPUSH', 'jobs', 'a', 'b')`)
	run(`redis.call('LPOP', 'jobs') redis.call('SET', 'held', string.rep('a', 100))`)
	server.Kill()
	files, err := filepath.Glob(dir + "/appendonlydir/*.incr.aof")
	require.NoError(t, err)
	file := append(files, dir+"/appendonly.aof")[0] // Redis 6.2 has only the one file.
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(file, info.Size()-50))

	require.NoError(t, server.Restart())
	out, err := exec.CommandContext(t.Context(), probe[0], slices.Concat([]string{"-u", server.URL()}, probe[1:])...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Eventually(t, server.HasRewritten, time.Minute, 10*time.Millisecond)
	run(`redis.call('RPUSH', 'jobs', 'c') redis.call('INCR', 'pushed')`)

	require.NoError(t, server.Restart())
	assert.Equal(t, []string{"a", "b", "c"}, server.Client.LRange(t.Context(), "jobs", 0, -1).Val())
}
