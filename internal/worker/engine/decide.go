package engine

import (
	"time"

	"github.com/drover-queue/drover/internal/redis/exchange"
)

const (
	// renewEvery is the longest gap between exchanges. It also bounds how late a change of settings applies.
	renewEvery = time.Second
	// lingerFor is how long finished jobs wait for others while the look-ahead is still well filled.
	lingerFor = 5 * time.Millisecond
	// pollEvery is how often the loop looks at what only time changes.
	pollEvery = 20 * time.Millisecond
)

// situation is all that the decision to exchange rests on.
type situation struct {
	// sending means that an exchange is under way.
	sending bool
	// untilDue is the time until an exchange is due even with nothing to say.
	untilDue, sinceSent time.Duration
	role                exchange.Role
	// room is how many more jobs the worker could take, and ahead how many it holds beyond its slots when full.
	room, ahead int
	// news means that there is something to tell or ask Redis.
	news bool
	// timed means that something will need doing although no event says so.
	timed bool
}

// step is what the loop does next.
type step struct {
	exchange bool
	// The loop then sleeps this long, or until this many jobs have finished. Zero jobs means that they do not wake it.
	sleep     time.Duration
	wakeAfter int
}

// decide says whether to exchange now. Each exchange has a fixed cost, so a
// worker with plenty of jobs in hand lets its news build up.
func decide(s situation) step {
	sleep := renewEvery
	if s.timed {
		sleep = pollEvery
	}
	worthwhile := s.news || s.room > 0 && s.role == exchange.Work
	// shortOfHalf is how many more jobs may finish before half of the look-ahead is used.
	shortOfHalf := s.ahead/2 - s.room
	lingering := s.ahead > 0 && shortOfHalf > 0 && s.sinceSent < lingerFor

	switch {
	case s.sending:
		return step{sleep: sleep}
	case s.untilDue <= 0, worthwhile && !lingering:
		return step{exchange: true, sleep: sleep}
	case lingering:
		return step{sleep: min(lingerFor, s.untilDue), wakeAfter: shortOfHalf}
	default:
		return step{sleep: min(sleep, s.untilDue), wakeAfter: 1}
	}
}
