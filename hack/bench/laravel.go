package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/debian13"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
)

// laravelHandler compares equal numbers of processes on one app, whose cache is in Redis.
// Both print two lines for each job, but Drover's are plainer, so there is also a ratio to a stock worker that prints none.
func laravelHandler(l *lab) (figures []figure) {
	const jobs = 10_000
	for _, php := range []testlaravel.PHP{testlaravel.Default(), {debian13.Command("php")}} {
		app := must(php.Install(ctx, must(os.MkdirTemp(l.dir, "laravel")), l.addr))
		cfg := l.config(config.Laravel)
		cfg.Queue.Prefix, cfg.Handler.Laravel = testlaravel.Prefix, &config.LaravelApp{Directory: app.Dir, Command: php}
		list := keysOf(cfg).List(format.DefaultList)
		// drain times the processes of each command on jobs that the app has dispatched.
		drain := func(done func() bool, env []string, commands ...[]string) float64 {
			l.reset()
			output(app.Cmd(ctx, "artisan", "eval", fmt.Sprintf(`Queue::bulk(array_fill(0, %d, new Nothing));`, jobs)))
			begun := l.shrinks(list)
			for _, argv := range commands {
				defer start(command(env, append([]string{"sh", "-c", `exec "$@" >/dev/null`, "sh"}, argv...)...)).kill()
			}
			return l.time(jobs, begun, done).perSecond
		}
		version := output(app.Cmd(ctx, "artisan", "eval", `echo (int) app()->version();`))
		for _, cfg.Concurrency = range []int{1, 4} {
			stock := func(flags ...string) float64 {
				work := slices.Concat(php, []string{filepath.Join(app.Dir, "artisan"), "queue:work"}, flags)
				done := func() bool { return l.redis.Exists(ctx, list.Key, list.Key+":reserved").Val() == 0 }
				return drain(done, nil, slices.Repeat([][]string{work}, cfg.Concurrency)...)
			}
			drover := drain(func() bool { return l.acknowledged(cfg) >= jobs },
				append(cfg.Environ(), config.EnvLogLevel+"=error"), []string{filepath.Join(l.dir, "drover-worker")})
			name := fmt.Sprintf("Laravel %s, concurrency %d", version, cfg.Concurrency)
			figures = append(append(figures, compare(name, drover, stock())...), figure{name + ": ratio to --quiet", drover / stock("--quiet"), times})
		}
	}
	return figures
}
