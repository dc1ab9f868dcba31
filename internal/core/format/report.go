package format

import (
	"time"

	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/core/text"
)

// Limits on what is recorded about a failure, in characters and lines.
const (
	maxClass = 200
	// maxMessage is Sidekiq's own limit.
	maxMessage       = 10_000
	maxBacktrace     = 200
	maxBacktraceLine = 1_000
)

// Report is a failed attempt and the decision on it.
type Report struct {
	retry.Decision
	Failure         retry.Failure
	Worker          Process
	Started, Failed time.Time
	// FailedList, if set, is where the app's Resque keeps this job's record, in place of `failed`.
	FailedList string
	// Postponed means that the attempt is not to count, since another revision may know the job's class.
	Postponed bool
	// Row is a dead job's id in the app's own store of failed jobs, if it is there.
	Row string
	// Waiting means that a released job only waits for its turn, which spends no attempt.
	Waiting bool
}

// Due is when the retry is to run.
func (r Report) Due() time.Time { return r.Failed.Add(r.Delay()) }

// backtrace returns at most limit of the failure's lines, never nil.
func (r Report) backtrace(limit int) []string {
	lines := make([]string, min(limit, maxBacktrace, len(r.Failure.Backtrace)))
	for i := range lines {
		lines[i] = text.Cut(r.Failure.Backtrace[i], maxBacktraceLine)
	}
	return lines
}
