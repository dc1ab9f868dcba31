package controllers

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
)

const dialTimeout = 5 * time.Second

var errHostNotAllowed = errors.New("the host is not among the operator's --allowed-redis-hosts")

// allowList limits the hosts that the operator dials. An empty one allows all.
type allowList struct {
	names  []string
	ranges []netip.Prefix
}

func parseAllowList(entries []string) (allowList, error) {
	var list allowList
	for _, entry := range entries {
		entry = canonicalHost(strings.TrimSpace(entry))
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			list.ranges = append(list.ranges, prefix)
		} else if address, err := netip.ParseAddr(entry); err == nil {
			list.ranges = append(list.ranges, netip.PrefixFrom(address, address.BitLen()))
		} else if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(entry, "*."))) == 0 {
			list.names = append(list.names, entry)
		} else {
			return allowList{}, fmt.Errorf("allowed Redis host %q is not a host name, *.suffix, address or CIDR range", entry)
		}
	}
	return list, nil
}

func canonicalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func (l allowList) allowsName(host string) bool {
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
func (l allowList) checkAddress(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || !slices.ContainsFunc(l.ranges, func(r netip.Prefix) bool { return r.Contains(target.Addr().Unmap()) }) {
		return errHostNotAllowed
	}
	return nil
}

// dialer opens TCP connections, and nothing else, for the Queues of one namespace.
type dialer struct {
	namespace string
	allowed   allowList
}

func (d dialer) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	for _, name := range searchNames(host, d.namespace) {
		conn, err = d.dialHost(ctx, name, port)
		if _, unresolved := errors.AsType[*net.DNSError](err); !unresolved && !errors.Is(err, errHostNotAllowed) {
			break
		}
	}
	return conn, err
}

func (d dialer) dialHost(ctx context.Context, host, port string) (net.Conn, error) {
	tcp := net.Dialer{Timeout: dialTimeout}
	if !d.allowed.allowsName(host) {
		if len(d.allowed.ranges) == 0 {
			return nil, errHostNotAllowed
		}
		tcp.Control = d.allowed.checkAddress
	}
	return tcp.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

// searchNames returns what a host can mean to a pod in the namespace, in the order that the pod would try.
func searchNames(host, namespace string) []string {
	if !isShortHost(host) {
		return []string{host}
	}
	local := host + "." + namespace + ".svc"
	if !strings.Contains(host, ".") {
		// Tried bare, the name would find a Service in the operator's own namespace.
		return []string{local}
	}
	return []string{local, host} // Either pod.service, or service.namespace.
}

// isShortHost reports whether the meaning of a host can depend on the namespace.
func isShortHost(host string) bool {
	_, notAddress := netip.ParseAddr(host)
	return notAddress != nil && host != "localhost" && strings.Count(host, ".") < 2 && !strings.HasSuffix(host, ".")
}
