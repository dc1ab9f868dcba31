package store

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
)

type login struct{ username, password string }

// loginsOf returns what the stock clients would make of a URL's userinfo, likeliest first.
// Usually they agree. Where they do not, only the server can say which was meant.
func loginsOf(a address, cfg config.Redis) (logins []login) {
	written, writtenPassword, hasPassword := strings.Cut(a.userinfo, ":")
	username := readings(written)[0]
	passwords := readings(writtenPassword)
	switch decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(passwords[0], "=")); {
	case trimLine(cfg.Password) != "":
		passwords = []string{trimLine(cfg.Password)}
	case !hasPassword:
		// To redis-client a lone word is the password. The others then send none.
		username, passwords = "", append(readings(written), "")
	case a.query.Get("password-encoding") == "b" && err == nil:
		passwords = []string{string(decoded)}
	}
	usernames := []string{cmp.Or(cfg.Username, username)}
	if cfg.Username == "" && username != "default" {
		// php-resque ignores the name, and redis-rb 4 tries again without it.
		usernames = append(usernames, "")
	}
	for _, password := range passwords {
		for _, username := range usernames {
			if password == "" {
				username = ""
			}
			if next := (login{username, password}); !slices.Contains(logins, next) {
				logins = append(logins, next)
			}
		}
	}
	return logins
}

// readings returns text as the standard for URLs has it, as Ruby's clients do, and as php-resque does.
func readings(text string) []string {
	standard, err := url.PathUnescape(text)
	if err != nil {
		return []string{text}
	}
	ruby, _ := url.QueryUnescape(text) // It fails on the same texts.
	return []string{standard, ruby, text}
}

// loginFinder finds the one of several logins that a server takes.
type loginFinder struct {
	options redis.UniversalOptions
	logins  []login
	found   atomic.Pointer[login]
}

// find returns the first login if the server takes none, so that the caller hears its refusal.
func (f *loginFinder) find(ctx context.Context) (username, password string, err error) {
	if found := f.found.Load(); found != nil {
		return found.username, found.password, nil
	}
	for _, next := range f.logins {
		options := f.options
		options.Username, options.Password = next.username, next.password
		client := newClient(options)
		err = client.Ping(ctx).Err()
		_ = client.Close() // Nothing is buffered.
		if err == nil {
			f.found.Store(&next)
			return next.username, next.password, nil
		}
		if Diagnose(err).Reason != AuthFailed {
			return next.username, next.password, nil
		}
	}
	return f.logins[0].username, f.logins[0].password, nil
}

// Settle returns the same settings in a form that has one meaning, to be passed on
// to a stock client. It asks the server only if the URL can be read in several ways.
func Settle(ctx context.Context, cfg config.Redis) (config.Redis, error) {
	conn, err := Dial(cfg, Options{})
	if err != nil {
		return cfg, err
	}
	defer conn.Close()
	if cfg.Sentinel != nil {
		return cfg, nil
	}
	a, cfg, _ := locate(cfg) // Dial has checked it.
	options := conn.Client.Options()
	cfg.URL, cfg.Username, cfg.Password = a.url(login{}), options.Username, options.Password
	if find := options.CredentialsProviderContext; find != nil {
		cfg.Username, cfg.Password, err = find(ctx)
	}
	return cfg, err
}

// trimLine drops the line ending of a Secret that was made with echo or an editor.
func trimLine(secret string) string { return strings.TrimRight(secret, "\r\n") }
