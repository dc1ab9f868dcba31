package php

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// pipeBytes is as much as a pipe holds, so that one read empties it.
const pipeBytes = 64 << 10

// stderr passes on what a PHP process prints to its standard error, and keeps the end of it.
type stderr struct {
	pipe syscall.RawConn
	out  io.Writer

	mu     sync.Mutex
	buffer []byte
	tail   *process.Tail
}

// relay copies from the pipe, and closes it when its last writer has gone.
func relay(pipe *os.File, out io.Writer) *stderr {
	raw, _ := pipe.SyscallConn() // It fails only for a nil file.
	s := &stderr{pipe: raw, out: out, buffer: make([]byte, pipeBytes), tail: new(process.Tail)}
	go func() {
		defer pipe.Close()
		_ = raw.Read(func(fd uintptr) (done bool) { // Nothing else closes the pipe.
			for {
				switch n, err := s.copy(fd); {
				case errors.Is(err, syscall.EAGAIN):
					return false
				case n <= 0 && !errors.Is(err, syscall.EINTR):
					return true
				}
			}
		})
	}()
	return s
}

func (s *stderr) copy(fd uintptr) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := syscall.Read(int(fd), s.buffer)
	if n > 0 {
		_, _ = io.MultiWriter(s.tail, s.out).Write(s.buffer[:n]) // A broken log must not stop the job.
	}
	return n, err
}

// take returns the end of what was printed since the last call. It reads the
// pipe itself, because the news of an exit can overtake the last words.
func (s *stderr) take() string {
	_ = s.pipe.Control(func(fd uintptr) { _, _ = s.copy(fd) }) // A closed or empty pipe has no more to give.
	s.mu.Lock()
	defer s.mu.Unlock()
	tail := s.tail
	s.tail = new(process.Tail)
	return tail.String()
}
