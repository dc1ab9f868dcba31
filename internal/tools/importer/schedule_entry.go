package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/recurring"
)

const day = 24 * time.Hour

var (
	// keptKeys are carried over, or say nothing of the job.
	keptKeys = append([]string{
		"name", "class", "klass", "queue", "args", "description", "rails_env", "env", "enabled", "status",
		"active_job", "queue_name_prefix", "queue_name_delimiter", "namespace", "source",
	}, timingKeys...)
	remedies = map[string]string{
		"retry":            "Set it in the class's sidekiq_options, or in a RetryPolicy.",
		"date_as_argument": "Have the job read the clock, since it gets no time as an argument.",
		"include_metadata": "Have the job read the clock, since it gets no time as an argument.",
		"symbolize_args":   "Have the job take a hash with string keys.",
		"keyword_argument": "Have the job take a hash with string keys.",
		"custom_job_class": "Name in spec.class a job that enqueues the real one.",
	}

	durationPart  = regexp.MustCompile(`^[\s,]*(?:and )?(\d+(?:\.\d+)?) ?([A-Za-z]*)`)
	durationUnits = map[string]time.Duration{
		"": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour,
		"d": day, "day": day, "w": 7 * day, "week": 7 * day, "M": 30 * day, "month": 30 * day, "y": 365 * day, "year": 365 * day,
	}
	className     = regexp.MustCompile(`^(::)?[A-Z][\w:\\]*$`)
	listSeparator = regexp.MustCompile(`[\s,]+`)
)

// readEntry returns all of a spec but its Queue. The error says why there is none, and what to do.
func readEntry(e entry, w *worker, note func(string, ...any)) (spec v1alpha1.RecurringJobSpec, err error) {
	job := e.value
	if only := cmp.Or(job.get("rails_env"), job.get("env")).text(); only != "" && !slices.Contains(listSeparator.Split(only, -1), w.environmentName()) {
		return spec, fmt.Errorf("it runs only in %s. Nothing need be done", only)
	}
	if job.get("enabled").isFalse() || job.get("status").text() == "disabled" {
		return spec, errors.New("it is disabled. To have it, enable it in a copy and import that")
	}
	spec = v1alpha1.RecurringJobSpec{
		Class:   cmp.Or(job.get("class").text(), job.get("klass").text(), e.key),
		Queue:   v1alpha1.ListName(job.get("queue").text()),
		Suspend: true, StartingDeadlineSeconds: lateSeconds,
	}
	if prefix := job.get("queue_name_prefix").text(); prefix != "" {
		spec.Queue = v1alpha1.ListName(prefix + cmp.Or(job.get("queue_name_delimiter").text(), "_") + cmp.Or(string(spec.Queue), "default"))
	}
	for _, field := range job.entries() {
		if field.key != "description" && strings.Contains(fmt.Sprint(field.value.plain()), unknownERB) {
			return spec, fmt.Errorf("only Ruby can work out its %s. Write the value out in a copy, and import that", field.key)
		}
		if !slices.Contains(keptKeys, field.key) && (field.key == "retry" || !field.value.isFalse()) {
			note("Its %s is left out. %s", field.key, cmp.Or(remedies[field.key], "If the job needs it, set it in the class."))
		}
	}
	if !className.MatchString(spec.Class) {
		return spec, fmt.Errorf("%q is not the name of a class. Give it a class, and import again", spec.Class)
	}
	spec.Args, err = argumentsOf(job.get("args"))
	if err != nil {
		return spec, fmt.Errorf("JSON cannot hold its args (%w). Write its RecurringJob by hand", err)
	}
	if number := job.get("args").wholeFloat(); number != "" {
		note("The job gets its argument %s as an integer, as Kubernetes stores it. If that matters, call to_f on it in the job.", number)
	}
	return spec, setTiming(&spec, job, w, note)
}

func argumentsOf(args *node) (list []apiextensionsv1.JSON, _ error) {
	// sidekiq-cron takes the whole list as JSON too.
	if text := args.text(); args.is(yaml.ScalarNode) && strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &list) == nil {
		return list, nil
	}
	for _, arg := range args.asList() {
		raw, err := json.Marshal(arg.plain())
		if err != nil {
			return nil, err
		}
		list = append(list, apiextensionsv1.JSON{Raw: raw})
	}
	return list, nil
}

func setTiming(spec *v1alpha1.RecurringJobSpec, job *node, w *worker, note func(string, ...any)) error {
	at := slices.IndexFunc(timingKeys, func(key string) bool { return len(job.get(key).asList()) > 0 })
	if at < 0 {
		return errors.New("it has no cron or every. Correct it, and import again")
	}
	key := timingKeys[at]
	parts := job.get(key).asList()
	spec.Schedule = strings.TrimSpace(parts[0].text())
	for _, options := range parts[1:] {
		for _, option := range options.entries() {
			note("Its option %s is left out: ticks go by the clock, and not by when a process started. If the job must also run at a release, use `drover enqueue` there.", option.key)
		}
	}
	switch key {
	case "at", "in":
		return errors.New("it runs once. Push it with `drover enqueue --at`")
	case "cron":
		if line, isProse := recurring.LineFor(spec.Schedule); isProse {
			spec.Schedule = line
		}
		// A line's own zone outranks the process's, and Parse refuses the two together.
		zone, _ := w.env.public("TZ")
		if _, err := recurring.Parse(spec.Schedule, zone); err == nil && zone != "UTC" {
			spec.TimeZone = zone
		}
	default:
		every, isDuration := parseDuration(spec.Schedule)
		if !isDuration {
			return fmt.Errorf("%q is no duration, such as 5m or 1 hour. Correct it, and import again", spec.Schedule)
		}
		spec.Schedule = "@every " + every
	}
	if _, err := recurring.Parse(spec.Schedule, spec.TimeZone); err != nil {
		return fmt.Errorf("%w. Correct it in a copy, and import that", err)
	}
	return nil
}

// parseDuration turns one of rufus-scheduler's durations into one of Go's.
func parseDuration(text string) (string, bool) {
	var total time.Duration
	for text != "" {
		parts := durationPart.FindStringSubmatch(text)
		if parts == nil {
			return "", false
		}
		unit, known := durationUnits[parts[2]]
		if !known && len(parts[2]) > 3 {
			unit, known = durationUnits[strings.TrimSuffix(parts[2], "s")]
		}
		count, err := strconv.ParseFloat(parts[1], 64)
		if !known || err != nil {
			return "", false
		}
		total, text = total+time.Duration(count*float64(unit)), text[len(parts[0]):]
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(total.String()), true
}

// dependsOnZone reports whether a schedule is a cron line that does not end in a zone of its own.
func dependsOnZone(spec v1alpha1.RecurringJobSpec) bool {
	_, err := recurring.Parse(spec.Schedule, "Etc/GMT+12")
	return err == nil && !strings.HasPrefix(spec.Schedule, "@every")
}
