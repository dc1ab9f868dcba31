package importer

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

var (
	phpName         = regexp.MustCompile(`^php[\d.]*$`)
	resqueScheduler = regexp.MustCompile(`resque[-:]scheduler\b`)
	resquePool      = regexp.MustCompile(`resque[-:]pool\b`)
)

func rakeStartsAt(words []string, i int) bool {
	name := path.Base(words[i])
	return (name == "rake" || name == "rails") && (slices.Contains(words[i:], "resque:work") || slices.Contains(words[i:], "resque:workers"))
}

func describeRake(w *worker, q *queue) error {
	var words, tasks []string
	for _, word := range w.words {
		if parts := assignment.FindStringSubmatch(word); parts != nil {
			w.setByRake(parts[1], parts[2])
			continue
		}
		words = append(words, strings.Replace(word, "resque:workers", "resque:work", 1))
		if len(words) > 1 && word != "environment" && !strings.HasPrefix(word, "resque:work") {
			tasks = append(tasks, word)
		}
	}
	w.describeResque(q, "QUEUES", "QUEUE")
	if slices.Contains(w.words, "resque:workers") {
		q.Spec.Worker.Concurrency = w.count("COUNT", w.env.first("COUNT"), "worker.concurrency", maxCount)
	}
	if q.Spec.Worker.Concurrency > 1 {
		q.Spec.Worker.Handler.Native = &v1alpha1.CommandHandler{Command: w.throughBundler(words...)}
		w.note("The Queue has the native handler, which keeps COUNT processes. If the jobs are thread-safe, change to the ruby handler, which loses no job with a pod.")
		return nil
	}
	q.Spec.Worker.Handler.Ruby = w.rubyHandler()
	w.note("The ruby handler runs resque:setup, and then forks for each job only if the app has before_fork or after_fork hooks. If jobs leak memory or change global state, set FORK_PER_JOB=true in worker.env.")
	if len(tasks) > 0 {
		w.note("These arguments of Rake are left out: %s. Do their work in worker.entrypoint, or in the file that handler.ruby.require names.", strings.Join(tasks, " "))
	}
	return nil
}

// setByRake keeps a variable that Rake takes from its arguments.
func (w *worker) setByRake(name, value string) {
	w.env.set(name, value)
	if isUnresolved(resolve.Expand(value, func(string) (string, bool) { return "", true })) {
		w.note("The files do not give the value of %s, which is left out. Set it in worker.env.", name)
		return
	}
	w.command.env = append(w.command.env, corev1.EnvVar{Name: name, Value: value})
}

func isPHP(word string) bool { return phpName.MatchString(path.Base(word)) }

// phpCommand returns a handler's command for the words before a script, or nil if the default will do.
func phpCommand(words []string) []string {
	command := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "-f" })
	if slices.Equal(command, []string{"php"}) {
		return nil
	}
	return command
}

// phpResqueStartsAt takes the interpreter and its options as part of the program.
func phpResqueStartsAt(words []string, i int) bool {
	isScript := func(word string) bool {
		return strings.HasSuffix(word, "bin/resque") || path.Base(word) == "resque.php"
	}
	if isPHP(words[i]) {
		return slices.ContainsFunc(words[i:], func(word string) bool { return isScript(word) || path.Base(word) == "resque" })
	}
	return isScript(words[i]) && !slices.ContainsFunc(words[:i], isPHP)
}

func describePHPResque(w *worker, q *queue) error {
	w.describeResque(q, "QUEUE")
	q.Spec.Worker.Concurrency = w.count("COUNT", w.env.first("COUNT"), "worker.concurrency", maxCount)
	q.Spec.Redis.Prefix = strings.TrimSuffix(w.env.first("PREFIX"), ":")
	script := slices.IndexFunc(w.words, func(word string) bool {
		return strings.HasPrefix(path.Base(word), "resque") && !strings.Contains(word, "=")
	})
	// The handler reads APP_INCLUDE itself.
	q.Spec.Worker.Handler.PHP = &v1alpha1.PHPHandler{Command: phpCommand(w.words[:script])}
	if !strings.HasSuffix(w.words[script], "bin/resque") || script < len(w.words)-1 {
		w.note("%s no longer runs. If it does more than php-resque's own script, put that in the file that APP_INCLUDE names.", strings.Join(w.words[script:], " "))
	}
	return nil
}

func (w *worker) describeResque(q *queue, listVariables ...string) {
	q.Spec.Format = string(config.Resque)
	w.addLists(q, w.env.first(listVariables...))
	w.setDrainTimeout(q, 0)
}

// otherResqueProgram says what to do about a program of Resque's that makes no Queue.
func otherResqueProgram(container *corev1.Container) error {
	line := strings.Join(slices.Concat(container.Command, container.Args), " ")
	switch {
	case resqueScheduler.MatchString(line):
		return errors.New("the operator does the work of resque-scheduler. Import its schedule file too, and stop it when you resume the RecurringJobs")
	case resquePool.MatchString(line):
		return errors.New("resque-pool runs several workers. For each line of its file, import a copy that runs `rake resque:work` with that QUEUE")
	}
	return nil
}
