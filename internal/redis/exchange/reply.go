package exchange

import (
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// answer is a Reply, and what only the Session needs of exchange.lua's.
type answer struct {
	Reply
	// With compare, tags are all those in flight. Otherwise they are those whose outcome was refused.
	compare bool
	tags    []string
	trial   bool
	now     time.Time
	// settingsVersion is empty if Redis has no settings, and settingsJSON if that version is known.
	settingsVersion, settingsJSON string
	lanes                         []any
}

// decode reads a reply in the order that exchange.lua states.
func decode(raw []any) (*answer, error) {
	next := func() any {
		value := raw[0]
		raw = raw[1:]
		return value
	}
	status := script.Text(next())
	switch status {
	case "unknown":
		return nil, errUnknown
	case "fenced", "late":
		return nil, ErrFenced
	}

	a := &answer{compare: status == "compare"}
	a.tags = script.Texts(next())
	a.Jobs = decodeJobs(script.List(next()))
	a.Granted = script.Int(next()) == 1
	a.trial = script.Int(next()) == 1
	a.Role = Role(script.Text(next()))
	a.Wait = time.Duration(script.Int(next())) * time.Millisecond
	a.MostAhead = int(script.Int(next()))
	a.BreakerOpen = script.Int(next()) == 1
	a.now = time.UnixMicro(script.Int(next()))
	a.Signal = format.ParseSignal(script.Text(next()))
	a.Warning = script.Warning(next())
	a.settingsVersion = script.Text(next())
	a.settingsJSON = script.Text(next())
	a.lanes = script.List(next())
	a.Cancels = decodeCancels(script.Texts(next()))
	a.HooksOwed = script.Int(next()) == 1
	return a, nil
}

func decodeJobs(byList []any) []store.Taken {
	total := 0
	for _, ofList := range byList {
		total += len(script.List(script.List(ofList)[1]))
	}
	jobs := make([]store.Taken, 0, total)
	for _, ofList := range byList {
		fields := script.List(ofList)
		var tickets []any
		if len(fields) > 2 {
			tickets = script.List(fields[2])
		}
		jobs = store.AppendTagged(jobs, script.Text(fields[0]), script.List(fields[1]), tickets)
	}
	return jobs
}
