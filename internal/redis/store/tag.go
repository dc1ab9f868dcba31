package store

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/redis/script"
)

// A tag names a job in an in-flight record: "<place in its exchange> <exchange number> <list>".
// A script only puts a place in front of a TagSuffix. A job from a lane has its ticket for a place.

// TagSuffix returns what follows the place in the tags of one list's jobs.
func TagSuffix(exchange int64, list string) string {
	return " " + strconv.FormatInt(exchange, 10) + " " + list
}

// AppendTagged adds payloads with the same suffix to the jobs of an exchange. Their tags share one allocation.
// tickets is nil for jobs that come straight from a list.
func AppendTagged(jobs []Taken, suffix string, payloads, tickets []any) []Taken {
	list := ListOfTag(suffix)
	var tags strings.Builder
	place := "1000"
	if len(tickets) > 0 {
		place = script.Text(tickets[0])
	}
	tags.Grow(len(payloads) * (len(place) + len(suffix)))
	for i, payload := range payloads {
		start := tags.Len()
		if tickets != nil {
			tags.WriteString(script.Text(tickets[i]))
		} else {
			var digits [20]byte
			tags.Write(strconv.AppendInt(digits[:0], int64(len(jobs)+1), 10))
		}
		tags.WriteString(suffix)
		jobs = append(jobs, Taken{Tag: tags.String()[start:], List: list, Payload: script.Text(payload)})
	}
	return jobs
}

// ListOfTag returns the list from which a job in flight was taken.
func ListOfTag(tag string) string {
	_, _, list := splitTag(tag)
	return list
}

// CompareTags orders one worker's jobs as they were taken.
func CompareTags(a, b string) int {
	placeA, exchangeA, _ := splitTag(a)
	placeB, exchangeB, _ := splitTag(b)
	return cmp.Or(cmp.Compare(exchangeA, exchangeB), cmp.Compare(placeA, placeB))
}

func splitTag(tag string) (place, exchange int, list string) {
	first, rest, _ := strings.Cut(tag, " ")
	second, list, _ := strings.Cut(rest, " ")
	place, _ = strconv.Atoi(cmp.Or(lane.TicketOf(tag).Job(), first))
	exchange, _ = strconv.Atoi(second)
	return place, exchange, list
}
