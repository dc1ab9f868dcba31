package inspect

import (
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// NewConfined returns an Inspector that leaves out the jobs that name no list, since they may be anybody's.
func NewConfined(queue *store.Queue) *Inspector {
	i := New(queue)
	i.earlier = []config.Queue{{}} // A Queue of no lists shows just those.
	return i
}
