package history

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// A backlog began when it was last no more than 1 in riseFactor of what it is.
	riseFactor = 20
	// A shorter rise is the ordinary coming and going of jobs.
	shortestRise = 15 * time.Second
	// nearDeploy is how long before a rise a deploy is worth naming.
	nearDeploy = 15 * time.Minute
)

// Rise is when the present backlog built up.
type Rise struct {
	Since time.Time `json:"since"`
	// OrEarlier means that the history has a gap before Since, or reaches no further.
	OrEarlier bool `json:"orEarlier,omitempty"`
	// Deploy is the last one before it, if that was shortly before.
	Deploy *Deploy `json:"deploy,omitempty"`
}

// Rise returns nil unless jobs have been waiting for some time.
func (p Past) Rise() *Rise {
	if len(p.changes) == 0 {
		return nil
	}
	backlog, rise := p.changes[len(p.changes)-1].Backlog, &Rise{Since: p.now, OrEarlier: true}
	for _, c := range slices.Backward(p.changes) {
		if c.Backlog <= backlog/riseFactor {
			rise.OrEarlier = false
			break
		}
		rise.Since = time.UnixMilli(c.At)
		if c.Gap {
			break
		}
	}
	if p.now.Sub(rise.Since) < shortestRise {
		return nil
	}
	for _, deploy := range p.deploys {
		if before := rise.Since.Sub(deploy.At); before >= 0 && before <= nearDeploy && !rise.OrEarlier {
			rise.Deploy = &deploy
			break
		}
	}
	return rise
}

// Describe returns a sentence, which holds no text from Redis.
func (r *Rise) Describe(now time.Time) string {
	said := "The backlog began to build up " + text.Relative(r.Since, now)
	switch {
	case r.OrEarlier:
		return said + " or earlier."
	case r.Deploy != nil:
		return said + ", " + text.RoughDuration(r.Since.Sub(r.Deploy.At).Round(time.Second)) + " after a deploy."
	default:
		return said + "."
	}
}
