package importer

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/drover-queue/drover/api/v1alpha1"
)

var (
	// laravelEmpty matches the values that Laravel's env() reads as nothing.
	laravelEmpty = regexp.MustCompile(`(?i)^(null|\(null\)|empty|\(empty\)|""|'')$`)
	notInSlug    = regexp.MustCompile(`[^a-z0-9\s_]`)
	slugGap      = regexp.MustCompile(`[\s_]+`)
)

// setLaravelRedis reads the variables as the config/database.php of a new app does.
func (w *worker) setLaravelRedis(spec *v1alpha1.RedisSpec) {
	w.setLaravelPrefix(spec)
	maps.DeleteFunc(w.env.variables, func(name string, v variable) bool {
		return strings.HasPrefix(name, "REDIS_") && v.known && laravelEmpty.MatchString(v.value)
	})
	host, _ := w.env.public("REDIS_HOST")
	scheme, _ := w.env.public("REDIS_SCHEME")
	host, secure := strings.CutPrefix(host, "tls://")
	if secure {
		w.env.set("REDIS_HOST", host)
	}
	from := w.redisByPrefix(spec, "REDIS_")
	switch {
	case from == "" && !w.redisOfTrigger(spec):
		w.assumeRedis(spec)
	case from != "":
		w.note("Its Redis is taken from %s, though config/database.php has the last word. `drover doctor` shows whether they agree.", from)
	}
	if from == "REDIS_HOST" && (secure || scheme == "tls") {
		spec.TLS = &v1alpha1.TLS{}
	}
}

// setLaravelPrefix leaves one that a ScaledObject has given, since that has been seen to work.
func (w *worker) setLaravelPrefix(spec *v1alpha1.RedisSpec) {
	if spec.Prefix != "" {
		return
	}
	if prefix, isSet := w.env.lookup("REDIS_PREFIX"); isSet {
		spec.Prefix = laravelEmpty.ReplaceAllString(prefix, "")
		return
	}
	name := cmp.Or(w.env.first("APP_NAME"), "laravel")
	spec.Prefix = laravelSlug(name) + "_database_"
	w.note("The files do not give REDIS_PREFIX, so redis.prefix is Laravel's default for the APP_NAME %q. An app that was created with Laravel 12.1 or later has %s in its place. "+
		"`drover doctor` shows which it is.", name, strings.ReplaceAll(spec.Prefix, "_", "-"))
}

// laravelSlug is Str::slug with underscores, for a name in Latin letters, with or without accents.
func laravelSlug(name string) string {
	name = strings.NewReplacer("-", "_", "@", "_at_").Replace(strings.ToLower(norm.NFD.String(name)))
	return strings.Trim(slugGap.ReplaceAllString(notInSlug.ReplaceAllString(name, ""), "_"), "_")
}
