package importer

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// authentication has the fields that matter of a TriggerAuthentication.
type authentication struct {
	Spec struct {
		SecretTargetRef []struct {
			Parameter string `json:"parameter"`
			Name      string `json:"name"`
			Key       string `json:"key"`
		} `json:"secretTargetRef"`
		Env []struct {
			Parameter string `json:"parameter"`
			Name      string `json:"name"`
		} `json:"env"`
	} `json:"spec"`
}

// redisOfTrigger takes the server that KEDA watches, and reports whether there is one.
func (w *worker) redisOfTrigger(spec *v1alpha1.RedisSpec) bool {
	if w.scaler == nil {
		return false
	}
	for _, t := range w.scaler.Spec.Triggers {
		if t.Type != "redis" && t.Type != "redis-sentinel" {
			continue
		}
		settings := w.settingsOf(t)
		address := settings["address"].value
		if host := settings["host"].value; host != "" {
			address = net.JoinHostPort(host, cmp.Or(settings["port"].value, "6379"))
		}
		database := settings["databaseIndex"].value
		switch {
		case t.Type == "redis-sentinel" && settings["addresses"].value != "" && settings["sentinelMaster"].value != "":
			spec.Sentinel = sentinelAt(settings["addresses"].value, settings["sentinelMaster"].value, database)
			spec.Sentinel.PasswordSecretRef = settings["sentinelPassword"].secret
		case address != "" && w.redisAt(spec, address, database):
		default:
			continue
		}
		spec.Username = settings["username"].value
		if password, isSet := settings["password"]; isSet {
			spec.PasswordSecretRef = password.secret
			if password.secret == nil {
				spec.PasswordSecretRef = w.wantSecret("REDIS_PASSWORD")
			}
		}
		if secure, _ := strconv.ParseBool(settings["enableTLS"].value); secure || settings["tls"].value == "enable" {
			spec.TLS = &v1alpha1.TLS{CASecretRef: settings["ca"].secret}
		}
		w.note("Its Redis is taken from its ScaledObject, as its variables name none. `drover doctor` shows whether the app agrees.")
		return true
	}
	return false
}

// settingsOf returns a trigger's settings, wherever KEDA would find them.
func (w *worker) settingsOf(t trigger) map[string]variable {
	settings := map[string]variable{}
	for key := range t.Metadata {
		if name, isVariable := strings.CutSuffix(key, "FromEnv"); isVariable {
			settings[name] = w.env.variables[t.setting(key)]
		} else {
			settings[key] = variable{value: t.setting(key), known: true}
		}
	}
	name := t.AuthenticationRef.Name
	if name == "" {
		return settings
	}
	var auth authentication
	if o, found := w.find("TriggerAuthentication", w.namespace, name); found {
		_, _ = o.decode(&auth) // The note below covers one that cannot be read.
	}
	for _, ref := range auth.Spec.SecretTargetRef {
		settings[ref.Parameter] = w.variableAt("Secret", w.namespace, ref.Name, ref.Key)
	}
	for _, ref := range auth.Spec.Env {
		settings[ref.Parameter] = w.env.variables[ref.Name]
	}
	if len(auth.Spec.SecretTargetRef)+len(auth.Spec.Env) == 0 {
		w.note("The files have no TriggerAuthentication %s that names a Secret in the namespace. If Redis has a password, set redis.passwordSecretRef.", name)
	}
	return settings
}
