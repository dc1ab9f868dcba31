// Package stock knows how each format's own programs are pointed at a Queue, started and stopped.
package stock

import (
	"slices"
	"strings"
	"syscall"

	"github.com/drover-queue/drover/internal/core/config"
)

// urlVariable holds the Queue's Redis. REDIS_URL is left alone, since an app may keep its own data there.
const urlVariable = "DROVER_STOCK_REDIS_URL"

// Launch is a way to run stock workers.
type Launch struct {
	Command []string
	// Copies of the command make up the concurrency.
	Copies int
	// Host is the name under which they register.
	Host string
	// Argument picks out their processes, if they do not register.
	Argument string
	// Stop lets running jobs finish. Cut, if set, has to follow to end them.
	Stop, Cut syscall.Signal
}

// Environ adds to environ the variables by which the stock libraries find the
// Queue. An empty redisURL leaves the connection to the app.
func Environ(queue config.Queue, redisURL string, environ []string) []string {
	switch queue.Format {
	case config.Resque:
		return resqueEnviron(queue, redisURL, environ)
	case config.Laravel:
		return laravelEnviron(redisURL, environ)
	default:
		return sidekiqEnviron(redisURL, environ)
	}
}

// CheckEnviron refuses a pod whose own variables name another prefix than the Queue's.
func CheckEnviron(queue config.Queue, environ []string) error {
	switch queue.Format {
	case config.Resque:
		return checkResqueEnviron(queue, environ)
	case config.Laravel:
		return checkLaravelEnviron(queue, environ)
	default:
		return nil
	}
}

// ReadsTLS reports whether the format's libraries can reach Redis over TLS by a URL. php-resque cannot.
func ReadsTLS(format config.Format) bool { return format != config.Resque }

// LaunchFor says how to run the native handler's command, given its environment and the host's name.
func LaunchFor(w config.Worker, environ []string, host string) (Launch, error) {
	switch w.Queue.Format {
	case config.Resque:
		return resqueLaunch(w, host), nil
	case config.Laravel:
		return laravelLaunch(w)
	default:
		return sidekiqLaunch(w, environ, host)
	}
}

// lookup returns a variable's value. As for a new process, the last one counts.
func lookup(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
