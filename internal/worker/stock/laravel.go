package stock

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-queue/drover/internal/core/config"
)

// laravelWork is the Artisan command that is a worker.
const laravelWork = "queue:work"

// laravelInScript matches a line of shell that starts one.
var laravelInScript = regexp.MustCompile(`\s` + laravelWork + `\b`)

// laravelEnviron sets neither REDIS_URL nor REDIS_PREFIX, since an app's cache and locks go by those too.
func laravelEnviron(redisURL string, environ []string) []string {
	if redisURL == "" {
		return environ
	}
	return slices.Concat(environ, []string{urlVariable + "=" + redisURL})
}

func checkLaravelEnviron(queue config.Queue, environ []string) error {
	if own := lookup(environ, "REDIS_PREFIX"); own != "" && own != queue.Prefix {
		return fmt.Errorf("the pod sets REDIS_PREFIX to %q, but redis.prefix is %q: make them the same", own, queue.Prefix)
	}
	return nil
}

// laravelLaunch asks for a copy for each slot. A worker exits by design: after a timeout,
// at its limits on memory, jobs or time, and at queue:restart. It has no signal that ends a job.
func laravelLaunch(w config.Worker) (Launch, error) {
	command := w.Handler.Native.Command
	if err := checkLaravelCommand(command); err != nil {
		return Launch{}, err
	}
	return Launch{
		Command: slices.Concat(command, []string{"--queue=" + strings.Join(w.Queue.Names(), ",")}),
		Copies:  w.Concurrency, Stop: syscall.SIGTERM, Argument: laravelWork,
	}, nil
}

// checkLaravelCommand refuses a command that would contradict the added option, or lose it.
func checkLaravelCommand(command []string) error {
	for i, arg := range command {
		switch {
		case arg == "--queue" || strings.HasPrefix(arg, "--queue="):
			return fmt.Errorf("remove %s from it: Drover passes --queue itself, from queues", arg)
		case i > 0 && path.Base(command[i-1]) == "artisan" && (arg == "horizon" || arg == "queue:listen"):
			return fmt.Errorf("artisan %s starts and stops workers by itself; write [php, artisan, queue:work, redis]", arg)
		case laravelInScript.MatchString(arg) && !strings.Contains(arg, "$@"):
			return errors.New(`a shell would drop the option that Drover adds; write [php, artisan, queue:work], or [sh, -c, '... queue:work "$@"', sh]`)
		}
	}
	return nil
}
