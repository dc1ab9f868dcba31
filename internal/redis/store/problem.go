package store

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// Reason is a kind of Problem, fit for a condition.
type Reason string

// The kinds of Problem.
const (
	InvalidURL       Reason = "InvalidRedisURL"
	Unreachable      Reason = "RedisUnreachable"
	AuthFailed       Reason = "RedisAuthFailed"
	PermissionDenied Reason = "RedisPermissionDenied"
	TLSFailed        Reason = "RedisTLSFailed"
	Unsupported      Reason = "RedisUnsupported"
	Refused          Reason = "RedisRefused"
)

// Problem is trouble with Redis in Drover's own words. It holds no password and nothing that a server sent.
type Problem struct {
	Reason  Reason
	Message string
}

func (p *Problem) Error() string { return p.Message }

var errCluster = &Problem{Unsupported, "Redis Cluster is not supported, since the stock clients cannot use it; use a standalone Redis or Sentinel"}

var errUndeclared = &Problem{Unsupported, "this server keeps scripts to the keys that they declare, and Drover's need others; " +
	"use Redis or Valkey, or start Dragonfly with --default_lua_flags=allow-undeclared-keys"}

// replies maps words in Redis's errors to what they mean. A script's error wraps them in its own text.
var replies = []struct {
	words   []string
	problem *Problem
}{
	{[]string{"WRONGPASS", "without any password configured"}, &Problem{AuthFailed, "Redis refused the user name or password"}},
	{[]string{"NOAUTH"}, &Problem{AuthFailed, "Redis needs a password, and none is set"}},
	{[]string{"NOPERM", "ACL failure", "can't run this command", "can't access"}, &Problem{PermissionDenied, "the Redis user may not run a command, or use a key, that Drover needs"}},
	{[]string{"MOVED ", "CROSSSLOT", "CLUSTERDOWN", "in cluster mode"}, errCluster},
	{[]string{"undeclared key"}, errUndeclared},
	{[]string{"tls: certificate required", "tls: bad certificate", "tls: unknown certificate authority"}, &Problem{TLSFailed, "Redis needs a client certificate that it trusts"}},
	{[]string{"WRONGTYPE"}, &Problem{Refused, "a key that Drover uses holds a value of another type"}},
	{[]string{"OOM "}, &Problem{Refused, "Redis has reached maxmemory"}},
	{[]string{"READONLY"}, &Problem{Refused, "Redis is a read-only replica"}},
	{[]string{"LOADING"}, &Problem{Unreachable, "Redis is loading its data"}},
	{[]string{"MISCONF"}, &Problem{Refused, "Redis refuses writes because it cannot save to disk"}},
	{[]string{"DB index"}, &Problem{InvalidURL, "Redis has no database with that number"}},
	{[]string{"max number of clients"}, &Problem{Refused, "Redis has reached its limit of clients"}},
	{[]string{"all sentinels"}, &Problem{Unreachable, "no Sentinel answered with the master's address"}},
}

// Diagnose names the cause of an error from this package.
func Diagnose(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	for _, reply := range replies {
		for _, word := range reply.words {
			if strings.Contains(err.Error(), word) {
				return reply.problem
			}
		}
	}
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case is[*tls.CertificateVerificationError](err):
		return &Problem{TLSFailed, "Redis's certificate is not trusted, or is for another host name"}
	case is[tls.RecordHeaderError](err), strings.Contains(err.Error(), "tls: "):
		return &Problem{TLSFailed, "the TLS handshake with Redis failed"}
	case is[*net.DNSError](err):
		return &Problem{Unreachable, "Redis's host name does not resolve"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &Problem{Unreachable, "Redis refused the connection"}
	case isNet && netErr.Timeout(), errors.Is(err, redis.ErrPoolTimeout), errors.Is(err, context.Canceled):
		return &Problem{Unreachable, "Redis did not answer in time"}
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return &Problem{Unreachable, "Redis closed the connection; it may be restarting, or need TLS"}
	case isNet:
		return &Problem{Unreachable, "Redis cannot be reached"}
	case IsRefusal(err):
		return &Problem{Refused, "Redis refused a command"}
	}
	return &Problem{Unreachable, "the server does not answer as Redis does"}
}

// IsRefusal reports whether the error is Redis's own answer, and no trouble in reaching it.
func IsRefusal(err error) bool { return is[redis.Error](err) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
