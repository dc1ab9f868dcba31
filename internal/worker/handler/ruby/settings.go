package ruby

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
)

//go:embed runner/*.rb
var sources embed.FS

// bootstrap runs boot.rb, which is the first thing on the command pipe. It has
// no space and no wildcard, so that it passes a wrapper script's unquoted $@.
const bootstrap = `Drover=Module.new;Drover::COMMANDS=IO.new(3,"rb");` +
	`eval(Drover::COMMANDS.gets("\0").chop.force_encoding("UTF-8"),TOPLEVEL_BINDING,"drover/boot.rb")`

func commandLine(ruby *config.Ruby) []string {
	command := ruby.Command
	if len(command) == 0 {
		command = []string{"ruby"}
		if _, err := os.Stat("Gemfile"); err == nil || os.Getenv("BUNDLE_GEMFILE") != "" {
			// Older Bundlers close the runner's pipes unless told otherwise.
			command = []string{"bundle", "exec", "--keep-file-descriptors", "ruby"}
		}
	}
	return slices.Concat(command, []string{"-e", bootstrap})
}

// settings is Drover::SETTINGS in the runner. It travels by pipe, so it may hold secrets.
type settings struct {
	Sources        map[string]string `json:"sources"`
	Format         config.Format     `json:"format"`
	Prefix         string            `json:"prefix"`
	Lists          []string          `json:"lists"`
	Weights        map[string]int    `json:"weights"`
	StockPromotion bool              `json:"stockPromotion"`
	Concurrency    int               `json:"concurrency"`
	Forks          bool              `json:"forks"`
	DrainSeconds   int               `json:"drainSeconds"`
	Require        string            `json:"require,omitempty"`
	ConfigFile     string            `json:"configFile,omitempty"`
	Redis          map[string]any    `json:"redis"`
	TLS            map[string]any    `json:"tls,omitempty"`
	// Doctor, if set, has the runner examine the app and exit.
	Doctor *examine.Request `json:"doctor,omitempty"`
}

// greeting returns what a runner reads before any command: boot.rb and the settings.
func greeting(cfg config.Worker, doctor *examine.Request) ([]byte, error) {
	redis, err := redisOptions(cfg.Redis)
	if err != nil {
		return nil, err
	}
	s := settings{
		Sources: map[string]string{}, Format: cfg.Queue.Format,
		Prefix:      strings.TrimSuffix(format.For(cfg.Queue.Keyspace).Keys().Prefix, ":"),
		Concurrency: cfg.Concurrency, Forks: cfg.Handler.Ruby.Forks() && doctor == nil, DrainSeconds: max(1, int(cfg.DrainTimeout.Seconds())),
		Require: cfg.Handler.Ruby.Require, ConfigFile: cfg.Handler.Ruby.ConfigFile,
		Redis: redis, TLS: tlsSettings(cfg.Redis), Doctor: doctor,
		Weights: map[string]int{}, StockPromotion: cfg.Queue.StockPromotion,
	}
	for _, list := range cfg.Queue.Lists {
		s.Lists = append(s.Lists, list.Name)
		if cfg.Queue.Weighted() {
			s.Weights[list.Name] = max(list.Weight, 1)
		}
	}
	files, _ := sources.ReadDir("runner") // The compiler has checked these files.
	for _, file := range files {
		text, _ := fs.ReadFile(sources, "runner/"+file.Name())
		s.Sources[file.Name()] = string(text)
	}
	encoded, err := json.Marshal(s)
	return fmt.Appendf(nil, "%s\x00%s\x00", s.Sources["boot.rb"], encoded), err
}

// redisOptions returns options that the redis and redis-client gems both understand.
func redisOptions(redis config.Redis) (map[string]any, error) {
	options := map[string]any{}
	if sentinel := redis.Sentinel; sentinel != nil {
		var nodes []map[string]any
		for _, address := range sentinel.Addresses {
			host, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, fmt.Errorf("reading a Sentinel's address: %w", err)
			}
			node := map[string]any{"host": host, "port": json.Number(port), "ssl": redis.Secure()}
			if password := strings.TrimRight(sentinel.Password, "\r\n"); password != "" {
				node["password"] = password
			}
			nodes = append(nodes, node)
		}
		options["name"], options["sentinels"] = sentinel.MasterName, nodes
		redis.URL = fmt.Sprintf("redis://%s/%d", sentinel.MasterName, sentinel.Database)
	}
	address, err := store.StockURL(redis)
	options["url"] = address
	if socket, _ := url.Parse(address); err == nil && socket.Scheme == "unix" {
		// redis-rb 4 reads only the path of such a URL.
		options["db"] = json.Number(socket.Query().Get("db"))
		if password, set := socket.User.Password(); set {
			options["password"] = password
		}
		if name := socket.User.Username(); name != "" {
			options["username"] = name
		}
	}
	return options, err
}

// tlsSettings returns those that are set of the ones that a URL cannot give to the gems.
func tlsSettings(redis config.Redis) map[string]any {
	set := map[string]any{"ca": redis.CA, "cert": redis.Cert, "key": redis.Key, "serverName": redis.ServerName, "skipVerify": redis.SkipVerify}
	maps.DeleteFunc(set, func(_ string, value any) bool { return value == "" || value == false })
	return set
}
