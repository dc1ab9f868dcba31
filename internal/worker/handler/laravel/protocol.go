package laravel

import (
	"embed"
	"encoding/json"
	"sync"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

//go:embed runner/*.php
var scripts embed.FS

var program = sync.OnceValue(func() []byte {
	return resident.Program(scripts, "load", "caller", "classes", "transactions", "failed_jobs", "checks", "horizon", "locks", "commands", "job", "worker", "command", "main")
})

// settings is the first line that a process reads.
type settings struct {
	Directory  string `json:"directory"`
	Connection string `json:"connection"`
	// Arguments are those of queue:work.
	Arguments []string `json:"arguments"`
}

// What a request can ask. The first two follow the loading of the app.
const (
	doExamine = "examine"
	doServe   = "serve"
	doRun     = "run"
	// doFail has the job fail as the request says, in place of running.
	doFail = "fail"
	// doDelete has the job give up its unique lock and its place in a batch, in place of running.
	doDelete = "delete"
	// doOptions asks what a bare job's class would have put in its payload.
	doOptions = "options"
	// doTick is one turn of Laravel's loop with no job.
	doTick = "tick"
	// doFindRows looks in the app's store of failed jobs.
	doFindRows = "findRows"
)

// request is a line of JSON, followed by Bytes of payload.
type request struct {
	Do    string `json:"do"`
	Queue string `json:"queue,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
	// Timeout is in seconds.
	Timeout int `json:"timeout,omitempty"`
	// Spent means that the job has no attempt left.
	Spent bool `json:"spent,omitempty"`
	// Crashed means that the job may have failed for good under a worker that did not live to say so.
	Crashed bool `json:"crashed,omitempty"`
	// Revived means that the job was dead, and may have left a row.
	Revived bool `json:"revived,omitempty"`

	// These go with doFail and doDelete. HookHasRun means that a process has died in the job's failed().
	Class      string `json:"class,omitempty"`
	Message    string `json:"message,omitempty"`
	HookHasRun bool   `json:"hookHasRun,omitempty"`
	Unstarted  bool   `json:"unstarted,omitempty"`

	Lookups []lookup         `json:"lookups,omitempty"`
	Examine *examine.Request `json:"examine,omitempty"`
}

// lookup finds a row by its id or, if that is not known, by its job's.
type lookup struct {
	Row  string `json:"row"`
	UUID string `json:"uuid"`
}

// decision answers resident.EventThrew.
type decision struct {
	Action    config.Action `json:"action"`
	Seconds   int           `json:"seconds"`
	Postponed bool          `json:"postponed"`
}

// What a reply can report, besides the events of package resident.
const (
	// eventDone ends a run, a failure or a tick.
	eventDone = "done"
	eventRows = "rows"
)

// The states in which eventDone leaves a job. With none, it has been deleted.
const (
	stateFailed   = "failed"
	stateReleased = "released"
	// stateWaiting is a release that spends no attempt.
	stateWaiting = "waiting"
	// stateRefused means that Laravel runs no job now, for the reason in Message.
	stateRefused = "refused"
)

// What a job can wish of its failure: no retry unless a rule says so, or none at all.
const wishStop, wishFail = "stop", "fail"

type reply struct {
	resident.Reply
	State string `json:"state"`
	// Seconds is the delay of a release, if the job has asked for one.
	Seconds  *int   `json:"seconds"`
	Wish     string `json:"wish"`
	TimedOut bool   `json:"timedOut"`
	// Row is the job's id in the app's store of failed jobs. Rows has one for each lookup, which is empty if it has found none.
	Row  string   `json:"row"`
	Rows []string `json:"rows"`
	// Options answers doOptions, unless the class could not be asked.
	Options json.RawMessage `json:"options"`

	// Probe is a key that the app has written, under its Prefix. It is empty if the app's Redis is out of reach.
	Probe       string `json:"probe"`
	Prefix      string `json:"prefix"`
	DefaultList string `json:"defaultList"`
	// HasAlarm means that PHP has pcntl, without which queue:work times no job.
	HasAlarm bool `json:"hasAlarm"`
}
