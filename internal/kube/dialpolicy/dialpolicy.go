// Package dialpolicy decides which hosts the operator and the dashboard in the cluster
// connect to, and what a Queue's short host names mean.
package dialpolicy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/dns"
	"github.com/drover-queue/drover/internal/redis/pool"
	"github.com/drover-queue/drover/internal/redis/store"
)

const dialTimeout = 5 * time.Second

// ErrHostNotAllowed is the failure to dial a host that is not in the AllowList.
var ErrHostNotAllowed = &store.Problem{Reason: "HostNotAllowed", Message: "the Redis host is not among the operator's --allowed-redis-hosts"}

// AllowList limits the hosts that are dialled. An empty one allows all.
type AllowList struct {
	names  []string
	ranges []netip.Prefix
}

// ParseAllowList takes host names, *.suffix patterns, addresses and CIDR ranges.
func ParseAllowList(entries []string) (AllowList, error) {
	var list AllowList
	for _, entry := range entries {
		entry = canonicalHost(strings.TrimSpace(entry))
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			list.ranges = append(list.ranges, prefix)
		} else if address, err := netip.ParseAddr(entry); err == nil {
			list.ranges = append(list.ranges, netip.PrefixFrom(address, address.BitLen()))
		} else if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(entry, "*."))) == 0 {
			list.names = append(list.names, entry)
		} else {
			return AllowList{}, fmt.Errorf("allowed Redis host %q is not a host name, *.suffix, address or CIDR range", entry)
		}
	}
	return list, nil
}

func canonicalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func (l AllowList) allowsName(host string) bool {
	if len(l.names)+len(l.ranges) == 0 {
		return true
	}
	host = canonicalHost(host)
	return slices.ContainsFunc(l.names, func(name string) bool {
		suffix, wildcard := strings.CutPrefix(name, "*")
		return host == name || wildcard && strings.HasSuffix(host, suffix)
	})
}

// checkAddress sees the address that is about to be connected, so a DNS answer cannot change after the check.
func (l AllowList) checkAddress(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || !slices.ContainsFunc(l.ranges, func(r netip.Prefix) bool { return r.Contains(target.Addr().Unmap()) }) {
		return ErrHostNotAllowed
	}
	return nil
}

// Endpoint is how to reach a Redis for a Queue of the namespace.
func (l AllowList) Endpoint(redis config.Redis, namespace string) pool.Endpoint {
	// A sentinel may name the master by a short host, whatever its own address is.
	if redis.Sentinel == nil && !dns.IsRelative(store.Host(redis.URL)) {
		namespace = "" // The address means the same everywhere, so namespaces can share a client.
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return l.dial(ctx, namespace, address) }
	return pool.Endpoint{Redis: redis, Scope: namespace, Options: store.Options{Dialer: dial}}
}

// dial opens a TCP connection, and nothing else.
func (l AllowList) dial(ctx context.Context, namespace, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	for _, name := range searchNames(host, namespace) {
		conn, err = l.dialHost(ctx, name, port)
		if _, unresolved := errors.AsType[*net.DNSError](err); !unresolved && !errors.Is(err, ErrHostNotAllowed) {
			break
		}
	}
	return conn, err
}

func (l AllowList) dialHost(ctx context.Context, host, port string) (net.Conn, error) {
	tcp := net.Dialer{Timeout: dialTimeout}
	if !l.allowsName(host) {
		if len(l.ranges) == 0 {
			return nil, ErrHostNotAllowed
		}
		tcp.Control = l.checkAddress
	}
	return tcp.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

// searchNames returns the names to try for a host, in the order of a pod in the namespace.
// This pod's own resolver finds any meaning that does not depend on the namespace.
func searchNames(host, namespace string) []string {
	if !dns.IsRelative(host) {
		return []string{host}
	}
	services, internal := dns.Search(host, namespace)
	if internal {
		// Tried bare, the name would find a Service in this pod's own namespace.
		return []string{services[0].Host()}
	}
	return []string{services[0].Host(), host}
}
