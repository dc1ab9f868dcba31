package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dev"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/laravel"
	"github.com/drover-queue/drover/internal/worker/handler/php"
	"github.com/drover-queue/drover/internal/worker/handler/ruby"
	"github.com/drover-queue/drover/internal/worker/stock"
)

const (
	runInImage = "Run the doctor in the app's image or checkout, from the directory in which its workers start"
	tryAJob    = "Try a job with `drover work` and `drover enqueue`, on a Redis of your own."
)

func (q *queue) checkHandler(ctx context.Context, env []string, timeout time.Duration) error {
	restore, err := setEnv(env)
	defer restore()
	if err != nil {
		return err
	}
	switch h := q.worker.Handler; {
	case h.Ruby != nil:
		return q.load(ctx, ruby.Examine, q.worker, timeout)
	case h.PHP != nil, h.Laravel != nil:
		return q.load(ctx, examinePHP, q.worker, timeout)
	case h.Native != nil:
		return q.checkNative(ctx, timeout)
	case h.Exec != nil:
		q.checkProgram("exec", h.Exec.Command)
	case h.Go != nil:
		q.checkProgram("go", h.Go.Command)
	case h.HTTP != nil:
		q.report(Unchecked, "The http handler's endpoint was not called, since any request to it may run a job.", tryAJob)
	}
	return nil
}

// setEnv sets the variables in this process, as `drover work` does, so that they also decide which programs are found.
func setEnv(env []string) (restore func(), err error) {
	before := os.Environ()
	set := func(env []string) error {
		for _, variable := range env {
			name, value, _ := strings.Cut(variable, "=")
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
		return nil
	}
	return func() {
		for _, variable := range env {
			name, _, _ := strings.Cut(variable, "=")
			_ = os.Unsetenv(name) // It cannot fail on Unix.
		}
		_ = set(before) // They were set before.
	}, set(env)
}

func (q *queue) checkProgram(handler string, command []string) {
	if q.finds(handler, command) {
		q.report(Unchecked, fmt.Sprintf("The %s handler's program exists, and was not started, since it would run jobs.", handler), tryAJob)
	}
}

func (q *queue) finds(handler string, command []string) bool {
	_, err := exec.LookPath(command[0])
	if err != nil {
		q.report(Breaks, fmt.Sprintf("The %s handler's program cannot be started: %v.", handler, err),
			runInImage+", or correct handler."+handler+".command.")
	}
	return err == nil
}

func (q *queue) checkNative(ctx context.Context, timeout time.Duration) error {
	command := q.worker.Handler.Native.Command
	if _, err := stock.LaunchFor(q.worker, os.Environ(), ""); err != nil {
		q.report(Breaks, "The worker would refuse handler.native.command.", sentence(err.Error()))
	}
	app := sidekiqApp(command)
	if app == nil || q.worker.Queue.Format != config.Sidekiq {
		q.checkProgram("native", command)
		return nil
	}
	if !q.finds("native", command) {
		return nil
	}
	worker := q.worker
	worker.Handler = config.Handler{Ruby: app}
	return q.load(ctx, ruby.Examine, worker, timeout)
}

// sidekiqApp returns how to load the app that a plain Sidekiq command would, or nil for any other command.
func sidekiqApp(command []string) *config.Ruby {
	start := slices.IndexFunc(command, func(word string) bool { return path.Base(word) == "sidekiq" })
	if start < 0 || start > 0 && !slices.Equal(command[:start], []string{"bundle", "exec"}) {
		return nil
	}
	app := &config.Ruby{}
	for flag := range slices.Chunk(command[start+1:], 2) {
		switch {
		case len(flag) < 2:
			return nil
		case flag[0] == "-r" || flag[0] == "--require":
			app.Require = flag[1]
		case flag[0] == "-C" || flag[0] == "--config":
			app.ConfigFile = flag[1]
		default:
			return nil
		}
	}
	return app
}

type examiner func(context.Context, config.Worker, examine.Request) (examine.Report, error)

func examinePHP(ctx context.Context, worker config.Worker, request examine.Request) (examine.Report, error) {
	conn, err := store.Dial(worker.Redis, store.Options{})
	if err != nil {
		return examine.Report{}, err
	}
	defer conn.Close()
	url, _ := store.StockURL(worker.Redis) // With Sentinel there is none, and the app connects by itself.
	if url != "" && worker.Redis.Secure() {
		relay, err := store.StartRelay(worker.Redis)
		if err != nil {
			return examine.Report{}, err
		}
		defer relay.Close()
		url = relay.URL
	}
	if worker.Handler.Laravel != nil {
		return laravel.Examine(ctx, worker, url, conn.Keyspace(worker.Queue.Keyspace), request)
	}
	return php.Examine(ctx, worker, url, conn.Keyspace(worker.Queue.Keyspace), request)
}

// load has a runner load the app. If the Queue's Redis is out of reach, the app gets an empty one in memory.
func (q *queue) load(ctx context.Context, run examiner, worker config.Worker, timeout time.Duration) error {
	request := examine.Request{Classes: []string{}, StandIn: !q.reached, Native: q.worker.Handler.Native != nil}
	for _, use := range q.classUses() {
		request.Classes = append(request.Classes, use.class)
	}
	for _, limited := range q.limitedClasses() {
		request.Classes = append(request.Classes, limited.class)
	}
	if request.StandIn {
		redis, err := dev.StartRedis("127.0.0.1:0")
		if err != nil {
			return err
		}
		defer redis.Close()
		worker.Redis = config.Redis{URL: redis.URL()}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	q.app, err = run(ctx, worker, request)
	if err != nil {
		q.report(Breaks, "The app cannot be started: "+err.Error()+".", runInImage+", or correct the handler's `command`.")
		return nil
	}
	for _, finding := range q.app.Findings {
		severity := Differs
		if finding.Fatal {
			severity = Breaks
		}
		q.report(severity, sentence(finding.Cause), sentence(cmp.Or(finding.Remedy, "Correct the Queue or the app, for a worker would stop with this message")))
	}
	if !q.app.Loaded {
		q.reportUnloaded(ctx.Err() != nil, timeout)
	}
	return nil
}

func (q *queue) reportUnloaded(timedOut bool, timeout time.Duration) {
	failure := strings.TrimSpace(q.app.Failure)
	switch {
	case timedOut:
		q.report(Breaks, strings.TrimSpace("The app was still loading after "+text.Duration(timeout)+".\n"+failure),
			"The handler's `require` must load the app and return, and start no worker or server of its own. If the app is only slow, raise --timeout.")
	case failure != "":
		remedy := runInImage + ", with the variables that its pods take from Secrets."
		if q.object.Spec.Worker.Entrypoint != nil {
			remedy += " Start it through the image's entrypoint, as worker.entrypoint does for the worker."
		}
		q.report(Breaks, "The app does not load:\n"+failure, remedy)
	}
	q.report(Unchecked, "The app's gems, classes and schedules were not examined, since it did not load.", "Run the doctor again once it does.")
}
