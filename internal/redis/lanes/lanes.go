// Package lanes keeps in Redis the jobs of a Queue with fairness or limit rules, from when a worker has
// sorted them until one takes them. Its Lua is also part of such a worker's exchange.
package lanes

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

//go:embed lua
var scripts embed.FS

// Library is the Lua that sorts jobs into lanes and decides which may start. It needs script.Heads.
var Library = script.Read(scripts, "index", "permits", "shares", "waiters", "tickets", "counts", "sorting")

var (
	changeScript = script.Load(scripts, "index", "change")
	tidyScript   = script.New(script.Heads, Library, script.Read(scripts, "tidy"))
)

// ErrDamaged means that Redis had lost a part of the index. The jobs go back to their lists, and are sorted again.
var ErrDamaged = errors.New("some held jobs could never have started, since a key of their lanes was missing; they are sorted again")

// Lanes are one Queue's.
type Lanes struct {
	Client *redis.Client
	Keys   *format.Keys
	// Key is that of their state, and starts every other key of theirs.
	Key string
	// The rest are keys that they share with the Queue. RecordPrefix starts those of the workers' records.
	SpareKey, SettingsKey, RunningKey, RecordPrefix string
}

// Jobs is the hash of the jobs that are in the lanes, by id.
func (l Lanes) Jobs() format.Collection {
	return format.Collection{Key: l.Key + ":jobs", Kind: format.Hash, State: format.Waiting}
}

// WeightsKey is the hash of the fairness weights, by lane.Digest.
func (l Lanes) WeightsKey() string { return l.Key + ":weights" }

// Change opens the lanes under a layout, or removes them if it is nil. Jobs that are held under another layout
// go back to their lists in order. Nothing then starts until every busy worker knows the layout, or for hold at most.
// With restoring, it waits out the whole time, and does nothing to a Queue that has settings.
func (l Lanes) Change(ctx context.Context, layout *lane.Layout, hold time.Duration, restoring bool) error {
	var version string
	var fields []string
	if layout != nil {
		version, fields = layout.Version, stateOf(layout)
	}
	args := script.Args{hold.Milliseconds(), restoring, version, l.Keys.List("").Key, l.Keys.PushFront("", "")[0][0], l.Keys.TokensSuffix}
	args.AddAll(fields)
	for {
		done, err := changeScript.Run(ctx, l.Client, []string{l.SpareKey, l.Key, l.SettingsKey, l.Keys.Lists}, args...).Bool()
		if done || err != nil {
			return err
		}
	}
}

func stateOf(layout *lane.Layout) []string {
	var fields []string
	if layout.Fair() {
		fields = append(fields, "fair", "1")
	}
	if len(layout.Rules) > 0 {
		fields = append(fields, "has_rules", "1")
	}
	for _, rule := range layout.Rules {
		fields = append(fields, rule.ID, fmt.Sprintf("%d %f", rule.Concurrency, float64(rule.Rate.Interval())/float64(time.Millisecond)))
	}
	return fields
}

// Tidy frees the permits of workers that have gone, removes what idle keys have left, and takes a step
// of sorting. Somebody should call it several times a second, and again at once while the Sorter is Pending.
func (l Lanes) Tidy(ctx context.Context, sorter *Sorter, sort Sorting, longestHold time.Duration) error {
	args := script.Args{sorter.layout.Version, l.RecordPrefix, format.NewID(), longestHold.Milliseconds()}
	sorter.AddArguments(&args, sort)
	reply, err := tidyScript.Run(ctx, l.Client, []string{l.SpareKey, l.Key, l.RunningKey, l.SettingsKey}, args...).Slice()
	if err != nil {
		return err
	}
	sorter.Receive(script.List(reply[1]))
	if script.Int(reply[0]) == 1 {
		return ErrDamaged
	}
	return nil
}
