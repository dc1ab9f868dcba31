// Package jitter keeps processes that failed together from trying again in step.
package jitter

import (
	"math/rand/v2"
	"time"
)

// Pause returns a time between half of the longest pause and all of it.
func Pause(longest time.Duration) time.Duration { return longest/2 + rand.N(longest/2) }
