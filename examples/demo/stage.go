package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	module   = "github.com/drover-queue/drover"
	patience = 2 * time.Minute
)

//go:embed queue.yaml
var manifest []byte

// status is an item of `drover status -o json`.
type status struct {
	Backlog, Running, Workers, Succeeded, Failed int
	Retrying, Dead                               struct{ Jobs int }
}

// stage runs the real programs in a directory of their own.
type stage struct {
	dir      string
	redisURL string
	updates  chan status

	now         status
	mostWorkers int
}

func (s *stage) build(ctx context.Context) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", s.dir, module+"/cmd/drover", module+"/examples/demo/jobs")
	build.Stdout, build.Stderr = os.Stdout, os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	return os.WriteFile(filepath.Join(s.dir, "queue.yaml"), manifest, 0o600)
}

func (s *stage) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.dir, "drover"), append(args, "-f", "queue.yaml")...)
	cmd.Dir, cmd.Stderr = s.dir, os.Stderr
	cmd.Env = append(os.Environ(), "DROVER_REDIS_URL="+s.redisURL, "DROVER_LOG_LEVEL=info")
	// Ctrl-C reaches only the demo, so that each program gets one signal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// drover shows a command, runs it, and returns its output.
func (s *stage) drover(ctx context.Context, args ...string) (string, error) {
	fmt.Println("$ drover", strings.NewReplacer("[", "'[", "]", "]'").Replace(strings.Join(args, " ")))
	out, err := s.command(ctx, args...).Output()
	if err != nil {
		return "", fmt.Errorf("drover %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// show prints the output too.
func (s *stage) show(ctx context.Context, args ...string) error {
	out, err := s.drover(ctx, args...)
	if err == nil {
		fmt.Println(out)
	}
	return err
}

// start runs `drover dev`, and `drover status --watch` beside it. The caller calls stop even after an error.
func (s *stage) start(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var started []*exec.Cmd
	stop = func() {
		cancel()
		for _, cmd := range started {
			_ = cmd.Wait() // It was told to stop.
		}
	}
	launch := func(cmd *exec.Cmd) (io.Reader, error) {
		out, err := cmd.StdoutPipe()
		if err != nil {
			return nil, err
		}
		started = append(started, cmd)
		return out, cmd.Start()
	}

	fmt.Println("$ drover dev -f queue.yaml")
	dev := s.command(ctx, "dev", "--listen", "127.0.0.1:0", "--redis-listen", "127.0.0.1:0")
	log, logEnd := io.Pipe()
	dev.Stderr = logEnd
	go narrate(log)
	out, err := launch(dev)
	if err != nil {
		return stop, err
	}
	lines := bufio.NewScanner(out)
	for range 2 {
		if !lines.Scan() {
			return stop, errors.New("drover dev did not start")
		}
		fmt.Println(lines.Text())
		if words := strings.Fields(lines.Text()); words[0] == "Redis:" {
			s.redisURL = words[1]
		}
	}

	if out, err = launch(s.command(ctx, "status", "--watch", "-o", "json")); err != nil {
		return stop, err
	}
	s.updates = make(chan status)
	go s.watch(out)
	return stop, s.await(ctx, "the first status", nil)
}

func (s *stage) watch(out io.Reader) {
	defer close(s.updates)
	for decoder := json.NewDecoder(out); ; {
		var update status
		if decoder.Decode(&update) != nil {
			return
		}
		s.updates <- update
	}
}

// narrate shows the autoscaler's reasons, and anything that is amiss.
func narrate(log io.Reader) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct {
			Level, Msg, Reason string
			From, To           int
		}
		switch err := json.Unmarshal(lines.Bytes(), &entry); {
		case entry.Msg == "scaling":
			fmt.Printf("   %d -> %d workers: %s\n", entry.From, entry.To, entry.Reason)
		case err != nil || entry.Level == "ERROR":
			fmt.Println(lines.Text())
		}
	}
}

// await shows each change of status until done holds. A nil done waits for one change.
func (s *stage) await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for done == nil || !done() {
		select {
		case update, running := <-s.updates:
			if !running {
				return errors.New("drover status stopped")
			}
			s.now, s.mostWorkers = update, max(s.mostWorkers, update.Workers)
			fmt.Printf("   workers %-8s %d   waiting %3d   running %2d   retrying %d   dead %d   done %3d\n", strings.Repeat("#", update.Workers),
				update.Workers, update.Backlog, update.Running, update.Retrying.Jobs, update.Dead.Jobs, update.Succeeded)
			if done == nil {
				return nil
			}
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
	return nil
}
