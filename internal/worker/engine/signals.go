package engine

import (
	"context"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// UntilStopped returns a context that ends at the first signal that asks a
// worker to drain. Further signals change nothing until stop is called. QUIT is
// among them because it is Resque's, and some images name it as their stop signal.
func UntilStopped(parent context.Context) (ctx context.Context, stop context.CancelFunc) {
	signals := []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	// WINCH is the stop signal of the php:apache images. On a terminal it says only that the window has changed.
	if terminal, err := os.Open("/dev/tty"); err == nil {
		_ = terminal.Close() // Nothing was written.
	} else {
		signals = append(signals, syscall.SIGWINCH)
	}
	return signal.NotifyContext(parent, signals...)
}

// stockSignals mean to a worker what they mean to Sidekiq. Left alone, they would suspend it.
var stockSignals = map[os.Signal]format.Signal{syscall.SIGTSTP: format.Quiet, syscall.SIGTTIN: format.DumpStacks}

// catchStockSignals keeps those that arrive during the boot until the loop runs.
func catchStockSignals() (caught <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 8)
	for name := range stockSignals {
		signal.Notify(signals, name)
	}
	return signals, func() { signal.Stop(signals) }
}

func (l *loop) obey(signal format.Signal) {
	switch signal {
	case format.Quiet:
		l.beQuiet()
	case format.Stop:
		l.beginDrain(nil)
	case format.DumpStacks:
		l.dumpStacks()
	case format.NoSignal:
	}
}

// dumpStacks shows the threads that run the jobs: the app's, or else the worker's own.
func (l *loop) dumpStacks() {
	if dumper, ok := l.executor.(handler.StackDumper); ok {
		dumper.DumpStacks()
		return
	}
	go pprof.Lookup("goroutine").WriteTo(os.Stderr, 1) //nolint:errcheck // There is nowhere to report a broken stderr.
}
