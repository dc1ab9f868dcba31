package laravel_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// runAndGetPID runs a job, and returns the process that it ran in.
func (r *rig) runAndGetPID(code string) int {
	before := len(r.notesOf("pid"))
	r.dispatch(`dispatch(new Script('job', 'note("pid " . getmypid()); ` + code + `'));`)
	r.await("the job", func() bool { return len(r.notesOf("pid")) > before })
	pid, err := strconv.Atoi(r.notesOf("pid")[before])
	require.NoError(r, err)
	return pid
}

func (r *rig) awaitExit(pid int) {
	r.await("the process to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestAProcessIsReplacedBetweenJobsWhenLaravelWouldExit(t *testing.T) {
	r := once(t)
	r.cfg.Handler.Laravel.MaxMemory = 100 << 20
	r.work()
	first := r.runAndGetPID("")
	assert.Equal(r, first, r.runAndGetPID(""))
	r.Artisan(r, "queue:restart")
	r.awaitExit(first)

	r.awaitExit(r.runAndGetPID(`ini_set("memory_limit", "-1"); $GLOBALS["leak"] = str_repeat("x", 100 << 20);`))
	r.awaitExit(r.runAndGetPID(`app("queue.worker")->shouldQuit = true;`))
	killed := r.runAndGetPID("")
	r.await("the job to end", func() bool {
		return r.redis.Client.HGet(t.Context(), r.queue.Key("counters"), "finished").Val() == "5"
	})
	require.NoError(r, syscall.Kill(killed, syscall.SIGKILL))
	r.runAndGetPID("")
	assert.Equal(r, slices.Repeat([]string{"run 1"}, 6), r.notesOf("job"))
}

func TestAJobThatADrainCutsShortSpendsNoAttempt(t *testing.T) {
	r := once(t)
	r.cfg.DrainTimeout = tick
	r.dispatch(`dispatch(new Script('cut', 'await("go");', ['middleware' => [new Middleware\WithoutOverlapping('key')]]));`)
	worker := r.work()
	r.awaitNotes("cut", "run 1")
	r.drain(worker)
	r.work()
	r.awaitNotes("cut", "run 1", "run 1")
}

func TestAWorkerRefusesAnAppThatDisagreesWithItsQueue(t *testing.T) {
	for want, change := range map[string]func(*rig){
		`the app keeps its jobs under the prefix "shop_database_", and the Queue under "": set redis.prefix to "shop_database_"`: func(r *rig) {
			r.cfg.Queue.Prefix = ""
		},
		"uses another Redis or database than the Queue's": func(r *rig) { r.cfg.Redis = testredis.Start(r).Config() },
		"uses another Redis or database":                  func(r *rig) { r.cfg.Redis = config.Redis{URL: "redis://" + r.redis.Addr + "/2"} },
		`connection "sync" has the driver "sync"`:         func(r *rig) { r.cfg.Handler.Laravel.Connection = "sync" },
		`connection "typo" is not in config/queue.php`:    func(r *rig) { r.cfg.Handler.Laravel.Connection = "typo" },
		"set handler.laravel.directory":                   func(r *rig) { r.cfg.Handler.Laravel.Directory = "" },
		"starting PHP (handler.laravel.command)":          func(r *rig) { r.cfg.Handler.Laravel.Command = []string{"no-such-php"} },
		"while loading the app: Exception: no secret": func(r *rig) {
			require.NoError(r, os.WriteFile(filepath.Join(r.Dir, "config/broken.php"), []byte(`<?php throw new Exception("no secret");`), 0o600))
		},
	} {
		t.Run("", func(t *testing.T) {
			r := once(t)
			change(r)
			worker := r.work()
			require.Error(t, worker.wait())
			assert.Contains(t, worker.output.String(), want)
		})
	}
}
