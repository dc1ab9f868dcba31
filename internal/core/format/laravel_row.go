package format

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Laravel app keeps its failed jobs in a store of its own, which is the truth. A dead job that
// names its row there is only a copy, so what a person does to it has to be done to the row.

// RowAction is the Artisan command that acts on a row, with its arguments around the row's id.
type RowAction struct{ command, before, after string }

// What can be done to a row.
var (
	RetryRow  = RowAction{"queue:retry", `{"id":[`, `]}`}
	ForgetRow = RowAction{"queue:forget", `{"id":`, `}`}
)

const (
	// queuedCommand is the job that Laravel's Artisan::queue dispatches.
	queuedCommand = `Illuminate\Foundation\Console\QueuedCommand`
	// Such a job outlasts an hour's outage of the app's database.
	rowRetries, rowBackoff = 120, `"30"`
)

// Row returns the id of a dead job's row, or nothing if it has none.
func (j *Job) Row() string { return gjson.Get(j.Payload, deadField+".row").Str }

// WithRow returns the payload of a dead job that has gained a row.
func (j *Job) WithRow(row string) string {
	return edit(j.Payload, field{deadField, edit(gjson.Get(j.Payload, deadField).Raw, rowField(row))})
}

func rowField(row string) field {
	if row == "" {
		return field{key: "row"}
	}
	return field{"row", quote(row)}
}

// ActOnRow returns the payload of a job that has the app act on a dead job's row, or nothing if there
// is no row. A stock worker can run it too, and it does nothing if somebody has acted on the row first.
func (j *Job) ActOnRow(action RowAction) string {
	row := j.Row()
	if row == "" {
		return ""
	}
	args := `[{"data":[` + quote(action.command) + "," + action.before + quote(row) + action.after + `]}]`
	job := newLaravel("").New(Spec{Class: queuedCommand, Args: args, MaxRetries: new(rowRetries)}, time.Time{})
	// With no time, it never expires.
	return edit(job.Payload, field{"displayName", quote(action.command)}, field{"backoff", rowBackoff}, field{key: stampField})
}

// StockPayload returns a Laravel job as the app is to see and store it, without what Drover has noted of its attempts.
func (j *Job) StockPayload() string {
	if !strings.Contains(j.Payload, `"`+trailField) {
		return j.Payload
	}
	return edit(j.Payload, append(restoreTries(j.Payload), field{key: trailField}, field{key: stampField}, field{key: deadField})...)
}
