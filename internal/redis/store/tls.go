package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"syscall"

	"github.com/drover-queue/drover/internal/core/config"
)

func tlsConfig(cfg config.Redis) (*tls.Config, error) {
	settings := &tls.Config{
		ServerName: cfg.ServerName, MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: cfg.SkipVerify, //nolint:gosec // Only where the user has asked.
	}
	if cfg.CA != "" {
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM([]byte(cfg.CA)) {
			return nil, &Problem{TLSFailed, "the CA for Redis holds no PEM certificate"}
		}
	}
	if cfg.Cert != "" || cfg.Key != "" {
		pair, err := tls.X509KeyPair([]byte(cfg.Cert), []byte(cfg.Key))
		if err != nil {
			return nil, &Problem{TLSFailed, "the client certificate for Redis and its key are not a matching pair in PEM"}
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

func withTLS(dial Dialer, settings *tls.Config) Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		host, _, _ := net.SplitHostPort(address)
		named := settings.Clone()
		named.ServerName = cmp.Or(named.ServerName, host)
		conn := tls.Client(plain, named)
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, err
		}
		if socket, ok := plain.(syscall.Conn); ok {
			return visibleSocket{conn, socket}, nil
		}
		return conn, nil
	}
}
