package logging_test

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/worker/logging"
)

func TestABlockedLogKeepsTheFirstLinesInOrderAndCountsTheRest(t *testing.T) {
	const lines = 20_000
	reader, writer := io.Pipe()
	log, queue := logging.Queued(slog.New(slog.NewJSONHandler(writer, nil)))
	again, same := logging.Queued(log.With("queue", "mail"))
	require.Same(t, queue, same)
	for n := range lines {
		again.Info("line", "n", n)
	}

	accounted, last := 0, int64(-1)
	for scanner := bufio.NewScanner(reader); accounted < lines && scanner.Scan(); {
		line := gjson.Parse(scanner.Text())
		if strings.Contains(line.Get("msg").Str, "dropped") {
			accounted += int(line.Get("lines").Int())
			continue
		}
		require.Greater(t, line.Get("n").Int(), last)
		accounted, last = accounted+1, line.Get("n").Int()
	}
	queue.Flush()
	assert.Equal(t, lines, accounted)
	assert.Less(t, last, int64(lines-1))
	assert.False(t, queue.Behind())
}
