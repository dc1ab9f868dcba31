package inspect

import (
	"fmt"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/batches"
)

const (
	// producerSilence is how long an open batch gets nothing before its producer is taken for dead.
	producerSilence = time.Minute
	// quietAfter is how long nothing happens in a batch before that is worth saying.
	quietAfter = time.Minute
)

// BatchRow is a batch as a list shows it.
type BatchRow struct {
	*batches.Status
	// Note says what a person should know of it, if anything.
	Note string `json:"note,omitempty"`
	// Stuck means that it is unlikely to finish without a person.
	Stuck bool `json:"stuck,omitempty"`
}

func rowOf(status *batches.Status, now time.Time) BatchRow {
	row := BatchRow{Status: status}
	unfilled, quiet := now.Sub(status.FilledAt.Time()), now.Sub(status.ChangedAt.Time())
	switch {
	case status.CancelledBy != "":
		row.Note = "cancelled by " + status.CancelledBy
	case status.Abandoned:
		row.Note = "given up before it was closed, so it never calls back"
	case status.State == batches.Open && unfilled >= producerSilence:
		row.Note, row.Stuck = "not closed, and nothing has been added for "+text.RoughDuration(unfilled)+": its producer may have died", true
	case !status.Finished() && quiet >= quietAfter:
		row.Note = "nothing has happened for " + text.RoughDuration(quiet)
	}
	return row
}

func rowsOf(statuses []*batches.Status, now time.Time) []BatchRow {
	rows := make([]BatchRow, len(statuses))
	for n, status := range statuses {
		rows[n] = rowOf(status, now)
	}
	return rows
}

func (r *BatchRow) addNote(note string) {
	r.Note = strings.TrimPrefix(r.Note+"; "+note, "; ")
}

// DescribeTally words a group's tally, as in "3 of 5 succeeded, 1 dead".
func DescribeTally(tally batches.Tally) string {
	words := []string{fmt.Sprintf("%s of %s succeeded", Count{Jobs: tally.Succeeded}, Count{Jobs: tally.Total})}
	for _, part := range []struct {
		jobs int
		name string
	}{{tally.Failing, "failing"}, {tally.Dead, "dead"}} {
		if part.jobs > 0 {
			words = append(words, fmt.Sprintf("%s %s", Count{Jobs: part.jobs}, part.name))
		}
	}
	return strings.Join(words, ", ")
}

// Fact is a line of a batch's description.
type Fact struct{ Name, Value string }

// Events says when each of the batch's events happened, and when it expires.
func (b *FoundBatch) Events() (facts []Fact) {
	for _, event := range []struct {
		name string
		at   batches.Millis
	}{
		{"Created", b.CreatedAt}, {"First death", b.DeathAt}, {"Complete", b.CompleteAt}, {"Settled", b.SettledAt},
		{"Succeeded", b.SuccessAt}, {"Expires", b.ExpiresAt},
	} {
		if event.at != 0 {
			facts = append(facts, Fact{event.name, text.Relative(event.at.Time(), b.now)})
		}
	}
	return facts
}
