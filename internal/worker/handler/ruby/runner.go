package ruby

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// keptBufferBytes is the largest buffer that outlives the big payload that it grew for.
const keptBufferBytes = 1 << 20

// runner is one Ruby process. It reads commands from descriptor 3, writes its
// journal to 4 and rings its bell on 5, so that jobs may print what they like.
type runner struct {
	kill    context.CancelFunc
	journal *journalPipe
	bell    chan struct{}
	exited  chan struct{}
	// status says how the process ended, once exited is closed.
	status string
	stderr process.Tail

	// list is the one to which the runner attributes the jobs that follow.
	list    string
	mu      sync.Mutex
	unsent  []byte
	flushes chan struct{}
}

func startRunner(cfg config.Worker) (*runner, error) {
	greeting, err := greeting(cfg)
	if err != nil {
		return nil, err
	}
	pipes, err := openPipes()
	if err != nil {
		return nil, err
	}
	defer pipes.closeTheirs()

	ctx, kill := context.WithCancel(context.Background())
	r := &runner{
		kill: kill, journal: pipes.journal, unsent: greeting,
		bell: make(chan struct{}, 1), exited: make(chan struct{}), flushes: make(chan struct{}, 1),
	}
	cmd := process.Command(ctx, commandLine(cfg.Handler.Ruby))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, io.MultiWriter(&r.stderr, os.Stderr), pipes.theirs
	if err := cmd.Start(); err != nil {
		kill()
		pipes.closeOurs()
		pipes.journal.close()
		return nil, fmt.Errorf("%w; handler.ruby.command says how to start Ruby", err)
	}
	go r.writeCommands(pipes.commands)
	go r.listen(pipes.bell)
	go func() {
		_ = cmd.Wait()                                            // The state says more.
		_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) // Usually no child is left.
		pipes.closeOurs()
		r.status = cmd.ProcessState.String()
		close(r.exited)
	}()
	return r, nil
}

// release frees what an exited runner held, and says how it ended.
func (r *runner) release() (status, stderr string) {
	r.kill()
	r.journal.close()
	return r.status, r.stderr.String()
}

func (r *runner) sendTask(t *task) {
	if t.doom != nil {
		r.sendJSON("mourn", t.id, map[string]any{
			"list": t.job.List, "payload": t.job.Payload, "class": t.doom.Class, "message": t.doom.Message, "ran": t.ran(),
		})
		return
	}
	if t.job.List != r.list {
		r.list = t.job.List
		r.send("list", 0, strings.ReplaceAll(r.list, "\x00", "\uFFFD"))
	}
	r.send("run", t.id, t.job.Payload)
}

func (r *runner) sendJSON(verb string, id uint64, fields map[string]any) {
	text, _ := json.Marshal(fields) //nolint:errchkjson // Plain data cannot fail to encode.
	r.send(verb, id, string(text))
}

// send queues a command until flush. A zero byte, which JSON cannot hold, ends each field.
func (r *runner) send(verb string, id uint64, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsent = append(append(r.unsent, verb...), 0)
	r.unsent = append(strconv.AppendUint(r.unsent, id, 10), 0)
	r.unsent = append(append(r.unsent, text...), 0)
}

func (r *runner) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unsent) > 0 {
		notify(r.flushes)
	}
}

// writeCommands has a goroutine of its own, since a busy runner may leave the pipe full.
func (r *runner) writeCommands(pipe io.Writer) {
	var batch []byte
	for {
		select {
		case <-r.exited:
			return
		case <-r.flushes:
		}
		r.mu.Lock()
		batch, r.unsent = r.unsent, batch[:0]
		r.mu.Unlock()
		if _, err := pipe.Write(batch); err != nil {
			return
		}
		if cap(batch) > keptBufferBytes {
			batch = nil
		}
	}
}

func (r *runner) listen(bell io.Reader) {
	rings := make([]byte, 512)
	for {
		if _, err := bell.Read(rings); err != nil {
			return
		}
		notify(r.bell)
	}
}
