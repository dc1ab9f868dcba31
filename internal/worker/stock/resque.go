package stock

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

func resqueEnviron(queue config.Queue, redisURL string, environ []string) []string {
	var names []string
	for _, list := range queue.Lists {
		names = append(names, list.Name)
	}
	lists, prefix := strings.Join(names, ","), format.For(queue.Keyspace).Keys().Prefix
	environ = slices.Concat(environ, []string{
		"QUEUE=" + lists, "QUEUES=" + lists, "PREFIX=" + strings.TrimSuffix(prefix, ":"), "COUNT=1",
	})
	server, err := url.Parse(redisURL)
	if redisURL == "" || err != nil {
		return environ
	}
	database := cmp.Or(server.Query().Get("db"), strings.Trim(server.Path, "/"), "0")
	return append(environ, urlVariable+"="+redisURL, "REDIS_BACKEND="+phpBackend(*server), "REDIS_BACKEND_DB="+database)
}

// checkResqueEnviron refuses a pod whose own PREFIX, as a php-resque Deployment has it, the Queue's default would replace.
func checkResqueEnviron(queue config.Queue, environ []string) error {
	own := strings.TrimSuffix(lookup(environ, "PREFIX"), ":")
	// To build tools, PREFIX is a directory.
	if queue.Prefix != "" || own == "" || own == "resque" || strings.HasPrefix(own, "/") {
		return nil
	}
	return fmt.Errorf("the pod sets PREFIX to %q, but the Queue's jobs are under the default prefix: set redis.prefix to %[1]q, or unset PREFIX", own)
}

// phpBackend names a server in the oldest form that can hold it: php-resque 1.2 reads only "host:port".
func phpBackend(server url.URL) string {
	if server.Scheme == "unix" {
		return "unix://" + server.Host + server.Path
	}
	if server.User == nil && server.Scheme == "redis" {
		return net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "6379"))
	}
	server.RawQuery = ""
	password, _ := server.User.Password()
	// Only from 1.3.6 can php-resque be told to decode a password, so one that PHP's parse_url keeps whole goes as it is.
	if !strings.ContainsAny(password, "/?#") && !strings.ContainsFunc(password, unicode.IsControl) {
		return fmt.Sprintf("%s://%s:%s@%s%s", server.Scheme, url.User(server.User.Username()), password, server.Host, server.Path)
	}
	server.RawQuery = "password-encoding=u"
	return strings.ReplaceAll(server.String(), "+", "%2B") // It reads "+" as a space.
}

// resqueLaunch asks for a copy for each slot, since Ruby's worker ignores COUNT and php-resque 1.2 orphans the workers that it forks for it.
func resqueLaunch(w config.Worker, host string) Launch {
	return Launch{
		Command: w.Handler.Native.Command, Copies: w.Concurrency, Host: host,
		Stop: syscall.SIGQUIT, Cut: syscall.SIGTERM,
	}
}
