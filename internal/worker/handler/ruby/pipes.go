package ruby

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"
)

const (
	// pipeBytes is what a pipe holds.
	pipeBytes = 64 << 10
	// maxLineBytes is far above the longest failure that a runner reports.
	maxLineBytes = 4 << 20
)

// pipes connect the worker and a runner.
type pipes struct {
	commands, wakeup *os.File
	journal          *journalPipe
	// theirs are the runner's descriptors 3, 4 and 5.
	theirs []*os.File
}

func openPipes(openCommands func() (theirs, ours *os.File, err error)) (*pipes, error) {
	theirCommands, commands, commandsErr := openCommands()
	wakeup, theirWakeup, wakeupErr := os.Pipe()
	journal, theirJournal, journalErr := openJournal()
	p := &pipes{commands: commands, wakeup: wakeup, journal: journal, theirs: []*os.File{theirCommands, theirJournal, theirWakeup}}
	if err := errors.Join(commandsErr, wakeupErr, journalErr); err != nil {
		p.closeOurs()
		p.closeTheirs()
		return nil, err
	}
	return p, nil
}

// socketPair takes the place of a parent's command pipe, so that it can be sent its forks' pipes.
func socketPair() (theirs, ours *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return ownFile(ends[0], "commands"), ownFile(ends[1], "commands"), nil
}

// ownFile needs syscall.ForkLock.
func ownFile(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), name) //nolint:gosec // A descriptor is not negative.
}

// sendFiles sends one byte with the files, and fails if it would have to wait.
func sendFiles(socket *os.File, files []*os.File) error {
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	return os.NewSyscallError("sendmsg", syscall.Sendmsg(int(socket.Fd()), []byte{0}, syscall.UnixRights(fds...), nil, syscall.MSG_DONTWAIT))
}

func (p *pipes) closeOurs() {
	closeAll(p.commands, p.wakeup)
	p.journal.close()
}

func (p *pipes) closeTheirs() { closeAll(p.theirs...) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // A pipe has nothing to lose, and a nil file only returns an error.
	}
}

// journalPipe is a bare descriptor. Go's poller watches every os.File, and
// would make the runner pay for waking a thread at each job.
type journalPipe struct {
	fd     int
	buffer []byte
	// consumed is how much of the buffer the last read returned.
	consumed int
}

func openJournal() (*journalPipe, *os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	return &journalPipe{fd: ends[0]}, ownFile(ends[1], "journal"), syscall.SetNonblock(ends[0], true)
}

// read returns the whole lines that have arrived. They are valid until the next call.
func (j *journalPipe) read() []byte {
	j.buffer = slices.Delete(j.buffer, 0, j.consumed)
	for {
		j.buffer = slices.Grow(j.buffer, pipeBytes)
		free := j.buffer[len(j.buffer):cap(j.buffer)]
		n, _ := syscall.Read(j.fd, free) // An error means that the pipe is empty.
		j.buffer = j.buffer[:len(j.buffer)+max(n, 0)]
		j.consumed = bytes.LastIndexByte(j.buffer, '\n') + 1
		if len(j.buffer)-j.consumed > maxLineBytes {
			// The app is writing to the descriptor. As a line this makes no sense, which ends the runner.
			j.consumed = len(j.buffer)
			return j.buffer
		}
		if n < len(free) {
			return j.buffer[:j.consumed]
		}
	}
}

func (j *journalPipe) close() {
	if j != nil {
		_ = syscall.Close(j.fd) // A pipe has nothing to lose.
	}
}
