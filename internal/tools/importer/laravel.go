package importer

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

const (
	maxRetries = 1_000_000
	maxSeconds = 1_000_000
	maxMiB     = 1 << 20
	// noTimeout is a year, since the laravel handler takes the lack of one for Laravel's 60 s.
	noTimeout = "8760h"
)

// artisanWorkers are the commands of Artisan that run jobs.
var artisanWorkers = []string{"queue:work", "queue:listen", "horizon"}

// otherConnections are those of Laravel's config/queue.php that keep no job in Redis.
var otherConnections = []string{"sync", "database", "beanstalkd", "sqs", "deferred", "background", "null"}

// idleLaravelOptions are those that the laravel handler has no place for, with what to do about each. Some need nothing.
var idleLaravelOptions = []struct {
	name, short string
	hasValue    bool
	remedy      string
}{
	{"max-jobs", "", true, "A process is replaced only at handler.laravel.maxMemory."},
	{"max-time", "", true, "A process is replaced only at handler.laravel.maxMemory."},
	{"rest", "", true, "To slow the jobs down, set limits.rate."},
	{"force", "", false, "No job runs in maintenance mode."},
	{"env", "", true, "Set APP_ENV in worker.env."},
	{"environment", "", true, "Take the lists and processes from that section of config/horizon.php."},
	{"name", "", true, "A Worker::popUsing callback of that name no longer runs."},
	{"sleep", "", true, ""}, {"once", "", false, ""}, {"stop-when-empty", "", false, ""}, {"daemon", "", false, ""}, {"json", "", false, ""},
	{"verbose", "v", false, ""}, {"quiet", "q", false, ""}, {"silent", "", false, ""},
	{"no-interaction", "n", false, ""}, {"ansi", "", false, ""}, {"no-ansi", "", false, ""},
}

// artisanCall is a command line such as `php artisan queue:work redis --queue=a,b`.
type artisanCall struct {
	interpreter                            []string
	script, command, connection            string
	lists, tries, backoff, timeout, memory string
	// leftOut has a note for each option or argument that the Queue lacks.
	leftOut []string
}

func isArtisan(word string) bool { return path.Base(word) == "artisan" }

// artisanStartsAt takes the interpreter and its options as part of the program.
func artisanStartsAt(words []string, i int) bool {
	script := slices.IndexFunc(words, isArtisan)
	if script < i || !slices.ContainsFunc(words[script:], func(word string) bool { return slices.Contains(artisanWorkers, word) }) {
		return false
	}
	return isPHP(words[i]) || i == script && !slices.ContainsFunc(words[:i], isPHP)
}

func parseArtisan(words []string) (call artisanCall, _ error) {
	script := slices.IndexFunc(words, isArtisan)
	call.interpreter, call.script = words[:script], words[script]
	flags := pflag.NewFlagSet("artisan", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&call.lists, "queue", "", "")
	flags.StringVar(&call.tries, "tries", "", "")
	flags.StringVar(&call.backoff, "backoff", "", "")
	oldBackoff := flags.String("delay", "", "")
	flags.StringVar(&call.timeout, "timeout", "", "")
	flags.StringVar(&call.memory, "memory", "", "")
	for _, option := range idleLaravelOptions {
		flags.StringP(option.name, option.short, "", option.remedy)
		if !option.hasValue {
			flags.Lookup(option.name).NoOptDefVal = "true"
		}
	}
	if err := flags.Parse(words[script+1:]); err != nil {
		return call, fmt.Errorf("artisan's options: %w", err)
	}
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Usage != "" {
			call.leftOut = append(call.leftOut, fmt.Sprintf("The option --%s is left out. %s", flag.Name, flag.Usage))
		}
	})
	call.command, call.backoff = flags.Arg(0), cmp.Or(call.backoff, *oldBackoff)
	for i, word := range flags.Args() {
		switch {
		case i == 0:
		case i == 1 && !isUnresolved(word):
			call.connection = word
		default:
			call.leftOut = append(call.leftOut, fmt.Sprintf("The argument %q is left out. If it stands for a connection or options, write them out in a copy and import that.", word))
		}
	}
	return call, nil
}

// checkArtisan refuses a worker whose jobs are not in Redis.
func checkArtisan(words []string, env *environment) error {
	call, err := parseArtisan(words)
	usual, _ := env.public("QUEUE_CONNECTION")
	if connection := cmp.Or(call.connection, usual); err == nil && call.command != "horizon" && slices.Contains(otherConnections, connection) {
		return fmt.Errorf("it works on Laravel's connection %s, and Drover runs only queues that are in Redis", connection)
	}
	return nil
}

func describeArtisan(w *worker, q *queue) error {
	call, err := parseArtisan(w.words)
	if err != nil {
		return fmt.Errorf("%s: %w", w.subject, err)
	}
	for _, note := range call.leftOut {
		w.note("%s", note)
	}
	q.Spec.Format = string(config.Laravel)
	app := &v1alpha1.LaravelHandler{Connection: call.connection, Command: phpCommand(call.interpreter)}
	q.Spec.Worker.Handler.Laravel = app
	if directory := path.Dir(call.script); isUnresolved(directory) {
		w.note("The files do not give the directory of %s. Set handler.laravel.directory.", call.script)
	} else if directory != "." {
		app.Directory = directory
	}
	if mebibytes := w.count("--memory", call.memory, "handler.laravel.maxMemory", maxMiB); mebibytes > 0 {
		app.MaxMemory = resource.NewQuantity(int64(mebibytes)<<20, resource.BinarySI)
	}
	w.setDrainTimeout(q, 0)
	if call.command == "horizon" {
		app.Connection = "redis"
		w.note("Only PHP can read config/horizon.php. From each supervisor there, copy queue to spec.queues, maxProcesses to worker.concurrency, " +
			"timeout to worker.jobTimeout, memory to handler.laravel.maxMemory, and tries and backoff to a RetryPolicy. Supervisors that differ need a Queue each.")
		return nil
	}
	if call.connection == "" && w.env.first("QUEUE_CONNECTION") == "" {
		w.note("The files do not give QUEUE_CONNECTION, so the app's default connection is taken to be in Redis. If it is not, set handler.laravel.connection.")
	}
	w.addLists(q, cmp.Or(call.lists, w.env.first("REDIS_QUEUE"), "default"))
	if call.timeout == "0" {
		q.Spec.Worker.JobTimeout = noTimeout
	} else if seconds := w.count("--timeout", call.timeout, "worker.jobTimeout", maxSeconds); seconds > 0 {
		q.Spec.Worker.JobTimeout = v1alpha1.Duration(fmt.Sprintf("%ds", seconds))
	}
	w.setLaravelRetries(q, call)
	return nil
}

// setLaravelRetries makes a RetryPolicy of the options, which a job's own settings outrank just as they did.
func (w *worker) setLaravelRetries(q *queue, call artisanCall) {
	var retries int32 = maxRetries
	if call.tries != "0" {
		retries = max(w.count("--tries", call.tries, "maxRetries in a RetryPolicy", maxRetries)-1, 0)
	}
	var steps []v1alpha1.Delay
	for step := range strings.SplitSeq(cmp.Or(call.backoff, "0"), ",") {
		seconds, err := strconv.ParseUint(strings.TrimSpace(step), 10, 24)
		if err != nil {
			w.note("--backoff is %q, which cannot be read as seconds. Set backoff in a RetryPolicy.", call.backoff)
			seconds = 0
		}
		steps = append(steps, v1alpha1.Delay(fmt.Sprintf("%ds", seconds)))
	}
	if retries == 0 && slices.Equal(steps, []v1alpha1.Delay{"0s"}) {
		return
	}
	q.Spec.RetryPolicyRef = &v1alpha1.LocalRef{Name: q.Name}
	q.policy = &v1alpha1.RetryPolicy{
		TypeMeta: typeMeta("RetryPolicy"), ObjectMeta: metav1.ObjectMeta{Name: q.Name, Namespace: q.Namespace},
		Spec: v1alpha1.RetryPolicySpec{Retries: v1alpha1.Retries{MaxRetries: &retries, Backoff: &v1alpha1.Backoff{Steps: steps}}},
	}
}
