package importer

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// passwordReference is a URL that the kubelet completes: the scheme, the user, the variable and the rest.
var passwordReference = regexp.MustCompile(`^(\w+://)([^:@/]*):\$\((\w+)\)@(.*)$`)

// loneWord is a word before the host, which is the user if the password is given apart.
var loneWord = regexp.MustCompile(`^(\w+://)?[^:/@]+@`)

// setRedis finds the server in the worker's variables, or else in its ScaledObject.
func (w *worker) setRedis(q *queue) {
	spec := &q.Spec.Redis
	if q.Spec.Format == string(config.Laravel) {
		w.setLaravelRedis(spec)
		return
	}
	own := "SIDEKIQ_"
	if q.Spec.Format == string(config.Resque) {
		own = "RESQUE_"
	}
	for _, name := range []string{own + "REDIS_NAMESPACE", own + "NAMESPACE", "REDIS_NAMESPACE"} {
		if prefix, _ := w.env.public(name); prefix != "" && spec.Prefix == "" {
			spec.Prefix = prefix
			w.note("%s is taken to be the prefix of the jobs' keys. If the app uses it for something else, remove redis.prefix.", name)
		}
	}
	// These two are read by the stock programs, and the others by the app's own code.
	provided, _ := w.env.public("REDIS_PROVIDER")
	switch {
	case own == "SIDEKIQ_" && w.env.has(provided) && w.redisAtURL(spec, provided, ""):
		return
	case own == "RESQUE_" && w.env.has("REDIS_BACKEND") && w.redisAtURL(spec, "REDIS_BACKEND", "REDIS_BACKEND_DB"):
		return
	}
	for _, prefix := range []string{own + "REDIS_", "REDIS_"} {
		if from := w.redisByPrefix(spec, prefix); from != "" {
			if from != "REDIS_URL" || own != "SIDEKIQ_" || len(w.env.missing) > 0 || len(w.otherRedisVariables(from)) > 0 {
				w.note("Its Redis is taken from %s, though the app's code has the last word. `drover doctor` shows whether they agree.", from)
			}
			return
		}
	}
	if !w.redisOfTrigger(spec) {
		w.assumeRedis(spec)
	}
}

// otherRedisVariables returns those that may name a server.
func (w *worker) otherRedisVariables(used string) (names []string) {
	for name := range w.env.variables {
		if name != used && w.env.has(name) && strings.Contains(name, "REDIS") && (strings.HasSuffix(name, "URL") || strings.HasSuffix(name, "HOST")) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// redisByPrefix returns the variable that gave the address, or "".
func (w *worker) redisByPrefix(spec *v1alpha1.RedisSpec, prefix string) (from string) {
	value := func(names ...string) string {
		for _, name := range names {
			if w.env.has(prefix + name) {
				return w.env.first(prefix + name)
			}
		}
		return ""
	}
	sentinels, master := value("SENTINELS"), value("SENTINEL_MASTER_NAME", "SENTINEL_MASTER", "MASTER_NAME")
	switch {
	case sentinels != "" && master != "":
		from = prefix + "SENTINELS"
		spec.Sentinel = sentinelAt(sentinels, master, value("DB", "DATABASE"))
		spec.Sentinel.PasswordSecretRef = w.secretOf(prefix + "SENTINEL_PASSWORD")
	case w.env.has(prefix+"URL") && w.redisAtURL(spec, prefix+"URL", ""):
		from = prefix + "URL"
	case value("HOST") != "":
		if !w.redisAt(spec, net.JoinHostPort(value("HOST"), cmp.Or(value("PORT"), "6379")), value("DB", "DATABASE")) {
			return ""
		}
		from = prefix + "HOST"
	default:
		return ""
	}
	address := loneWord.ReplaceAllString(w.env.variables[from].value, "$1")
	if spec.PasswordSecretRef == nil && !holdsPassword(from, address) {
		spec.PasswordSecretRef = cmp.Or(w.secretOf(prefix+"PASSWORD"), w.secretOf(prefix+"PASS"))
		if spec.PasswordSecretRef == nil && from != prefix+"URL" {
			w.env.lookup(prefix + "PASSWORD") // It may be in a Secret that the files lack.
		}
	}
	spec.Username = cmp.Or(spec.Username, value("USERNAME", "USER"))
	if secure, _ := strconv.ParseBool(value("TLS", "SSL")); secure {
		spec.TLS = &v1alpha1.TLS{}
	}
	return from
}

func sentinelAt(addresses, master, database string) *v1alpha1.Sentinel {
	sentinel := &v1alpha1.Sentinel{MasterName: master}
	for _, address := range strings.FieldsFunc(addresses, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !strings.Contains(address, ":") {
			address += ":26379"
		}
		sentinel.Addresses = append(sentinel.Addresses, address)
	}
	number, _ := strconv.ParseInt(database, 10, 32) // None is 0.
	sentinel.Database = int32(number)
	return sentinel
}

// secretOf returns the Secret that has a variable's value, or that the user is asked to put it in.
func (w *worker) secretOf(name string) *v1alpha1.SecretKeyRef {
	if !w.env.has(name) {
		return nil
	}
	if ref := w.env.variables[name].secret; ref != nil {
		return ref
	}
	return w.wantSecret(name)
}

// redisAtURL takes the address from a variable, and the database from another if that is set.
func (w *worker) redisAtURL(spec *v1alpha1.RedisSpec, name, databaseName string) bool {
	v := w.env.variables[name]
	if isSocket(v.value) {
		w.note("%s names a socket, which the operator cannot reach. The Queue needs the server's host and port, so check spec.redis.", name)
		return false
	}
	var database string
	if w.env.has(databaseName) {
		database = w.env.first(databaseName)
	}
	if parts := passwordReference.FindStringSubmatch(v.value); parts != nil && v.secret == nil && w.redisAt(spec, parts[1]+parts[4], database) {
		spec.Username, spec.PasswordSecretRef = parts[2], w.secretOf(parts[3])
		return true
	}
	address, isPublic := w.env.public(name)
	if isPublic && (v.secret == nil || database != "") {
		return w.redisAt(spec, address, database)
	}
	if !v.known && v.secret == nil {
		w.env.lookup(name)
		return false
	}
	spec.URLSecretRef = w.secretOf(name)
	if cmp.Or(database, "0") != "0" {
		w.note("%s cannot be joined to an address that is in a Secret. Make sure that the address ends in /%s.", databaseName, database)
	}
	return true
}

// redisAt sets an address that holds no password, and reports whether it is one that Drover takes.
func (w *worker) redisAt(spec *v1alpha1.RedisSpec, address, database string) bool {
	clean, err := store.StockURL(config.Redis{URL: address})
	switch {
	case isUnresolved(address):
		err = errors.New("the files do not give its variables")
	case isSocket(address):
		err = errors.New("the operator cannot reach a socket")
	}
	if err != nil {
		w.note("The address %q is left out: %v. Check spec.redis.", withoutPasswords(address), err)
		return false
	}
	u, _ := url.Parse(clean)                     // StockURL has made it.
	_, u.RawQuery, _ = strings.Cut(address, "?") // It may have options for TLS.
	if database != "" {
		u.Path = "/" + database
	}
	if host := u.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
		w.note("Its Redis is at %s, as through a sidecar, and the operator has to reach it too. Put the server's own address in redis.url.", host)
	}
	if strings.Contains(address, "@") {
		w.note("The user and password in its address are left out. Set redis.username and redis.passwordSecretRef.")
	}
	u.User = nil
	spec.URL = u.String()
	return true
}

func isSocket(address string) bool {
	clean, err := store.StockURL(config.Redis{URL: address})
	return err == nil && store.Host(clean) == ""
}

// assumeRedis never leaves the address out, since the Queue would then be Ready on the chart's own Redis.
func (w *worker) assumeRedis(spec *v1alpha1.RedisSpec) {
	for _, source := range slices.Backward(w.env.missing) {
		if source.SecretRef != nil && source.Prefix == "" {
			spec.URLSecretRef = &v1alpha1.SecretKeyRef{Name: source.SecretRef.Name, Key: "REDIS_URL"}
			w.note("The files do not give its Redis, which is taken to be REDIS_URL in the Secret %s. Check spec.redis, or add the sources of envFrom and import again.", source.SecretRef.Name)
			return
		}
	}
	spec.URLSecretRef = w.wantSecret("REDIS_URL")
	var hint string
	others := slices.DeleteFunc(w.otherRedisVariables(""), func(name string) bool { return isSocket(w.env.variables[name].value) })
	if len(others) > 0 {
		hint = " It may be in " + strings.Join(others, " or ") + "."
	}
	w.note("The files do not give its Redis.%s Put the URL in the Secret %s, or change spec.redis.", hint, spec.URLSecretRef.Name)
}
