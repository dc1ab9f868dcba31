package store

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/finished"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/script"
)

var (
	readFinishedScript   = script.Load(scripts, "finished_heading", "finished_index", "finished_read")
	finishedExtentScript = script.Load(scripts, "finished_heading", "finished_index", "finished_extent")
	dropFinishedScript   = script.Load(scripts, "finished_drop")
	keepFinishedScript   = script.Load(scripts, "finished_keep")
)

// FinishedLibrary is the Lua that reads the headings of finished jobs.
var FinishedLibrary = script.Read(scripts, "finished_heading")

// DropFinishedEvery is often enough to call DropFinished for as long as memory is short.
const DropFinishedEvery = health.DroppedFor / 3

// FinishedKey is the list that holds a part of the Queue's finished jobs.
func (q *Queue) FinishedKey(part finished.Part) string {
	return q.Key([...]string{finished.Main: "finished", finished.Flood: "finished:flood"}[part])
}

// finishedKeys has the counters, and then the parts.
func (q *Queue) finishedKeys() []string {
	return []string{q.Key(CountersPart), q.FinishedKey(finished.Main), q.FinishedKey(finished.Flood)}
}

// DropFinished deletes the Queue's finished jobs, and has none kept for health.DroppedFor.
// withheld says that the caller has had some to add, so that the Queue warns even if Redis had none.
func (q *Queue) DropFinished(ctx context.Context, withheld bool) error {
	return dropFinishedScript.Run(ctx, q.Client, q.finishedKeys(), withheld, health.DroppedFor.Milliseconds()).Err()
}

// keepFinished tells the exchange what to keep, and deletes the finished jobs if they hold more than that.
// When restoring, settings that Redis has are left alone.
func (q *Queue) keepFinished(ctx context.Context, keep config.KeepFinished, restoring bool) error {
	keys := append([]string{q.SpareKey(), q.Key(SettingsPart)}, q.finishedKeys()[1:]...)
	return keepFinishedScript.Run(ctx, q.Client, keys, string(keep), restoring).Err()
}

// FinishedEntry is one as it is stored.
type FinishedEntry struct {
	// At is Redis's time in microseconds, and differs among the entries of a part.
	At     int64
	Packed string
}

// ReadFinished returns a chunk of a part's entries, from the newest that is no later than a time.
func (q *Queue) ReadFinished(ctx context.Context, part finished.Part, from int64, limit int) (entries []FinishedEntry, more bool, err error) {
	reply, err := readFinishedScript.Run(ctx, q.Client, []string{q.FinishedKey(part)}, finished.MaxAge.Milliseconds(), from, limit).Slice()
	if err != nil {
		return nil, false, err
	}
	for _, text := range script.Texts(reply[1]) {
		at, packed, _ := strings.Cut(text, " ")
		micros, _ := strconv.ParseInt(at, 10, 64) // The script has written it.
		entries = append(entries, FinishedEntry{micros, packed})
	}
	return entries, script.Int(reply[0]) == 1, nil
}

// FinishedExtent is how much is kept of a Queue's finished jobs.
type FinishedExtent struct {
	Parts [finished.Parts]PartExtent
	// Dropped is when they last made way in a Redis that was short of memory, or zero.
	Dropped time.Time
}

// PartExtent is that of one part.
type PartExtent struct {
	Jobs   int
	Oldest time.Time
	// Trimmed means that older jobs have gone.
	Trimmed bool
}

// Jobs counts those of all parts.
func (e FinishedExtent) Jobs() int { return e.Parts[finished.Main].Jobs + e.Parts[finished.Flood].Jobs }

// FinishedExtent reads it, at a cost that hardly grows with it.
func (q *Queue) FinishedExtent(ctx context.Context) (extent FinishedExtent, err error) {
	reply, err := finishedExtentScript.Run(ctx, q.Client, q.finishedKeys(), finished.MaxAge.Milliseconds()).Slice()
	if err != nil {
		return extent, err
	}
	if dropped := script.Int(reply[0]); dropped > 0 {
		extent.Dropped = time.UnixMilli(dropped)
	}
	for part, fields := range script.List(reply[1]) {
		if values := script.List(fields); script.Int(values[0]) > 0 {
			extent.Parts[part] = PartExtent{int(script.Int(values[0])), time.UnixMicro(script.Int(values[1])), script.Int(values[2]) == 1}
		}
	}
	return extent, nil
}
