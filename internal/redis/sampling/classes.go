package sampling

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/history"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	classesPart = "history:classes"
	// classesTries is how often AddClasses starts again after another worker has come between its read and its write.
	classesTries = 3
)

var classesScript = script.Load(scripts, "classes")

// ring keeps a tally for each period of a span, in fields that it uses again, so that it is bounded whatever the clock does.
type ring struct{ period, span time.Duration }

// rings are finest first. Every attempt is counted in each.
var rings = []ring{{5 * time.Minute, time.Hour}, {time.Hour, history.Span}}

// slot returns the field for a time, and the stamp that starts its value if that is of the time's own period.
func (r ring) slot(at time.Time) (field, stamp string) {
	number := at.UnixMilli() / r.period.Milliseconds()
	return strconv.Itoa(int(r.period.Minutes())) + ":" + strconv.FormatInt(number%int64(r.span/r.period+1), 10), strconv.FormatInt(number, 10) + " "
}

func tallyIn(value any, stamp string) *format.Tally {
	if packed, current := strings.CutPrefix(script.Text(value), stamp); current {
		return format.UnpackTally(packed)
	}
	return &format.Tally{}
}

// AddClasses adds a worker's tally to its Queue's history. Unless it is done, nothing was added and the caller may try again.
// One that may have been added is done, even with an error, so that no attempt counts twice.
func AddClasses(ctx context.Context, q *store.Queue, tally *format.Tally, now time.Time) (done bool, err error) {
	fields, stamps := make([]string, len(rings)), make([]string, len(rings))
	for i, r := range rings {
		fields[i], stamps[i] = r.slot(now)
	}
	for try := 0; try < classesTries && !done; try++ {
		stored, err := q.Client.HMGet(ctx, q.Key(classesPart), append(fields, "writer")...).Result()
		if err != nil {
			return false, err
		}
		args := script.Args{script.Text(stored[len(rings)]), format.NewID(), historyLife.Milliseconds()}
		for i, field := range fields {
			sum := tallyIn(stored[i], stamps[i])
			sum.Merge(tally)
			args.Add(field, append([]byte(stamps[i]), sum.Pack()...))
		}
		if done, err = classesScript.Run(ctx, q.Client, []string{q.SpareKey(), q.Key(classesPart)}, args...).Bool(); err != nil {
			return !store.IsRefusal(err), err
		}
	}
	return done, nil
}

// ReadClasses returns the attempts of the last span, or rather since the start of the period in which the span starts.
func ReadClasses(ctx context.Context, q *store.Queue, span time.Duration, now time.Time) (sum *format.Tally, since time.Time, err error) {
	span = min(span, history.Span)
	r := rings[slices.IndexFunc(rings, func(r ring) bool { return span <= r.span })]
	since = now.Add(-span).Truncate(r.period)
	var fields, stamps []string
	for at := since; !at.After(now); at = at.Add(r.period) {
		field, stamp := r.slot(at)
		fields, stamps = append(fields, field), append(stamps, stamp)
	}
	stored, err := q.Client.HMGet(ctx, q.Key(classesPart), fields...).Result()
	sum = &format.Tally{}
	for i, value := range stored {
		sum.Merge(tallyIn(value, stamps[i]))
	}
	return sum, since, err
}
