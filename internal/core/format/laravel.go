package format

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// laravel writes what every Laravel from 8 can read. Each list has its own sets of delayed and of
// running jobs, and a payload does not name its list. A stock worker passes a payload through
// Lua's cjson, which reorders it, turns [] into {} and keeps 14 digits of a number.
type laravel struct {
	*layout
	*fields
	noRegistry
}

// What follows a list's key in the keys that go with it.
const (
	delayedSuffix  = ":delayed"
	reservedSuffix = ":reserved"
	notifySuffix   = ":notify"
)

// Fields that Drover adds to a Laravel payload, besides the trail.
const (
	// stampField says when the job entered its list, and with how many attempts.
	// Stock workers keep it as it is, so it is void once they have made another.
	stampField = "drover_enqueued"
	// ownTriesField keeps the job's maxTries once a policy has raised that.
	ownTriesField = "drover_tries"
	// deadField has what Laravel keeps beside the payload, in failed_jobs.
	deadField = "drover_dead"
)

// commandHandler is the `job` of a payload whose data is a serialized object.
const commandHandler = `Illuminate\Queue\CallQueuedHandler@call`

func newLaravel(prefix string) laravel {
	keys := newKeys(prefix, "laravel")
	keys.listPrefix, keys.TokensSuffix = prefix+"queues:", notifySuffix
	keys.Lists, keys.SourcesByList, keys.noStats = keys.Own+"lists", true, true
	keys.Dead = Collection{Key: keys.Own + "dead", Kind: SortedSet, State: Dead}
	return laravel{layout: &keys, fields: &fields{id: "uuid", enqueuedAt: stampField, failures: "attempts"}}
}

func (laravel) Defaults() Defaults { return Defaults{Concurrency: 1, Retention: usualRetention} }

func (l laravel) Parse(job *Job, classPath string) error {
	if err := check(job.Payload, l.addedBytes); err != nil {
		return err
	}
	var handler, name, id string
	var data, stamp, created, delay gjson.Result
	var hasDied bool
	gjson.Parse(job.Payload).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "job":
			handler = value.Str
		case "displayName":
			name = value.Str
		case "data":
			data = value
		case l.id:
			job.ID = value.String()
		case "id":
			id = value.String()
		case l.failures:
			job.Failures = readCount(value)
		case trailField:
			job.trail = value.Raw
		case stampField:
			stamp = value
		case "createdAt":
			created = value
		case "delay":
			delay = value
		case deadField:
			hasDied = true
		}
		return true
	})
	job.ID, job.Args = cmp.Or(job.ID, id), laravelArgs(handler, data)
	switch {
	case hasDied:
		// queue:retry has pushed it again, at a time that nothing records.
	case stamp.Exists() && readCount(stamp.Get("attempts")) == job.Failures:
		job.EnqueuedAt = readTime(stamp.Get("at"))
	case job.Failures == 0 && !readTime(created).IsZero():
		job.EnqueuedAt = readTime(created).Add(time.Duration(readCount(delay)) * time.Second)
	}
	if handler == "" {
		return errors.New(`the payload is not an object with a "job"`)
	}
	if name == "" {
		name = cmp.Or(data.Get("commandName").Str, withoutMethod(handler))
	}
	job.Class = name
	job.Class = realClass(job, "", classPath)
	return nil
}

// laravelArgs returns a job's data as an array: itself if it is one, and otherwise its only
// element. For a command that is not encrypted, that element is an object of its properties.
func laravelArgs(handler string, data gjson.Result) string {
	if handler == commandHandler {
		if properties, readable := propertiesOf(data.Get("command").Str); readable {
			return "[" + properties + "]"
		}
	}
	switch {
	case data.IsArray():
		return data.Raw
	case data.Type == gjson.Null, data.Raw == `""`, data.Raw == "{}":
		return "[]"
	default:
		return "[" + data.Raw + "]"
	}
}

// MayBeAwaited reports whether the app may hold a unique lock or a batch open until the job ends.
// Any Laravel command may, since only its class can tell.
func (j *Job) MayBeAwaited() bool { return gjson.Get(j.Payload, "job").Str == commandHandler }

func withoutMethod(handler string) string {
	class, _, _ := strings.Cut(handler, "@")
	return class
}

func readCount(value gjson.Result) int { return int(max(0, min(value.Float(), maxFailures))) }

// Stamp also drops the record of a death, which would void the stamp.
func (l laravel) Stamp(payload string, now time.Time) string {
	return edit(payload, laravelStamp(readCount(gjson.Get(payload, l.failures)), now), field{key: deadField})
}

// laravelStamp has milliseconds, which fit in cjson's digits.
func laravelStamp(attempts int, at time.Time) field {
	return field{stampField, object(field{"at", strconv.FormatInt(at.UnixMilli(), 10)}, field{"attempts", strconv.Itoa(attempts)})}
}
