// Package signin signs people in by OpenID Connect, and keeps their sessions in memory.
package signin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/gorilla/securecookie"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/cache"
)

// CallbackPath is where the provider sends a browser back to.
const CallbackPath = "/sign-in/callback"

const providerTimeout = 10 * time.Second

// Config names the provider, and the site that is its client.
type Config struct {
	// URL is the site as browsers reach it. No header of a request is believed about that.
	URL      string
	Issuer   string
	ClientID string
	// ClientSecretFile is read at each sign-in, so that the secret can be rotated.
	ClientSecretFile string
	// CAFile, if set, takes the place of the system's authorities.
	CAFile string
	// Scopes are asked for besides openid.
	Scopes      []string
	Claims      Claims
	SessionLife time.Duration
}

// Gate is safe for concurrent use. It knows nothing of another Gate's sessions.
type Gate struct {
	config   Config
	client   *http.Client
	endpoint oauth2.Endpoint
	verifier *oidc.IDTokenVerifier
	// attempts are kept by the browser, so that a stranger who starts many takes no memory.
	attempts *securecookie.SecureCookie
	// finished has the states of the attempts that have succeeded.
	finished *cache.LRUExpireCache
	sessions *cache.LRUExpireCache
}

// New asks the provider for its configuration.
func New(ctx context.Context, config Config) (*Gate, error) {
	config.URL = strings.TrimSuffix(config.URL, "/")
	if err := config.check(); err != nil {
		return nil, err
	}
	client, err := clientTrusting(config.CAFile)
	if err != nil {
		return nil, err
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), config.Issuer)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration of the provider %s: %w", config.Issuer, err)
	}
	g := &Gate{
		config: config, client: client, endpoint: provider.Endpoint(),
		verifier: provider.Verifier(&oidc.Config{ClientID: config.ClientID}),
		attempts: securecookie.New(securecookie.GenerateRandomKey(32), securecookie.GenerateRandomKey(32)).
			SetSerializer(securecookie.JSONEncoder{}).MaxAge(int(attemptLife.Seconds())),
		finished: cache.NewLRUExpireCache(maxSessions), sessions: cache.NewLRUExpireCache(maxSessions),
	}
	_, err = g.clientSecret()
	return g, err
}

// Origin is the site's, such as "https://jobs.example".
func (g *Gate) Origin() string { return g.config.URL }

func (c Config) check() error {
	site, err := url.Parse(c.URL)
	switch {
	case err != nil || site.Host == "" || c.URL != "https://"+site.Host:
		return fmt.Errorf("the dashboard's URL must be https:// and a host, with no path, and not %q", c.URL)
	case !strings.HasPrefix(c.Issuer, "https://"):
		return fmt.Errorf("the issuer must be an https:// URL, and not %q", c.Issuer)
	case c.ClientID == "":
		return errors.New("the client id is missing")
	case c.SessionLife < time.Second:
		return fmt.Errorf("a session must last a second or more, and not %s", c.SessionLife)
	default:
		return c.Claims.check()
	}
}

func clientTrusting(caFile string) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("the provider's CA: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the provider's CA: %s holds no certificate in PEM", caFile)
		}
	}
	return &http.Client{Transport: transport, Timeout: providerTimeout}, nil
}

func (g *Gate) clientSecret() (string, error) {
	secret, err := os.ReadFile(g.config.ClientSecretFile)
	if err != nil {
		return "", fmt.Errorf("the client secret: %w", err)
	}
	return strings.TrimSpace(string(secret)), nil
}

func (g *Gate) oauth() *oauth2.Config {
	return &oauth2.Config{
		ClientID: g.config.ClientID, Endpoint: g.endpoint, RedirectURL: g.config.URL + CallbackPath,
		Scopes: append([]string{oidc.ScopeOpenID}, g.config.Scopes...),
	}
}
