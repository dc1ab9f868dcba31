package engine

import (
	"runtime"
	"time"

	"github.com/drover-queue/drover/internal/redis/exchange"
)

const (
	ballastBytes = 12 << 20
	// A look-ahead of this many jobs means tens of thousands of jobs a second.
	ballastFromJobs = 256
	ballastLasts    = 10 * time.Second
)

// ballast spaces out garbage collections while jobs are very short. A worker's
// heap is so small that the collector would otherwise run a hundred times a second.
// Unlike a change of GOGC, an unused block costs a program with a large heap of its own next to nothing.
type ballast struct {
	block  []byte
	needed time.Time
}

func (b *ballast) adjust(lookAhead int, now time.Time) {
	switch {
	case lookAhead >= ballastFromJobs:
		b.needed = now
		if b.block == nil {
			b.block = make([]byte, ballastBytes)
		}
	case now.Sub(b.needed) > ballastLasts:
		b.block = nil
	}
}

// largeOutcome is a size at which a collection costs less than the copying did.
const largeOutcome = 8 << 20

// collectAfterCopying frees the copies that went into building a large outcome.
// Left to itself, the collector would let them double a heap that is all payloads.
func collectAfterCopying(request *exchange.Request) {
	if n := len(request.Outcomes); n > 0 && request.Outcomes[n-1].Bytes() >= largeOutcome {
		runtime.GC()
	}
}
