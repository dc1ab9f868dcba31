package exchange

import (
	"strconv"
	"strings"

	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// appendTagged adds one list's payloads to the jobs of an exchange. Their tags share one allocation.
func appendTagged(jobs []store.Taken, exchange int64, list string, payloads []any) []store.Taken {
	suffix := " " + strconv.FormatInt(exchange, 10) + " " + list
	var tags strings.Builder
	tags.Grow(len(payloads) * (len(suffix) + len("1000")))
	for _, payload := range payloads {
		start := tags.Len()
		var digits [20]byte
		tags.Write(strconv.AppendInt(digits[:0], int64(len(jobs)+1), 10))
		tags.WriteString(suffix)
		jobs = append(jobs, store.Taken{Tag: tags.String()[start:], List: list, Payload: script.Text(payload)})
	}
	return jobs
}
