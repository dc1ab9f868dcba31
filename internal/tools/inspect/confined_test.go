package inspect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

func TestAnInspectorStaysConfinedAfterOthers(t *testing.T) {
	r := newRig(t, config.Sidekiq)
	r.write(format.Write{"ZADD", r.keys.Dead.Key, "1", "{unreadable"})
	assert.Len(r, r.list(in(format.Dead)), 1)
	r.Inspector = inspect.NewConfined(r.queue).After(nil)
	assert.Empty(r, r.list(in(format.Dead)))
}
