package store

import (
	"context"
	"errors"
	"time"

	"github.com/drover-queue/drover/internal/redis/script"
)

var (
	sweepStartScript  = script.Load(scripts, "sweep_state", "sweep_start")
	sweepMarginScript = script.Load(scripts, "sweep_state", "sweep_margin")
	sweepReadScript   = script.Load(scripts, "sweep_state", "sweep_read")
)

// startChunks of old records are noted as the sweep is turned on. ReadFailures notes any others.
const startChunks = 10

// ErrBookmarkMoved says that a Bookmark's record has shifted or gone.
var ErrBookmarkMoved = errors.New("the failure record is no longer at its index")

// Bookmark is the place after a failure record. The zero value is the start of the list.
type Bookmark struct {
	next   int
	digest string
}

// Failures is a chunk of failure records.
type Failures struct {
	// Now is Redis's time.
	Now time.Time
	// First is the index of the first record.
	First int
	// Records has an empty text for each that was there before the sweep was turned on.
	Records []string
	// BookmarkBytes is the size of the record that Redis read to check the Bookmark.
	BookmarkBytes int

	digests []string
}

// After returns the place after the ith record of the chunk.
func (f Failures) After(i int) Bookmark { return Bookmark{f.First + i + 1, f.digests[i]} }

// ReadFailures returns the next records for the Queue's sweep. Passing a Bookmark
// says that every record before it has been dealt with.
func (q *Queue) ReadFailures(ctx context.Context, from Bookmark) (Failures, error) {
	reply, err := sweepReadScript.Run(ctx, q.Client, q.sweepKeys(), from.next, from.digest).Slice()
	if err != nil {
		return Failures{}, err
	}
	if len(reply) == 0 {
		return Failures{}, ErrBookmarkMoved
	}
	return Failures{
		Now: time.UnixMicro(script.Int(reply[0])), BookmarkBytes: int(script.Int(reply[1])),
		First: int(script.Int(reply[2])), digests: script.Texts(reply[3]), Records: script.Texts(reply[4]),
	}, nil
}

// startSweep puts the present failure records out of the sweep's reach, unless it is on already.
// It comes before the settings that turn it on, so that no later failure is missed.
func (q *Queue) startSweep(ctx context.Context) error {
	stored, err := q.Client.HMGet(ctx, q.Key(SettingsPart), "version", "json").Result()
	if err != nil {
		return err
	}
	// Settings that are missing or cannot be read count as off.
	if settings, err := ParseSettings(script.Text(stored[1])); err == nil && settings.Policy.SweepFailed {
		return nil
	}
	keys := append(q.sweepKeys(), q.Key(SettingsPart), q.dutyKey("sweep:"+q.Config.Name))
	err = sweepStartScript.Run(ctx, q.Client, keys, script.Text(stored[0])).Err()
	for chunk, lowered := 0, 1; err == nil && lowered > 0 && chunk < startChunks; chunk++ {
		lowered, err = sweepMarginScript.Run(ctx, q.Client, q.sweepKeys()).Int()
	}
	return err
}

func (q *Queue) sweepKeys() []string {
	return []string{q.SpareKey(), q.Keys.Dead.Key, q.Key("sweep"), q.Key("sweep:old")}
}
