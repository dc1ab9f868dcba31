package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// chargeEvery is how often a long job's time is reported. It is longer than any job waits for a slot.
const chargeEvery = 200 * time.Millisecond

// lanes follows the jobs that have come from the Queue's lanes. Their rules' permits need no following, since Redis frees those that a tag names.
type lanes struct {
	// key is that of the lanes, and layout is nil while the Queue has none.
	key           string
	layout        *lane.Layout
	fair, hasRate bool
	news          exchange.LaneNews

	// charged is how much of each running job's time fairness has heard of. Until a long job ends, its key would otherwise look idle.
	charged    map[*handler.Job]time.Duration
	lastCharge time.Time
}

func (l *lanes) setLayout(layout *lane.Layout) {
	l.layout, l.fair, l.hasRate = layout, layout != nil && layout.Fair(), layout != nil && layout.HasRate()
	if !l.fair || l.charged == nil {
		l.charged = map[*handler.Job]time.Duration{}
	}
}

func (l *lanes) start(job *handler.Job) {
	if l.fair && lane.TicketOf(job.Tag) != "" {
		l.charged[job] = 0
	}
}

// end has a job that goes back keep its place in its lane.
func (l *lanes) end(job *handler.Job, end *outcome.Outcome, now time.Time) {
	if l.layout == nil {
		return
	}
	ticket := lane.TicketOf(job.Tag)
	if ticket == "" {
		return
	}
	if _, measured := l.charged[job]; measured {
		l.chargeUpTo(job, job.Took)
		delete(l.charged, job)
	}
	if kind := end.Kind; l.hasRate && (job.Unrun != nil || kind == outcome.Returned || kind == outcome.Deferred || kind == outcome.Postponed) {
		if l.news.Unstarted == nil {
			l.news.Unstarted = map[lane.Ticket]time.Duration{}
		}
		l.news.Unstarted[ticket] = now.Sub(job.Taken)
	}
	if end.Kind.ToTail() {
		end.KeepsOrder = l.layout.KeepsOrder(&job.Job)
	}
	if end.ToHead() {
		end.Place = outcome.Place{Lanes: l.key, ID: ticket.Job()}
	}
}

func (l *lanes) chargeUpTo(job *handler.Job, total time.Duration) {
	if l.news.SlotTime == nil {
		l.news.SlotTime = map[string]time.Duration{}
	}
	l.news.SlotTime[lane.TicketOf(job.Tag).Share()] += max(0, total-l.charged[job])
}

func (l *lanes) report(now time.Time) exchange.LaneNews {
	if l.fair && now.Sub(l.lastCharge) >= chargeEvery {
		l.lastCharge = now
		for job := range l.charged {
			if running := now.Sub(job.Taken); running >= chargeEvery {
				l.chargeUpTo(job, running)
				l.charged[job] = running
			}
		}
	}
	news := l.news
	l.news = exchange.LaneNews{}
	return news
}
