package chaos_test

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// handlerKind is a handler, and the orders that its directed app knows beyond succeed, fail, refuse and vanish.
type handlerKind struct {
	name    string
	formats []config.Format
	config  config.Handler
	// endpoint means that an HTTP server runs beside each worker.
	endpoint bool
	// refuses means that a job can be permanent without a rule.
	refuses bool
	// failures cost the job an attempt. crashes end a process that jobs share.
	failures, crashes []string
}

var rubyFormats = []config.Format{config.Sidekiq, config.Resque}

var handlerKinds = []handlerKind{
	{name: "go", formats: allFormats, refuses: true, failures: []string{"panic", "goexit"}, crashes: []string{"kill"}},
	{name: "http", formats: allFormats, endpoint: true, refuses: true, crashes: []string{"kill"}},
	{
		name: "exec", formats: allFormats, refuses: true, failures: []string{"kill", "fork"},
		config: config.Handler{Exec: &config.Command{Command: []string{"bash", "testdata/directed.sh"}}},
	},
	{
		name: "php", formats: []config.Format{config.Resque}, failures: []string{"kill", "exit", "fork"},
		config: config.Handler{PHP: &config.PHP{Require: "testdata/directed.php"}},
	},
	{name: "laravel", formats: []config.Format{config.Laravel}, refuses: true, failures: []string{"kill", "exit"}},
	{
		name: "ruby", formats: rubyFormats, failures: []string{"exit", "thread exit", "fork"}, crashes: []string{"helper thread", "hup", "kill"},
		config: config.Handler{Ruby: &config.Ruby{
			Require: "testdata/directed.rb", Command: testruby.Command("-I", "../../internal/worker/handler/ruby/testdata/stand-in"),
		}},
	},
}

// pod is a worker, and what the test keeps beside it.
type pod struct {
	*worker
	book *ledger.Writer
	// env tells jobs where their director is.
	env string
	// dying has the ids of the processes whose jobs may be cut short.
	dying sync.Map

	address        string
	endpoint       *exec.Cmd
	endpointExited chan struct{}
	replaced       bool
}

// startPod starts what a worker needs, and returns its command.
func (c *combination) startPod(w *worker, cfg *config.Worker) []string {
	book, err := ledger.Open(c.ledger, w.number)
	require.NoError(c, err)
	c.Cleanup(func() { _ = book.Close() })
	p := &pod{worker: w, book: book}
	p.env = fmt.Sprint("DIRECTOR_PORT=", c.startDirector(p))
	c.pods = append(c.pods, p)

	cfg.Handler = c.handler.config
	switch {
	case c.handler.endpoint:
		p.address = c.reserveAddress()
		cfg.Handler.HTTP = &config.HTTP{URL: "http://" + p.address}
		c.startEndpoint(p)
		c.Cleanup(p.stopEndpoint)
	case c.handler.name == "laravel":
		cfg.Handler.Laravel = c.installLaravel()
	case cfg.Handler == config.Handler{}:
		cfg.Handler.Go = &config.Command{Command: []string{program("directed")}}
	}
	return []string{"env", p.env, program("drover-worker")}
}

// reserveAddress binds a port and does not listen. While the endpoint is away, it refuses connections and no other case can get it.
func (c *combination) reserveAddress() string {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	require.NoError(c, err)
	c.Cleanup(func() { _ = syscall.Close(socket) })
	require.NoError(c, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	require.NoError(c, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	require.NoError(c, err)
	return net.JoinHostPort("127.0.0.1", fmt.Sprint(bound.(*syscall.SockaddrInet4).Port))
}

func (c *combination) startEndpoint(p *pod) {
	cmd, exited := process.Command(c.Context(), []string{program("directed"), "-listen", p.address}), make(chan struct{})
	cmd.Env, cmd.Stderr = []string{p.env}, &p.output
	require.NoError(c, cmd.Start())
	go func() {
		_ = cmd.Wait() // Only a kill ends it.
		close(exited)
	}()
	p.endpoint, p.endpointExited = cmd, exited
}

func (p *pod) stopEndpoint() {
	_ = p.endpoint.Process.Kill() // It may be dead already.
	<-p.endpointExited
}

// anyPod returns one that has not been told to stop.
func (c *combination) anyPod() *pod {
	return oneOf(c, slices.DeleteFunc(slices.Clone(c.pods), func(p *pod) bool { return p.afflicted.Load() })...)
}

// tend does what Kubernetes and the passing of time would: it restarts what has
// exited, recovers its jobs, and ends the breaker's wait. It gives up on a case that has failed.
func (c *combination) tend() {
	if c.Failed() {
		c.FailNow()
	}
	for _, p := range c.pods {
		switch {
		case p.replaced:
		case p.hasExited():
			require.True(c, p.afflicted.Swap(true) || p.poisoned.Load(), "%s has exited unasked", p.name())
			p.replaced = true
			c.recoverEarly(p.worker)
			c.causes.Add(1)
		case isClosed(p.endpointExited) && c.holdsNothing(p):
			c.startEndpoint(p)
		}
	}
	c.replenish(c.workers)
	c.skipBreaker()
}

// holdsNothing stands for the time that a real restart takes. An endpoint that is
// back before its worker has looked cannot be told from one that dropped a request.
func (c *combination) holdsNothing(p *pod) bool {
	inFlight, _, err := c.holdings(p.worker)
	return err == nil && len(inFlight) == 0
}

// pass lets some time go by.
func (c *combination) pass(d time.Duration) {
	time.Sleep(d)
	c.tend()
}
