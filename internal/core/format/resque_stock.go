package format

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// ResqueDirtyExit is php-resque's class for a job whose process died.
const ResqueDirtyExit = "Resque_Job_DirtyExitException"

func (r resque) Environ(queue config.Queue, redisURL string, environ []string) []string {
	lists := strings.Join(Process{Queue: queue}.listNames(), ",")
	environ = slices.Concat(environ, []string{
		"QUEUE=" + lists, "QUEUES=" + lists, "PREFIX=" + strings.TrimSuffix(r.Prefix, ":"), "COUNT=1",
	})
	server, err := url.Parse(redisURL)
	if redisURL == "" || err != nil {
		return environ
	}
	database := cmp.Or(strings.Trim(server.Path, "/"), "0")
	return append(withRedisURL(environ, redisURL), "REDIS_BACKEND="+phpBackend(*server), "REDIS_BACKEND_DB="+database)
}

// phpBackend names a server in the oldest form that can hold it: php-resque 1.2 reads only "host:port".
func phpBackend(server url.URL) string {
	if server.User == nil && server.Scheme == "redis" {
		return net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "6379"))
	}
	server.RawQuery = ""
	password, _ := server.User.Password()
	// php-resque takes the password as it stands unless told otherwise, and then reads "+" as a space.
	if strings.Contains(url.UserPassword("", password).String(), "%") {
		server.RawQuery = "password-encoding=u"
		return strings.ReplaceAll(server.String(), "+", "%2B")
	}
	return server.String()
}

// Launch asks for a copy for each slot, since Ruby's worker ignores COUNT and php-resque 1.2 orphans the workers that it forks for it.
func (resque) Launch(w config.Worker, _ []string, host string) (Launch, error) {
	return Launch{
		Command: w.Handler.Native.Command, Copies: w.Concurrency, Host: host,
		Stop: syscall.SIGQUIT, Cut: syscall.SIGTERM,
	}, nil
}

func (r resque) Roster() string { return r.Prefix + "workers" }

func (r resque) WorkReads(id string) [][]string {
	return [][]string{{"MGET", r.Prefix + "worker:" + id}}
}

// Abandon does what no stock worker will, since no other pod has this one's
// host name. Its failure records are open to the sweep.
func (r resque) Abandon(id string, busy []Busy, now time.Time) []Write {
	var writes []Write
	for _, b := range busy {
		if Check(b.Job.Payload) != nil {
			continue
		}
		writes = append(writes, Write{"RPUSH", r.Dead.Key, object(
			field{"failed_at", quote(resqueTime(now))},
			field{"payload", b.Job.Payload},
			field{"exception", quote(ResqueDirtyExit)},
			field{"error", quote("the worker ended while it ran the job")},
			field{"backtrace", "[]"},
			field{"worker", quote(id)},
			field{"queue", quote(b.Job.List)},
		)})
	}
	key := r.Prefix + "worker:" + id
	keys := Write{"DEL", key, key + ":started", r.Prefix + "stat:processed:" + id, r.Prefix + "stat:failed:" + id}
	// A heartbeat left behind would have the Ruby and Node pruners record the job again.
	name := strings.Join(strings.SplitN(id+"::", ":", 3)[:2], ":")
	return append(writes,
		Write{"SREM", r.Roster(), id}, append(keys, r.Prefix+"worker:ping:"+name), Write{"HDEL", r.Roster() + ":heartbeat", id})
}
