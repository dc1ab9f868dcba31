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
	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

const (
	maxWeight       = 1_000_000
	maxDrainSeconds = 1_000_000
)

// idleOptions are Sidekiq's options that the ruby handler has no place for, with what to do about each.
var idleOptions = []struct{ name, short, remedy string }{
	{"tag", "g", "Set :tag: in sidekiq.yml."},
	{"verbose", "v", "Set :verbose: in sidekiq.yml."},
	{"logfile", "L", "The pod's log has the output."},
	{"pidfile", "P", "Remove whatever reads that file."},
	{"index", "i", "Remove whatever depends on it."},
}

type sidekiqOptions struct {
	lists                                                  []string
	concurrency, timeout, require, configFile, environment string
}

func sidekiqStartsAt(words []string, i int) bool {
	name := path.Base(words[i])
	return name == "sidekiq" || name == "sidekiqswarm"
}

func (w *worker) sidekiqOptions() (o sidekiqOptions, _ error) {
	flags := pflag.NewFlagSet("sidekiq", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringArrayVarP(&o.lists, "queue", "q", nil, "")
	flags.StringVarP(&o.concurrency, "concurrency", "c", "", "")
	flags.StringVarP(&o.timeout, "timeout", "t", "", "")
	flags.StringVarP(&o.require, "require", "r", "", "")
	flags.StringVarP(&o.configFile, "config", "C", "", "")
	flags.StringVarP(&o.environment, "environment", "e", "", "")
	for _, option := range idleOptions {
		flags.StringP(option.name, option.short, "", option.remedy)
	}
	flags.Lookup("verbose").NoOptDefVal = "true"
	if err := flags.Parse(w.words[1:]); err != nil {
		return o, fmt.Errorf("%s: sidekiq's options: %w", w.subject, err)
	}
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Usage != "" {
			w.note("The option --%s is left out. %s", flag.Name, flag.Usage)
		}
	})
	for _, word := range flags.Args() {
		w.note("The argument %q is left out. If it stands for options, write them out in a copy and import that.", word)
	}
	for _, option := range []*string{&o.require, &o.configFile, &o.environment} {
		if isUnresolved(*option) {
			w.note("The files do not give the value of %q, so its option is left out. Write it out in a copy and import that.", *option)
			*option = ""
		}
	}
	return o, nil
}

func describeSidekiq(w *worker, q *queue) error {
	options, err := w.sidekiqOptions()
	if err != nil {
		return err
	}
	if options.environment != "" {
		w.setRailsEnv(options.environment)
	}
	config, err := w.sidekiqConfig(options)
	if err != nil {
		return err
	}
	q.schedule = scheduleIn(config)
	if config.get("scheduler").get("dynamic").isTrue() || config.get("dynamic").isTrue() {
		w.note("Its schedule is dynamic, so Redis may hold entries that no file has. Write RecurringJobs for those.")
	}
	if cmp.Or(config.get("scheduler").get("enabled"), config.get("enabled")).isFalse() && q.schedule != nil {
		w.note("Its scheduler is not enabled, so its schedule makes no RecurringJobs. To have them, enable it in a copy and import that.")
		q.schedule = nil
	}

	if len(options.lists) == 0 {
		options.lists = listsIn(config.get("queues"))
	}
	if len(options.lists) == 0 {
		options.lists = []string{"default"}
	}
	q.Spec.Queues = w.sidekiqLists(options.lists)
	concurrency := cmp.Or(options.concurrency, config.get("concurrency").text())
	if concurrency == "" {
		concurrency = w.env.first("RAILS_MAX_THREADS")
	}
	if concurrency == "" {
		w.note("No concurrency is given, so the Queue has 5, as Sidekiq does from version 7. For Sidekiq 6, set worker.concurrency to 10.")
	}
	q.Spec.Worker.Concurrency = w.count("The concurrency", concurrency, "worker.concurrency", maxCount)
	w.setDrainTimeout(q, w.count("The timeout", cmp.Or(options.timeout, config.get("timeout").text()), "worker.drainTimeout", maxDrainSeconds))
	w.setSidekiqHandler(q, options, config)
	return nil
}

// setRailsEnv does what `sidekiq -e` does.
func (w *worker) setRailsEnv(name string) {
	w.railsEnv = name
	w.command.env = append(w.command.env, corev1.EnvVar{Name: "RAILS_ENV", Value: name})
	if w.env.has("APP_ENV") { // Sidekiq reads it first.
		w.command.env = append(w.command.env, corev1.EnvVar{Name: "APP_ENV", Value: name})
	}
}

func (w *worker) setSidekiqHandler(q *queue, options sidekiqOptions, config *node) {
	var needsStock string
	switch {
	case path.Base(w.words[0]) == "sidekiqswarm":
		needsStock = "sidekiqswarm"
		w.note("Under the ruby handler, handler.ruby.processes takes the place of SIDEKIQ_COUNT, and maxMemory that of SIDEKIQ_MAXMEM_MB. Its resources are for one process.")
	case config.get("limits") != nil || config.get("process_limits") != nil:
		needsStock = "sidekiq-limit_fetch, whose limits sidekiq.yml has"
	}
	if needsStock != "" {
		words := []string{w.words[0]}
		if options.require != "" {
			words = append(words, "-r", options.require)
		}
		if options.configFile != "" {
			words = append(words, "-C", options.configFile)
		}
		q.Spec.Worker.Handler.Native = &v1alpha1.CommandHandler{Command: w.throughBundler(words...)}
		w.note("The Queue has the native handler, for the sake of %s. A pod that dies still loses its jobs; change to the ruby handler when you can do without it.", needsStock)
		return
	}
	ruby := w.rubyHandler()
	ruby.Require, ruby.ConfigFile = options.require, options.configFile
	q.Spec.Worker.Handler.Ruby = ruby
	for _, entry := range config.get("capsules").entries() {
		if lists := w.sidekiqLists(listsIn(entry.value.get("queues"))); len(lists) > 0 {
			concurrency := w.count("The concurrency of "+entry.key, entry.value.get("concurrency").text(), "worker.concurrency", maxCount)
			q.capsules = append(q.capsules, capsule{entry.key, lists, concurrency})
		}
	}
}

// listsIn returns the :queues: of a sidekiq.yml as they would be given to -q.
func listsIn(queues *node) (lists []string) {
	for _, item := range queues.asList() {
		var parts []string
		for _, part := range item.asList() {
			parts = append(parts, part.text())
		}
		lists = append(lists, strings.Join(parts, ","))
	}
	return lists
}

// sidekiqLists reads NAME[,WEIGHT]. Once any has a weight, all do, and those of a repeated name add up.
func (w *worker) sidekiqLists(given []string) (lists []v1alpha1.JobList) {
	var weighted bool
	for _, text := range given {
		name, weightText, hasWeight := strings.Cut(text, ",")
		weight, err := strconv.Atoi(strings.TrimSpace(weightText))
		if hasWeight && err != nil {
			w.note("In %q, what follows the comma is no weight, and is left out. Check spec.queues.", text)
		}
		if strings.Contains(name, "*") {
			w.note("The list %q is left out: to Sidekiq that is a name, and to Drover a pattern. Add it to spec.queues if you want the pattern.", name)
			continue
		}
		if !w.knowsList(name) {
			continue
		}
		at := slices.IndexFunc(lists, func(list v1alpha1.JobList) bool { return list.Name == name })
		if at < 0 {
			at, lists = len(lists), append(lists, v1alpha1.JobList{Name: name})
		}
		weighted = weighted || weight > 0
		lists[at].Weight = int32(min(int(lists[at].Weight)+min(max(weight, 1), maxWeight), maxWeight))
	}
	if !weighted {
		for i := range lists {
			lists[i].Weight = 0
		}
	}
	return lists
}
