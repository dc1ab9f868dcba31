package store

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
)

// BootNoticeLife is how long a BootNotice holds.
const BootNoticeLife = 6 * time.Second

// BootNotice is how a worker shows itself until its handler has booted, and it registers.
type BootNotice struct {
	Name string `json:"name"`
	capacity.Report
	// At is Redis's time.
	At time.Time `json:"at"`
}

// Holds reports whether the worker can be taken to be booting still.
func (n BootNotice) Holds(now time.Time) bool { return now.Sub(n.At).Abs() < BootNoticeLife }

// ParseBootNotices leaves out any that no worker could have written.
func ParseBootNotices(texts []string) (notices []BootNotice) {
	for _, text := range texts {
		var notice BootNotice
		if json.Unmarshal([]byte(text), &notice) == nil {
			notices = append(notices, notice)
		}
	}
	return notices
}

// AnnounceBoot publishes or renews a worker's BootNotice.
func (q *Queue) AnnounceBoot(ctx context.Context, name string, report capacity.Report) error {
	now, err := q.Now(ctx)
	if err != nil {
		return err
	}
	key := q.Key(BootingPart)
	return q.Apply(ctx, []format.Write{
		{"HSET", key, name, ToJSON(BootNotice{Name: name, Report: report, At: now})},
		{"PEXPIRE", key, strconv.FormatInt(BootNoticeLife.Milliseconds(), 10)},
	})
}
