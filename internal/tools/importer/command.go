package importer

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// program is a kind of stock worker. Another kind needs only an entry in programs.
type program struct {
	// startsAt reports whether the program's own command line starts at words[i].
	startsAt func(words []string, i int) bool
	// describe sets the format, lists, handler and concurrency from the worker's command.
	describe func(w *worker, q *queue) error
	// check, if set, says why the command makes no Queue.
	check func(words []string, env *environment) error
}

var programs = []*program{
	{startsAt: sidekiqStartsAt, describe: describeSidekiq},
	{startsAt: rakeStartsAt, describe: describeRake},
	{startsAt: phpResqueStartsAt, describe: describePHPResque},
	{startsAt: artisanStartsAt, describe: describeArtisan, check: checkArtisan},
}

var (
	assignment         = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)
	bundleExec         = []string{"bundle", "exec"}
	errScriptArguments = errors.New("its script is followed by arguments. Write them into the script in a copy, and import that")
	errTwoWorkers      = errors.New("its script starts more than one worker, and a Queue runs one. Give each a container of its own, and import again")
)

// command is a container's command line, split into the stock worker and what starts it.
type command struct {
	program *program
	// words are the program and its arguments, with variables expanded where that can be done.
	words []string
	// bundled is set if Bundler started the program, and the entrypoint does not start Bundler.
	bundled    bool
	entrypoint *v1alpha1.Entrypoint
	// env has the variables that the command line set, and that the entrypoint does not.
	env []corev1.EnvVar
}

// parseCommand returns nil if the container runs no known program. It adds to env what the command line sets.
func parseCommand(container *corev1.Container, env *environment) (*command, error) {
	raw := slices.Concat(container.Command, container.Args)
	words := make([]string, len(raw))
	for i, word := range raw {
		words[i] = resolve.Expand(word, env.public)
	}
	c := &command{}
	var wrapper []string
	if found, at := findProgram(words); found != nil {
		c.program, c.words, wrapper = found, words[at:], raw[:at]
	} else if shell, flag := findShell(raw); shell >= 0 {
		call, err := findCall(raw[flag+1], env)
		if call == nil {
			return nil, err
		}
		if len(raw) > flag+3 {
			return nil, errScriptArguments
		}
		c.program, c.words = call.program, call.words[call.at:]
		wrapper = slices.Concat(raw[:flag+1], []string{call.script, "sh"})
		if call.alone && len(raw) == flag+2 && !slices.ContainsFunc(raw[shell+1:flag+1], isLoginOption) {
			wrapper = slices.Concat(raw[:shell], call.wrapper())
		}
	} else {
		return nil, nil
	}
	// Ruby cannot run the worker, as it did the program's script.
	if last := len(wrapper) - 1; last >= 0 && path.Base(wrapper[last]) == "ruby" {
		wrapper = wrapper[:last]
	}
	for _, word := range wrapper {
		if parts := assignment.FindStringSubmatch(word); parts != nil && !strings.Contains(word, `"$@"`) {
			env.set(parts[1], resolve.Expand(parts[2], env.public))
		}
	}
	if check := c.program.check; check != nil {
		if err := check(c.words, env); err != nil {
			return nil, err
		}
	}
	c.keep(wrapper, len(container.Command) == 0)
	return c, nil
}

// keep makes an entrypoint of the wrapper, unless a Queue can say the same without one.
// afterImage says that the wrapper followed the image's ENTRYPOINT.
func (c *command) keep(wrapper []string, afterImage bool) {
	if len(wrapper) > 0 && path.Base(wrapper[0]) == "env" {
		end := 1
		for end < len(wrapper) && assignment.MatchString(wrapper[end]) {
			end++
		}
		if rest := wrapper[end:]; len(rest) == 0 || isBundleExec(rest) {
			for _, word := range wrapper[1:end] {
				name, value, _ := strings.Cut(word, "=")
				c.env = append(c.env, corev1.EnvVar{Name: name, Value: value})
			}
			wrapper = rest
		}
	}
	switch {
	case afterImage:
		c.entrypoint = &v1alpha1.Entrypoint{Args: wrapper}
	case isBundleExec(wrapper):
		c.bundled = true
	case len(wrapper) > 0:
		c.entrypoint = &v1alpha1.Entrypoint{Command: wrapper}
	}
}

func isBundleExec(words []string) bool {
	return len(words) == 2 && path.Base(words[0]) == "bundle" && words[1] == "exec"
}

// findProgram takes the last place where a program starts, since a wrapper's own arguments may name one.
func findProgram(words []string) (*program, int) {
	for i, word := range slices.Backward(words) {
		if i > 0 && strings.HasPrefix(words[i-1], "-") && words[i-1] != "--" || strings.ContainsAny(word, " \t\n=") {
			continue // It is an option's value, or a script.
		}
		for _, p := range programs {
			if p.startsAt(words, i) {
				return p, i
			}
		}
	}
	return nil, 0
}

// throughBundler returns a command as the container would have run it.
func (c *command) throughBundler(words ...string) v1alpha1.Command {
	if c.bundled {
		return slices.Concat(bundleExec, words)
	}
	return words
}

// rubyHandler starts Ruby as the program was started. Without Bundler in sight, the handler looks for a Gemfile.
func (c *command) rubyHandler() *v1alpha1.RubyHandler {
	if c.bundled {
		return &v1alpha1.RubyHandler{Command: c.throughBundler("ruby")}
	}
	return &v1alpha1.RubyHandler{}
}
