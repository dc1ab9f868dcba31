package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/drover-queue/drover/internal/redis/store"
)

// Dialer reaches an address as a pod of the namespace would name it: by
// port-forward if it is in the cluster, and directly otherwise. Each connection
// looks the pod up again, so a Redis that has moved is found. No local port is opened.
func (c *Client) Dialer(namespace string) store.Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, portText, _ := net.SplitHostPort(address)
		port, err := strconv.Atoi(portText)
		if err != nil {
			return nil, &store.Problem{Reason: store.InvalidURL, Message: "the address of Redis has no port number"}
		}
		to, err := c.route(ctx, namespace, host, port)
		if err != nil {
			return nil, unreachable("finding Redis's pod: %v", err)
		}
		if to.pod == "" {
			conn, err := new(net.Dialer).DialContext(ctx, network, to.address())
			if err != nil {
				return nil, unreachable("%v: %s is not a pod or Service that you can see, so it was dialled from here; give another way to it with --redis",
					store.Diagnose(err), to.address())
			}
			return conn, nil
		}
		conn, err := c.forward(ctx, to)
		if err != nil {
			return nil, unreachable("forwarding a port of the pod %s/%s: %v", to.namespace, to.pod, err)
		}
		return conn, nil
	}
}

func unreachable(format string, args ...any) error {
	return &store.Problem{Reason: store.Unreachable, Message: fmt.Sprintf(format, args...)}
}

// forward bounds openStream by ctx, which the streaming library does not take.
func (c *Client) forward(ctx context.Context, to route) (net.Conn, error) {
	// A pipe has the deadlines that a stream lacks.
	near, far := net.Pipe()
	opened := make(chan error, 1)
	go func() {
		defer far.Close()
		tunnel, err := c.openTunnel(to)
		if err != nil {
			opened <- err
			return
		}
		defer tunnel.Close()
		stream, err := openStream(tunnel, to.port)
		if opened <- err; err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(far, stream) // The reader sees any failure as a closed connection.
			_ = far.Close()
		}()
		_, _ = io.Copy(stream, far)
	}()
	var err error
	select {
	case err = <-opened:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = near.Close()
		return nil, err
	}
	return near, nil
}

// openTunnel tries WebSockets and then SPDY, as kubectl does.
func (c *Client) openTunnel(to route) (httpstream.Connection, error) {
	server, _, err := rest.DefaultServerUrlFor(c.config)
	if err != nil {
		return nil, err
	}
	url := server.JoinPath("api/v1/namespaces", to.namespace, "pods", to.pod, "portforward")
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	tunnel, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return tunnel, err
}

// openStream opens the pair of streams that the kubelet takes for one connection, and returns the one for data.
func openStream(tunnel httpstream.Connection, port int) (httpstream.Stream, error) {
	headers := http.Header{}
	headers.Set(corev1.PortHeader, strconv.Itoa(port))
	headers.Set(corev1.PortForwardRequestIDHeader, "0")
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	failures, err := tunnel.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	_ = failures.Close() // This closes only our side, on which nothing is written.
	go func() {
		if n, _ := io.Copy(io.Discard, failures); n > 0 {
			_ = tunnel.Close()
		}
	}()
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	return tunnel.CreateStream(headers)
}
