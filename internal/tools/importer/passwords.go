package importer

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

const (
	removedPassword = "PASSWORD-REMOVED"
	// passwordWords end the name of a variable or an option that holds one.
	passwordWords = `(?:password|passwd|passphrase|[-_]pass|[-_]pwd|secret|token|apikey|[-_]key|key_base|[-_]salt|[-_]auth|[-_]dsn)`
)

var (
	passwordName   = regexp.MustCompile(`(?i)` + passwordWords + `$`)
	passwordOption = regexp.MustCompile(`(?i)^--?[-.\w]*` + passwordWords + `$`)
	// harmless values are switches, paths, a URL's port, and references to variables or templates.
	harmless = regexp.MustCompile(`^(` + strings.Join([]string{
		`(?i:|true|false|yes|no|on|off|0|1|none)`, `/[-.a-z0-9_]+/[-./\w]+`, `[-./\w]+\.(pem|key|crt|json)`, `\d+/.*[=/].*`,
		`\$\(\w+\)`, `\$\{?[A-Z_][A-Z0-9_]*\}?`, `(\{\{|%%).*`,
	}, "|") + `)$`)
	// redisLogin is a Redis variable's NAME=value, if that starts with a password and has no scheme.
	redisLogin = regexp.MustCompile(`^\w*REDIS(\w*_(URL|HOST|BACKEND))?=[^/@$]+@`)
	// The last group of each of these is a password inside some text.
	passwordsInText = []*regexp.Regexp{
		regexp.MustCompile(`://[^\s:/@"']*:([^\s"']+)@`),
		regexp.MustCompile(`\b(?:rediss?|tcp|unix)://([^\s:/@"']+)@`),
		// Without a scheme, only the port tells a server from a mail address.
		regexp.MustCompile(`(?:^|[\s="'])(?:[^\s:/@="']*:)?([^\s:/@"']+)@[-.\w]+:\d+\b`),
		regexp.MustCompile(`(?i)` + passwordWords + `(?:=|": *)["']?([^\s"'&;$][^\s"'&;]*)`),
		regexp.MustCompile(`(?:--password|--pass|--requirepass|redis-cli\b[^\n;|&]* -a) +["']?([^\s"';$][^\s"';]*)`),
	}
)

func holdsPassword(name, value string) bool {
	return passwordName.MatchString(name) && !harmless.MatchString(value) || redisLogin.MatchString(name+"="+value) || withoutPasswords(value) != value
}

func withoutPasswords(text string) string {
	for _, pattern := range passwordsInText {
		for _, at := range slices.Backward(pattern.FindAllStringSubmatchIndex(text, -1)) {
			if !harmless.MatchString(text[at[2]:at[3]]) {
				text = text[:at[2]] + removedPassword + text[at[3]:]
			}
		}
	}
	return text
}

// removePasswords takes them out of commands, annotations and the like, and returns where they were.
func removePasswords(fields map[string]any) (paths []string) {
	containerOf := func(path string) string { return path[:strings.LastIndex(path, ".")] }
	runsRedisCLI := map[string]bool{}
	rewriteStrings(fields, "", func(path, _, text string) string {
		if strings.HasSuffix(text, "redis-cli") {
			runsRedisCLI[containerOf(path)] = true
		}
		return text
	})
	rewriteStrings(fields, "", func(path, before, text string) string {
		followsOption := passwordOption.MatchString(before) || before == "-a" && runsRedisCLI[containerOf(path)]
		isJobArgument := strings.HasPrefix(path, ".spec.args[") && passwordName.MatchString(path) && !strings.HasSuffix(path, "_key")
		safe := withoutPasswords(text)
		if (followsOption || isJobArgument) && !harmless.MatchString(text) && !strings.HasPrefix(text, "--") {
			safe = removedPassword
		}
		if safe != text {
			paths = append(paths, path[1:])
		}
		return safe
	})
	return paths
}

// movePasswords has a container take from a Secret the passwords that its variables spell out.
func (w *worker) movePasswords(container *corev1.Container, keyPrefix string) {
	for i, v := range container.Env {
		if holdsPassword(v.Name, v.Value) {
			ref := w.wantSecret(keyPrefix + v.Name)
			container.Env[i] = corev1.EnvVar{Name: v.Name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key,
			}}}
		}
	}
}

// wantSecret returns a key of the Secret that the user is asked to create.
func (w *worker) wantSecret(key string) *v1alpha1.SecretKeyRef {
	if !slices.Contains(w.wantedKeys, key) {
		w.wantedKeys = append(w.wantedKeys, key)
	}
	return &v1alpha1.SecretKeyRef{Name: w.wantedSecret(), Key: key}
}

func (w *worker) wantedSecret() string { return w.name + "-imported" }

func (w *worker) noteWantedSecret() {
	if len(w.wantedKeys) == 0 {
		return
	}
	command := []string{"kubectl create secret generic", w.wantedSecret()}
	if w.namespace != "" {
		command = append(command, "-n", w.namespace)
	}
	for _, key := range w.wantedKeys {
		command = append(command, "--from-literal="+key+"=...")
	}
	w.note("No password is printed, so the Queue needs a new Secret with the whole of each value. Create it first: %s", strings.Join(command, " "))
}
