package config

import (
	"encoding/json"
	"fmt"
	"os"
)

// The environment variables that configure a worker process.
const (
	EnvConfig           = "DROVER_CONFIG"
	EnvRedisURL         = "DROVER_REDIS_URL"
	EnvRedisPassword    = "DROVER_REDIS_PASSWORD"
	EnvRedisCA          = "DROVER_REDIS_CA"
	EnvRedisCert        = "DROVER_REDIS_CERT"
	EnvRedisKey         = "DROVER_REDIS_KEY"
	EnvSentinelPassword = "DROVER_SENTINEL_PASSWORD"
	EnvLogLevel         = "DROVER_LOG_LEVEL"
	// EnvWorkerName names the worker to the autoscaler. It defaults to the host name, which is the pod's.
	EnvWorkerName = "DROVER_WORKER_NAME"
	// EnvRevision is what the worker publishes as its revision.
	EnvRevision = "DROVER_REVISION"
	// EnvTrial is set in the one pod of a trial, and names it.
	EnvTrial = "DROVER_TRIAL"
)

// JSON returns the value of EnvConfig, which holds no secret.
func (w Worker) JSON() string {
	text, _ := json.Marshal(w) // Plain data cannot fail to encode.
	return string(text)
}

// Environ returns the variables from which FromEnv rebuilds w in another process.
func (w Worker) Environ() []string {
	env := []string{EnvConfig + "=" + w.JSON()}
	for name, value := range w.Redis.secrets() {
		env = append(env, name+"="+*value)
	}
	return env
}

// FromEnv reads this process's configuration.
func FromEnv() (Worker, error) {
	var w Worker
	text := os.Getenv(EnvConfig)
	if text == "" {
		return w, fmt.Errorf("%s is not set: start this program from a Queue, or with `drover work -f queue.yaml`", EnvConfig)
	}
	if err := parse(text, &w); err != nil {
		return w, fmt.Errorf("reading %s: %w", EnvConfig, err)
	}
	for name, value := range w.Redis.secrets() {
		*value = os.Getenv(name)
	}
	return w, nil
}

func (r *Redis) secrets() map[string]*string {
	secrets := map[string]*string{EnvRedisURL: &r.URL, EnvRedisPassword: &r.Password, EnvRedisCA: &r.CA, EnvRedisCert: &r.Cert, EnvRedisKey: &r.Key}
	if r.Sentinel != nil {
		secrets[EnvSentinelPassword] = &r.Sentinel.Password
	}
	return secrets
}
