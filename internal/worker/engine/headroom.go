package engine

import "time"

const (
	headroomBytes = 12 << 20
	// A look-ahead of this many jobs means tens of thousands of jobs a second.
	headroomFromJobs = 256
	headroomLasts    = 10 * time.Second
)

// headroom spaces out garbage collections while jobs are very short. A worker's
// heap is so small that the collector would otherwise run a hundred times a second.
// Unlike a change of GOGC, an unused block costs a program with a large heap of its own next to nothing.
type headroom struct {
	block  []byte
	needed time.Time
}

func (h *headroom) adjust(lookAhead int, now time.Time) {
	switch {
	case lookAhead >= headroomFromJobs:
		if h.needed = now; h.block == nil {
			h.block = make([]byte, headroomBytes)
		}
	case now.Sub(h.needed) > headroomLasts:
		h.block = nil
	}
}
