package chaos_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// link is the network between one client and Redis. It spoils single script
// calls, which a proxy that works on whole streams cannot.
type link struct {
	listener net.Listener
	upstream func() string
	// flowing is locked during a partition. Bytes then wait, as TCP would have them.
	flowing sync.RWMutex

	mu      sync.Mutex
	clients map[*net.TCPConn]bool
	random  *rand.Rand
	mishap  mishap
	// spoiled counts the exchanges that have met a mishap.
	spoiled atomic.Int64
}

// mishap is what can happen to one call. Either way, its caller gets an error and the script runs.
type mishap string

const (
	loseReply mishap = "lost reply"
	// delayRequest lets a request arrive after its resend, and often after many more.
	delayRequest mishap = "late request"
)

func newLink(t *testing.T, upstream func() string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{listener: listener, upstream: upstream, clients: map[*net.TCPConn]bool{}, random: rand.New(rand.NewPCG(*seed, 0))}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.serve(client.(*net.TCPConn))
		}
	}()
	return l
}

func (l *link) address() string { return l.listener.Addr().String() }

// partition holds all bytes until heal is called.
func (l *link) partition() (heal func()) {
	l.flowing.Lock()
	return l.flowing.Unlock
}

// reset ends every connection with an RST.
func (l *link) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for client := range l.clients {
		_, _ = client.SetLinger(0), client.Close()
	}
}

// spoil gives one script call in three the mishap, or none if it is empty.
func (l *link) spoil(m mishap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mishap = m
}

func (l *link) fateOf(request []byte) (mishap, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mishap == "" || !bytes.Contains(request, []byte("evalsha")) || l.random.IntN(3) > 0 {
		return "", 0
	}
	if bytes.Contains(request, []byte(":doorbell")) {
		l.spoiled.Add(1)
	}
	return l.mishap, time.Duration(l.random.IntN(1000)) * time.Millisecond
}

func (l *link) track(client *net.TCPConn) (forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clients[client] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.clients, client)
	}
}

func (l *link) serve(client *net.TCPConn) {
	defer client.Close()
	defer l.track(client)()
	server, err := net.Dial("tcp", l.upstream())
	if err != nil {
		return
	}
	defer server.Close()

	var muted atomic.Bool
	go func() {
		defer client.Close()
		l.pump(server, client, func([]byte) bool { return !muted.Load() })
	}()
	l.pump(client, server, func(request []byte) bool {
		switch mishap, delay := l.fateOf(request); mishap {
		case loseReply:
			muted.Store(true)
		case delayRequest:
			_ = client.Close()
			time.Sleep(delay)
		}
		return true
	})
}

// pump copies bytes until either side ends, or pass refuses some.
func (l *link) pump(from io.Reader, to io.Writer, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		l.flowing.RLock()
		l.flowing.RUnlock() //nolint:staticcheck // It only waits for a partition to heal.
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
