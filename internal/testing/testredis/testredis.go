// Package testredis runs private Redis servers for tests and benchmarks.
package testredis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// EnvProgram names another server to test against, such as valkey-server.
const EnvProgram = "DROVER_TEST_REDIS_SERVER"

// Server is a real Redis on a free loopback port.
type Server struct {
	Addr string
	// Client has no password. It is for arranging and checking what is stored.
	Client *redis.Client

	argv   []string
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a server until the test ends. The arguments are redis-server's, such as "--appendonly", "yes".
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return start(t, []string{program()}, args)
}

func start(t testing.TB, command, args []string) *Server {
	t.Helper()
	server, err := run(t.TempDir(), command, args)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

// Run starts a server that keeps its files in dir. The caller closes it.
func Run(dir string, args ...string) (*Server, error) {
	return run(dir, []string{program()}, args)
}

func program() string { return cmp.Or(os.Getenv(EnvProgram), "redis-server") }

func run(dir string, command, args []string) (*Server, error) {
	var err error
	// Another process can take the port between our choosing it and Redis binding it.
	for range 3 {
		s := &Server{dir: dir}
		if s.Addr, err = FreeAddr(); err != nil {
			return nil, err
		}
		_, port, _ := net.SplitHostPort(s.Addr)
		s.argv = slices.Concat(command, []string{"--bind", "127.0.0.1", "--port", port, "--save", ""}, args)
		if err = s.Restart(); err == nil {
			s.Client = redis.NewClient(&redis.Options{Addr: s.Addr, ReadTimeout: time.Minute})
			return s, nil
		}
	}
	return nil, err
}

// FreeAddr returns a loopback address on which nothing listens.
func FreeAddr() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// URL returns the server's address as a redis URL.
func (s *Server) URL() string { return "redis://" + s.Addr + "/0" }

// Config returns the settings that reach the server.
func (s *Server) Config() config.Redis { return config.Redis{URL: s.URL()} }

// Signal signals the server, to freeze or thaw it.
func (s *Server) Signal(signal syscall.Signal) error { return s.cmd.Process.Signal(signal) }

// Kill ends the server without warning and waits for it to go.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // It may be dead already.
		<-s.exited
	}
}

// Restart kills the server if it runs, and starts it with the same port and files.
func (s *Server) Restart() error {
	s.Kill()
	log := &readyLog{ready: make(chan struct{})}
	cmd := process.Command(context.Background(), s.argv)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("the tests need a real Redis (`make test` installs one): %w", err)
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Tests kill it.
		close(exited)
	}()
	select {
	case <-log.ready:
		return nil
	case <-exited:
		return errors.New("redis-server exited: " + strconv.Quote(log.String()))
	}
}

// HasRewritten reports whether the server has rewritten its append-only file since it started.
func (s *Server) HasRewritten() bool {
	info := s.Client.InfoMap(context.Background(), "persistence")
	return info.Item("Persistence", "aof_rewrite_in_progress") == "0" && info.Item("Persistence", "aof_last_rewrite_time_sec") != "-1"
}

// Close ends the server and its client.
func (s *Server) Close() {
	_ = s.Client.Close() // A test may have closed it.
	s.Kill()
}

var readyLine = regexp.MustCompile(`Ready to accept connections|\+monitor master`)

// readyLog watches a server's output for the line that ends its start-up.
type readyLog struct {
	process.Tail
	ready chan struct{}
	seen  bool
}

func (l *readyLog) Write(p []byte) (int, error) {
	n, err := l.Tail.Write(p)
	if !l.seen && readyLine.MatchString(l.String()) {
		l.seen = true
		close(l.ready)
	}
	return n, err
}
