package ruby

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// reportGrace is how long a runner has to say where it is, once its time is up.
const reportGrace = 2 * time.Second

// Examine has a runner load the app, report on it and exit. It fails only if the runner cannot start.
func Examine(ctx context.Context, cfg config.Worker, request examine.Request) (examine.Report, error) {
	program, err := greeting(cfg, &request)
	if err != nil {
		return examine.Report{}, err
	}
	theirInput, input, inputErr := os.Pipe()
	output, theirOutput, outputErr := os.Pipe()
	defer closeAll(theirInput, input, output, theirOutput)
	if err := errors.Join(inputErr, outputErr); err != nil {
		return examine.Report{}, err
	}

	var printed process.Tail
	cmd := process.Command(ctx, commandLine(cfg.Handler.Ruby))
	cmd.Stdout, cmd.Stderr = &printed, &printed
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput, theirOutput}
	cmd.Cancel = func() error { return process.SignalGroup(cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = reportGrace
	if err := cmd.Start(); err != nil {
		return examine.Report{}, err
	}
	closeAll(theirOutput)
	go func() { _, _ = input.Write(program) }() // If the runner has gone, its output says why.
	reported := make(chan *examine.Report)
	go func() {
		report := readReport(output)
		if report != nil {
			// The app's exit handlers have no part in this.
			_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL)
		}
		reported <- report
	}()

	_ = cmd.Wait()                                            // The report says more.
	_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) // Usually no child is left.
	_ = output.SetReadDeadline(time.Now().Add(reportGrace))   // A daemon may have the pipe still.
	if report := <-reported; report != nil {
		return *report, nil
	}
	return examine.Report{Failure: printed.String() + "\n" + cmd.Args[0] + " ended with " + cmd.ProcessState.String()}, nil
}

// readReport returns nil if the output ends with no report.
func readReport(output io.Reader) *examine.Report {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		var report examine.Report
		encoded, found := bytes.CutPrefix(lines.Bytes(), []byte("report "))
		if found && json.Unmarshal(encoded, &report) == nil {
			return &report
		}
	}
	return nil
}
