package format

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

var phpClass = regexp.MustCompile(`^\\?[\pL_][\pL\pN_]*(\\[\pL_][\pL\pN_]*)*$`)

// isCommand reports whether the spec is of a job class, which Laravel serializes. The
// others are string jobs: Laravel calls their method, or `fire`, with the arguments as data.
func isCommand(spec Spec) bool {
	return strings.Contains(spec.Class, `\`) && !strings.Contains(spec.Class, "@")
}

func (l laravel) CheckSpec(spec Spec) error {
	for _, suffix := range []string{delayedSuffix, reservedSuffix, notifySuffix} {
		if owner, found := strings.CutSuffix(spec.List, suffix); found {
			return fmt.Errorf("no list can be named %q, since Laravel uses that key for the list %q", spec.List, owner)
		}
	}
	if !isCommand(spec) {
		return nil
	}
	args := gjson.Parse(spec.Args).Array()
	switch {
	case !phpClass.MatchString(spec.Class):
		return fmt.Errorf("%s is not the name of a PHP class", spec.Class)
	case spec.FollowUp:
		return fmt.Errorf("%s cannot be given the dead job: name the method that takes it, as in %[1]s@handle", spec.Class)
	case len(args) > 1 || len(args) == 1 && !args[0].IsObject():
		return fmt.Errorf("the constructor of %s cannot be called from outside PHP: give one object of its public properties, "+
			"or name a method that takes the job and its data, as in %[1]s@handle", spec.Class)
	}
	// Serializing makes the arguments several times as large.
	return Check(l.New(spec, time.Time{}).Payload)
}

func (l laravel) New(spec Spec, now time.Time) Job {
	class := strings.TrimPrefix(spec.Class, `\`)
	job := Job{List: spec.List, ID: uuid.NewString(), Class: withoutMethod(class), Args: spec.Args}
	handler, data, bare := class, spec.Args, field{}
	if isCommand(spec) && !spec.FollowUp {
		command := serializeObject(class, gjson.Get(spec.Args, "0"))
		handler, data = commandHandler, object(field{"commandName", quote(class)}, field{"command", quote(command)})
		bare = spec.bareMark()
	}
	tries := "null"
	if spec.MaxRetries != nil {
		tries = strconv.Itoa(*spec.MaxRetries + 1)
	}
	if spec.At.After(now) {
		now = spec.At
	}
	job.Payload = object(
		field{l.id, quote(job.ID)}, field{"displayName", quote(job.Class)}, field{"job", quote(handler)},
		field{"maxTries", tries}, field{"maxExceptions", "null"}, field{"failOnTimeout", "false"}, field{"backoff", "null"},
		field{"timeout", "null"}, field{"data", data}, field{"id", quote(job.ID)}, field{l.failures, "0"},
		laravelStamp(0, now), spec.trail(), bare,
	)
	return job
}

// IsBare reports whether the job has yet to get its class's options.
func (j *Job) IsBare() bool {
	return strings.Contains(j.Payload, `"`+bareField+`":`) && gjson.Get(j.Payload, bareField).Bool()
}

// WithOptions returns the payload of a bare Laravel job with the fields of a JSON object, which its class has given.
func (j *Job) WithOptions(options string) string {
	changes, hasTries := []field{{key: bareField}}, ownTries(j.Payload).Type != gjson.Null
	for key, value := range gjson.Parse(options).ForEach {
		// Tries that were given with the job outrank the class's, and its deadline, which would set them aside.
		if !hasTries || key.Str != "maxTries" && key.Str != "retryUntil" {
			changes = append(changes, field{key.Str, value.Raw})
		}
	}
	return edit(j.Payload, changes...)
}
