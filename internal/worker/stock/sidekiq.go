package stock

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/drover-queue/drover/internal/core/config"
)

var (
	// sidekiqOwnedFlag matches the options that sidekiqLaunch adds.
	sidekiqOwnedFlag = regexp.MustCompile(`^(-[qct]|--(queue|concurrency|timeout)(=|$))`)
	// sidekiqInScript matches a line of shell that starts Sidekiq.
	sidekiqInScript = regexp.MustCompile(`(^|[\s/])sidekiq(swarm)?\s|\s(\S*/)?sidekiq(swarm)?$`)
)

func sidekiqEnviron(redisURL string, environ []string) []string {
	if redisURL == "" {
		return environ
	}
	return slices.Concat(environ, []string{"REDIS_PROVIDER=" + urlVariable, urlVariable + "=" + redisURL})
}

// sidekiqLaunch adds options, which outrank sidekiq.yml. Sidekiq puts back by itself the jobs that outlast its timeout.
func sidekiqLaunch(w config.Worker, environ []string, host string) (Launch, error) {
	command := w.Handler.Native.Command
	if err := checkSidekiqCommand(command); err != nil {
		return Launch{}, err
	}
	timeout := int(math.Ceil(w.DrainTimeout.Seconds()))
	command = slices.Concat(command, []string{"-c", strconv.Itoa(w.Concurrency), "-t", strconv.Itoa(timeout)})
	for _, list := range w.Queue.Lists {
		if w.Queue.Weighted() {
			list.Name += "," + strconv.Itoa(max(list.Weight, 1))
		}
		command = append(command, "-q", list.Name)
	}
	return Launch{Command: command, Copies: 1, Host: cmp.Or(lookup(environ, "DYNO"), host), Stop: syscall.SIGTERM}, nil
}

// checkSidekiqCommand refuses a command that would contradict the added options, or lose them.
func checkSidekiqCommand(command []string) error {
	started := false
	for _, arg := range command {
		switch {
		case started && sidekiqOwnedFlag.MatchString(arg):
			return fmt.Errorf("remove %s from it: Drover passes -q, -c and -t itself, from queues, concurrency and drainTimeout", arg)
		case !started && sidekiqInScript.MatchString(arg) && !strings.Contains(arg, "$@"):
			return errors.New(`a shell would drop the options that Drover adds; write [bundle, exec, sidekiq], or [sh, -c, '... sidekiq "$@"', sh]`)
		}
		started = started || strings.HasPrefix(path.Base(arg), "sidekiq")
	}
	return nil
}
