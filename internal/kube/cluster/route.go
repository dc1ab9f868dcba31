package cluster

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/internal/kube/dns"
)

var (
	pods           = corev1.SchemeGroupVersion.WithResource("pods")
	services       = corev1.SchemeGroupVersion.WithResource("services")
	endpointSlices = discoveryv1.SchemeGroupVersion.WithResource("endpointslices")
)

// route is where an address leads: a port of a pod, or else a host outside the cluster.
type route struct {
	namespace, pod string
	host           string
	port           int
}

func (r route) address() string { return net.JoinHostPort(r.host, strconv.Itoa(r.port)) }

// route resolves an address as a pod of the namespace would.
func (c *Client) route(ctx context.Context, namespace, host string, port int) (route, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return c.routeToIP(ctx, namespace, ip, port)
	}
	names, internal := dns.Search(host, namespace)
	for _, name := range names {
		service, err := get[corev1.Service](ctx, c, services, name.Namespace, name.Name)
		if err == nil {
			return c.routeToService(ctx, service, name.Member, port)
		}
		if internal || !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return route{}, err
		}
	}
	return route{host: host, port: port}, nil
}

// routeToIP finds the pod or Service that has an address, as Sentinel gives one.
func (c *Client) routeToIP(ctx context.Context, namespace string, ip netip.Addr, port int) (route, error) {
	if ip.IsLoopback() {
		return route{host: ip.String(), port: port}, nil
	}
	// Many users may list only in their own namespace, so a refusal is not final.
	for _, scope := range []string{namespace, metav1.NamespaceAll} {
		running := metav1.ListOptions{FieldSelector: "status.phase=Running,status.podIP=" + ip.String()}
		if found, _ := list[corev1.Pod](ctx, c, pods, scope, running); len(found) > 0 {
			return route{namespace: found[0].Namespace, pod: found[0].Name, port: port}, nil
		}
		if found, _ := list[corev1.Service](ctx, c, services, scope, metav1.ListOptions{FieldSelector: "spec.clusterIP=" + ip.String()}); len(found) > 0 {
			return c.routeToService(ctx, found[0], "", port)
		}
	}
	return route{host: ip.String(), port: port}, nil
}

func (c *Client) routeToService(ctx context.Context, service *corev1.Service, member string, port int) (route, error) {
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		host := service.Spec.ExternalName
		if names, internal := dns.Search(host, service.Namespace); internal {
			target, err := get[corev1.Service](ctx, c, services, names[0].Namespace, names[0].Name)
			if err != nil {
				return route{}, err
			}
			return c.routeToEndpoint(ctx, target, names[0].Member, port)
		}
		return route{host: host, port: port}, nil
	}
	return c.routeToEndpoint(ctx, service, member, port)
}

func (c *Client) routeToEndpoint(ctx context.Context, service *corev1.Service, member string, port int) (route, error) {
	found, err := list[discoveryv1.EndpointSlice](ctx, c, endpointSlices, service.Namespace,
		metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return route{}, err
	}
	for _, slice := range found {
		target, served := targetPort(service, slice, port)
		for _, endpoint := range slice.Endpoints {
			if !served || !ptr.Deref(endpoint.Conditions.Ready, true) || member != "" && member != ptr.Deref(endpoint.Hostname, "") {
				continue
			}
			if ref := endpoint.TargetRef; ref != nil && ref.Kind == "Pod" {
				return route{namespace: service.Namespace, pod: ref.Name, port: target}, nil
			}
			return route{host: endpoint.Addresses[0], port: target}, nil
		}
	}
	return route{}, fmt.Errorf("the Service %s/%s has no ready pod for port %d", service.Namespace, service.Name, port)
}

// targetPort maps a Service's port to its pods'. A headless Service maps nothing.
func targetPort(service *corev1.Service, slice *discoveryv1.EndpointSlice, port int) (int, bool) {
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		return port, true
	}
	for _, exposed := range service.Spec.Ports {
		for _, target := range slice.Ports {
			if int(exposed.Port) == port && exposed.Name == ptr.Deref(target.Name, "") && target.Port != nil {
				return int(*target.Port), true
			}
		}
	}
	return 0, false
}
