package outcome

import (
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
)

// Change is what Redis does as a job leaves its place. read_change, in the scripts' prelude, carries it out.
type Change struct {
	// Store puts the job in its next place, and is empty if it has none. If
	// Redis refuses it, the job stays where it is and no effect is applied.
	Store   []format.Write
	Effects []Effect
}

// Effect is the name of a function in the prelude's table of effects, then its arguments.
// It is applied exactly once, since the job leaves its place only once.
type Effect []string

func write(command format.Write) Effect { return append(Effect{"write"}, command...) }

func enqueue(keys *format.Keys, job format.Job, now time.Time) Effect {
	return slices.Concat(Effect{"enqueue"}, EnqueueWords(keys, job), Effect{format.Score(now), keys.TokensSuffix})
}

// EnqueueWords returns the arguments of the effect that enqueues a job, up to the time.
func EnqueueWords(keys *format.Keys, job format.Job) []string {
	push := keys.Push(job.List, job.Payload)[0]
	return []string{push[0], push[1], job.Payload, keys.Lists, job.List, keys.ScheduledOf(job.List).Key}
}

func hold(keys *format.Keys, place Place, list string) Effect {
	return Effect{"hold", place.Lanes, place.ID, keys.List(list).Key, strconv.FormatInt(keys.HeadIndex(), 10), list, keys.TokensSuffix}
}

func unhold(place Place) Effect { return Effect{"unhold", place.Lanes, place.ID} }

// Bytes is about the size of the Change on the wire.
func (c Change) Bytes() int { return size(c.Store) + size(c.Effects) }

func size[Words ~[]string](commands []Words) int {
	bytes := 0
	for _, command := range commands {
		for _, word := range command {
			bytes += len(word)
		}
	}
	return bytes
}
