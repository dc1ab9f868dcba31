package config

import "time"

// Worker is everything that one worker process needs.
type Worker struct {
	Queue        Queue         `json:"queue"`
	Redis        Redis         `json:"redis,omitzero"`
	Handler      Handler       `json:"handler"`
	Concurrency  int           `json:"concurrency"`
	JobTimeout   time.Duration `json:"jobTimeout,omitempty"`
	DrainTimeout time.Duration `json:"drainTimeout"`
	// Listen is the address of /healthz, /readyz and /metrics. Empty serves nothing.
	Listen string `json:"listen,omitempty"`
	// Settings, if set, are published at start. Otherwise the worker waits for
	// the operator or `drover dev` to publish them.
	Settings *Settings `json:"settings,omitempty"`
	// TargetWait, if set, has the worker pick its own number of processes. Otherwise it is given one.
	TargetWait time.Duration `json:"targetWait,omitempty"`
}

// Redis says how to reach a server. Fields that can hold a secret stay out of
// JSON and travel in environment variables of their own.
type Redis struct {
	URL string `json:"-"`
	// Username and Password override those in the URL.
	Username string `json:"username,omitempty"`
	Password string `json:"-"`
	// TLS is implied by a rediss URL, a CA or a Cert.
	TLS bool `json:"tls,omitempty"`
	// CA holds PEM certificates to trust in place of the system's.
	CA string `json:"-"`
	// Cert and Key are the client's, in PEM.
	Cert string `json:"-"`
	Key  string `json:"-"`
	// ServerName is the name to ask for and to verify, in place of the host's.
	ServerName string    `json:"serverName,omitempty"`
	SkipVerify bool      `json:"skipVerify,omitempty"`
	Sentinel   *Sentinel `json:"sentinel,omitempty"`
}

// Secure reports whether TLS is on whatever the URL says.
func (r Redis) Secure() bool { return r.TLS || r.CA != "" || r.Cert != "" }

// Sentinel finds the current master in place of a URL.
type Sentinel struct {
	MasterName string   `json:"masterName"`
	Addresses  []string `json:"addresses"`
	Database   int      `json:"database,omitempty"`
	Password   string   `json:"-"`
}

// Handler has exactly one field set.
type Handler struct {
	Exec    *Command    `json:"exec,omitempty"`
	HTTP    *HTTP       `json:"http,omitempty"`
	Go      *Command    `json:"go,omitempty"`
	Ruby    *Ruby       `json:"ruby,omitempty"`
	PHP     *PHP        `json:"php,omitempty"`
	Laravel *LaravelApp `json:"laravel,omitempty"`
	Native  *Command    `json:"native,omitempty"`
}

// Command is a program and its arguments. No shell reads it.
type Command struct {
	Command []string `json:"command"`
}

// HTTP posts each job to URL.
type HTTP struct {
	URL string `json:"url"`
}

// Ruby runs jobs in a resident Ruby process.
type Ruby struct {
	Require    string   `json:"require,omitempty"`
	Command    []string `json:"command,omitempty"`
	ConfigFile string   `json:"configFile,omitempty"`
	// Processes is zero if the app is not to be forked.
	Processes Processes `json:"processes,omitzero"`
	// MaxMemory is in bytes. Zero means no limit.
	MaxMemory int64 `json:"maxMemory,omitempty"`
}

// Forks reports whether the app boots once, in a parent of the processes that run its jobs.
func (r *Ruby) Forks() bool { return r != nil && r.Processes.Max > 0 }

// Processes bounds the number of a worker's processes, each of which has Worker.Concurrency slots.
type Processes struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Elastic reports whether the number can change.
func (p Processes) Elastic() bool { return p.Max > p.Min }

// Clamp returns the nearest number within the bounds.
func (p Processes) Clamp(count int) int { return max(p.Min, min(count, p.Max)) }

// Processes returns the worker's bounds, which are 1 and 1 unless it forks.
func (w Worker) Processes() Processes {
	if ruby := w.Handler.Ruby; ruby.Forks() {
		return ruby.Processes
	}
	return Processes{Min: 1, Max: 1}
}

// PHP runs jobs in forks of resident PHP processes.
type PHP struct {
	Require string   `json:"require,omitempty"`
	Command []string `json:"command,omitempty"`
}

// LaravelApp runs jobs in resident PHP processes, with Laravel's own worker loop.
type LaravelApp struct {
	Connection string   `json:"connection,omitempty"`
	Directory  string   `json:"directory,omitempty"`
	Command    []string `json:"command,omitempty"`
	// MaxMemory is in bytes. Zero leaves Laravel's default.
	MaxMemory int64 `json:"maxMemory,omitempty"`
}
