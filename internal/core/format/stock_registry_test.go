package format_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

func TestStockPID(t *testing.T) {
	for id, pid := range map[string]int{"pod:12:a,b": 12, "pod:12+3:*": 12, "pod:7:0f3c": 7, "pod:x:a": 0, "pod": 0} {
		assert.Equal(t, pid, format.StockPID(id), id)
	}
}

func TestResqueTimesSurviveNodesEncoding(t *testing.T) {
	resque := format.For(config.Keyspace{Format: config.Resque})
	for micros, text := range map[int64]string{1700000000123450: "1700000000.12345", 1700000000000000: "1700000000"} {
		assert.Equal(t, `{"id":"a","queue_time":`+text+`}`, resque.Stamp(`{"id":"a"}`, time.UnixMicro(micros)))
	}
}
