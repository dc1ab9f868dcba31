package process

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// pipeBytes is as much as a pipe holds, so that one read empties it.
	pipeBytes = 64 << 10
	// blockedAfter is how long one write may take before the log counts as blocked.
	blockedAfter = 500 * time.Millisecond
)

var (
	buffers   = sync.Pool{New: func() any { return new([pipeBytes]byte) }}
	workerLog lossyLog
)

// Stderr passes what a child prints to its standard error on to the worker's, and keeps the end of it.
type Stderr struct {
	pipe   syscall.RawConn
	closed chan struct{}

	mu   sync.Mutex
	tail *Tail
}

// NewStderr also returns the child's end of the pipe, which the caller closes once the child has started.
func NewStderr() (*Stderr, *os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	raw, _ := ours.SyscallConn() // It fails only for a nil file.
	s := &Stderr{pipe: raw, closed: make(chan struct{}), tail: new(Tail)}
	go func() {
		defer close(s.closed)
		defer ours.Close()
		_ = raw.Read(s.copyAll) // Nothing else closes the pipe.
	}()
	return s, theirs, nil
}

// copyAll empties the pipe, and reports whether its last writer has gone.
func (s *Stderr) copyAll(fd uintptr) (done bool) {
	for {
		switch n, err := s.copy(fd); {
		case errors.Is(err, syscall.EAGAIN):
			return false
		case n <= 0 && !errors.Is(err, syscall.EINTR):
			return true
		}
	}
}

func (s *Stderr) copy(fd uintptr) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	buffer := buffers.Get().(*[pipeBytes]byte)
	defer buffers.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		_, _ = s.tail.Write(buffer[:n]) // It cannot fail.
		workerLog.write(os.Stderr, buffer[:n])
	}
	return n, err
}

// AwaitClose gives what the child left behind, such as a `tee`, a moment to finish writing.
func (s *Stderr) AwaitClose() {
	select {
	case <-s.closed:
	case <-time.After(outputGrace):
	}
}

// Take returns the end of what was printed since the last call. It reads the
// pipe itself, because the news of an exit can overtake the last words.
func (s *Stderr) Take() string {
	_ = s.pipe.Control(func(fd uintptr) { _, _ = s.copy(fd) }) // A closed or empty pipe has no more to give.
	s.mu.Lock()
	defer s.mu.Unlock()
	tail := s.tail
	s.tail = new(Tail)
	return tail.String()
}

// lossyLog waits for a log that is slow, and drops output while it is blocked, so that a job can still end.
type lossyLog struct {
	mu sync.Mutex
	// blocked, if set, is closed when the write that took too long has ended.
	blocked chan struct{}
}

func (l *lossyLog) write(out io.Writer, output []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocked != nil {
		select {
		case <-l.blocked:
			l.blocked = nil
		default:
			return
		}
	}
	written, kept := make(chan struct{}), bytes.Clone(output)
	go func() {
		defer close(written)
		_, _ = out.Write(kept) // A broken log must not stop the job.
	}()
	select {
	case <-written:
	case <-time.After(blockedAfter):
		l.blocked = written
	}
}
