// Package dns says what a host name means to a pod.
package dns

import (
	"net/netip"
	"slices"
	"strings"
)

// Service is one way to read a host name. Member is a pod's host name within a headless Service.
type Service struct{ Member, Name, Namespace string }

// Host names the Service from any namespace.
func (s Service) Host() string {
	return strings.TrimPrefix(s.Member+"."+s.Name+"."+s.Namespace+".svc", ".")
}

// Search lists what a host could mean to a pod of the namespace, in the order of
// its DNS search path. internal means that it can mean nothing outside the cluster.
func Search(host, namespace string) (services []Service, internal bool) {
	name, absolute := strings.CutSuffix(strings.ToLower(host), ".")
	labels := strings.Split(name, ".")
	_, notAddress := netip.ParseAddr(host)
	switch suffix := slices.Index(labels[min(2, len(labels)):], "svc") + 2; {
	case suffix == 2:
		return []Service{{"", labels[0], labels[1]}}, true
	case suffix == 3:
		return []Service{{labels[0], labels[1], labels[2]}}, true
	case absolute || notAddress == nil || name == "localhost":
		return nil, false
	case len(labels) == 1:
		return []Service{{"", labels[0], namespace}}, true
	case len(labels) == 2:
		return []Service{{labels[0], labels[1], namespace}, {"", labels[0], labels[1]}}, false
	case len(labels) == 3:
		return []Service{{labels[0], labels[1], labels[2]}}, false
	}
	return nil, false
}

// IsRelative reports whether the first meaning of a host depends on the pod's namespace.
func IsRelative(host string) bool {
	services, _ := Search(host, "")
	return len(services) > 0 && services[0].Namespace == ""
}
