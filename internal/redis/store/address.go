package store

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
)

// address is a Redis URL in any of the forms that redis-rb, redis-client, Resque and php-resque take.
type address struct {
	// network is tcp, with a target of host:port, or unix, with a path.
	network, target string
	database        int
	secure          bool
	// userinfo is as it was written, since the stock clients differ on what it means.
	userinfo string
	query    url.Values
}

var (
	// urlParts has the scheme, the userinfo, the host with its port, the path and the query. net/url would refuse many a password that PHP takes.
	urlParts = regexp.MustCompile(`^(?:([a-zA-Z]+)://)?(?:([^/?#]*)@)?([^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#.*)?$`)
	// hostParts has the host, the port, and the database that Ruby Resque takes after another colon.
	hostParts = regexp.MustCompile(`^(?:([-.\w]*)|\[([:.\w]+(?:%25\w+)?)\])(?::(\d{0,5})(?::(\d+))?)?$`)
)

func invalidURL(message string) error { return &Problem{InvalidURL, message} }

// parseAddress quotes nothing in its errors, since any part of a mistyped URL may be the password.
func parseAddress(text string) (a address, err error) {
	text = strings.TrimSpace(text)
	if path, found := strings.CutPrefix(text, "unix:"); found && !strings.HasPrefix(path, "//") {
		text = "unix://" + path
	}
	parts := urlParts.FindStringSubmatch(text)
	if text == "" || parts == nil {
		return a, invalidURL("the Redis URL must look like redis://host:6379/0 or rediss://host:6379/0")
	}
	scheme, host, path := strings.ToLower(parts[1]), parts[3], parts[4]
	a.userinfo, a.secure = parts[2], scheme == "rediss"
	a.query, _ = url.ParseQuery(parts[5]) // The stock clients also skip what they cannot read.
	var database string
	switch {
	case scheme == "unix", scheme == "" && host == "":
		a.network, a.target = "unix", host+path
		if a.target == "" {
			return a, invalidURL("the Redis URL names no socket")
		}
	case scheme != "" && scheme != "redis" && scheme != "rediss" && scheme != "tcp":
		return a, invalidURL("the Redis URL must start with redis://, rediss://, tcp:// or unix://, or be host:port")
	case strings.Contains(text, "@") && a.userinfo == "" && !strings.Contains(text, "//@"), strings.Contains(path, "@"):
		return a, invalidURL("the Redis URL cannot be parsed; a /, ? or # in a password must be percent-encoded")
	default:
		a.network = "tcp"
		if a.target, database, err = parseHost(host); err != nil {
			return a, err
		}
		// redis-rb and php-resque ignore what follows the number.
		first, _, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
		if _, notNumber := strconv.Atoi(first); scheme == "" && first != "" && (notNumber != nil || database != "") {
			return a, invalidURL("the Redis address ends in a namespace: remove it, and set redis.prefix")
		}
		database = cmp.Or(first, database)
	}
	number, err := strconv.ParseUint(cmp.Or(database, a.query.Get("db"), "0"), 10, 16)
	if err != nil {
		return a, invalidURL("the path of the Redis URL must be a database number")
	}
	a.database = int(number)
	return a, nil
}

func parseHost(text string) (target, database string, err error) {
	parts := hostParts.FindStringSubmatch(text)
	if parts == nil {
		return "", "", invalidURL("the host in the Redis URL is not a host name or address")
	}
	port := cmp.Or(parts[3], "6379")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", "", invalidURL("the port in the Redis URL is above 65535")
	}
	return net.JoinHostPort(cmp.Or(parts[1], strings.Replace(parts[2], "%25", "%", 1), "localhost"), port), parts[4], nil
}

// locate reads the URL of settings that have no Sentinel, and moves its options for TLS into them.
func locate(cfg config.Redis) (address, config.Redis, error) {
	a, err := parseAddress(cfg.URL)
	if err != nil {
		return a, cfg, err
	}
	cfg.TLS = cfg.Secure() || a.secure
	cfg.ServerName = cmp.Or(a.query.Get("server_name"), cfg.ServerName)
	cfg.SkipVerify = cfg.SkipVerify || a.query.Get("skip_verify") == "true"
	if cfg.TLS && a.network == "unix" {
		return a, cfg, invalidURL("TLS cannot be used on a unix socket")
	}
	a.secure = cfg.TLS
	return a, cfg, nil
}

// url returns the address in the form that most clients take.
func (a address) url(as login) string {
	database := strconv.Itoa(a.database)
	u := url.URL{Scheme: "redis", Host: a.target, Path: "/" + database}
	if a.secure {
		u.Scheme = "rediss"
	}
	if a.network == "unix" {
		u = url.URL{Scheme: "unix", Path: a.target, RawQuery: "db=" + database}
	}
	if as.password != "" {
		u.User = url.UserPassword(as.username, as.password)
	}
	// The Ruby and PHP clients read a plus sign in a password as a space.
	return strings.Replace(u.String(), u.User.String(), strings.ReplaceAll(u.User.String(), "+", "%2B"), 1)
}

// StockURL returns the URL with which a stock client reaches the same Redis, credentials
// included. There is none for Sentinel. Where the URL has several meanings, Settle it first.
func StockURL(cfg config.Redis) (string, error) {
	a, cfg, err := locate(cfg)
	if err != nil {
		return "", err
	}
	return a.url(loginsOf(a, cfg)[0]), nil
}

// Host returns the host in a URL, or nothing if it has none.
func Host(redisURL string) string {
	a, _ := parseAddress(redisURL) // Dial reports a bad one.
	host, _, _ := net.SplitHostPort(a.target)
	return host
}

// SameDatabase reports whether two settings name one server and database, whatever their credentials.
func SameDatabase(a, b config.Redis) bool {
	if a.Sentinel != nil || b.Sentinel != nil {
		return a.Sentinel != nil && b.Sentinel != nil && a.Sentinel.MasterName == b.Sentinel.MasterName && a.Sentinel.Database == b.Sentinel.Database &&
			slices.ContainsFunc(a.Sentinel.Addresses, func(address string) bool { return slices.Contains(b.Sentinel.Addresses, address) })
	}
	first, _ := parseAddress(a.URL) // Dial reports a bad one.
	second, _ := parseAddress(b.URL)
	return first.target == second.target && first.database == second.database
}
