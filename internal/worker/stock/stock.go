// Package stock knows how Sidekiq's and Resque's own programs are pointed at a Queue, started and stopped.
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
	// Stop lets running jobs finish. Cut, if set, has to follow to end them.
	Stop, Cut syscall.Signal
}

// Environ adds to environ the variables by which the stock libraries find the
// Queue. An empty redisURL leaves the connection to the app.
func Environ(queue config.Queue, redisURL string, environ []string) []string {
	if queue.Format == config.Resque {
		return resqueEnviron(queue, redisURL, environ)
	}
	return sidekiqEnviron(redisURL, environ)
}

// LaunchFor says how to run the native handler's command, given its environment and the host's name.
func LaunchFor(w config.Worker, environ []string, host string) (Launch, error) {
	if w.Queue.Format == config.Resque {
		return resqueLaunch(w, host), nil
	}
	return sidekiqLaunch(w, environ, host)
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
