package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/redis/exchange"
)

func TestDecidingToExchange(t *testing.T) {
	const half, ms = renewEvery / 2, time.Millisecond
	send, waitForAJob := step{exchange: true, sleep: renewEvery}, step{sleep: half, wakeAfter: 1}
	for name, c := range map[string]struct {
		situation
		want step
	}{
		"one at a time":                  {situation{sending: true, news: true, room: 5, role: exchange.Work}, step{sleep: renewEvery}},
		"the lease is due":               {situation{role: exchange.Watch}, send},
		"due, with plenty in hand":       {situation{ahead: 100, role: exchange.Work}, send},
		"a free slot":                    {situation{untilDue: half, room: 1, role: exchange.Work}, send},
		"a free slot, and empty lists":   {situation{untilDue: half, room: 1, role: exchange.Watch}, waitForAJob},
		"full":                           {situation{untilDue: half, role: exchange.Work}, waitForAJob},
		"news":                           {situation{untilDue: half, news: true, role: exchange.Listen}, send},
		"news, with plenty in hand":      {situation{untilDue: half, news: true, ahead: 100, room: 10}, step{sleep: lingerFor, wakeAfter: 40}},
		"half the look-ahead is used":    {situation{untilDue: half, news: true, ahead: 100, room: 50}, send},
		"news that has lingered":         {situation{untilDue: half, sinceSent: lingerFor, news: true, ahead: 100, room: 10}, send},
		"lingering stops at the lease":   {situation{untilDue: ms, ahead: 100}, step{sleep: ms, wakeAfter: 50}},
		"something is waiting on a time": {situation{untilDue: half, timed: true}, step{sleep: pollEvery, wakeAfter: 1}},
	} {
		assert.Equal(t, c.want, decide(c.situation), name)
	}
}
