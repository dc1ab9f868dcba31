package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/drover-queue/drover/internal/core/text"
)

const (
	// attemptCookie is followed by the state, so that several tabs can sign in at once.
	attemptCookie = "__Host-drover-sign-in-"
	attemptLife   = 10 * time.Minute
	// maxReturnPath leaves an attempt small enough for a cookie.
	maxReturnPath = 1500
)

// attempt is one sign-in under way.
type attempt struct {
	Nonce, Verifier string
	// ReturnPath is bytes, since JSON would make a string's every & six times as long.
	ReturnPath []byte
}

// Refusal is a failure to sign in whose text may be shown to whoever tried.
type Refusal struct {
	Text string
	// cause is for the log alone. It may quote the provider.
	cause error
}

func (r *Refusal) Error() string {
	if r.cause == nil {
		return r.Text
	}
	return r.Text + ": " + text.Clip(r.cause.Error(), 500)
}

// Begin starts a sign-in that will end at a path of this site. It returns the provider's address for the browser.
func (g *Gate) Begin(w http.ResponseWriter, returnPath string) (string, error) {
	if !strings.HasPrefix(returnPath, "/") || len(returnPath) > maxReturnPath {
		returnPath = "/"
	}
	state, started := rand.Text(), attempt{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), ReturnPath: []byte(returnPath)}
	sealed, err := g.attempts.Encode(attemptCookie+state, started)
	if err != nil {
		return "", err
	}
	setCookie(w, attemptCookie+state, sealed, attemptLife)
	return g.oauth().AuthCodeURL(state, oidc.Nonce(started.Nonce), oauth2.S256ChallengeOption(started.Verifier)), nil
}

// Finish takes a request for CallbackPath and starts a session. It returns who has signed in, and the address to go on to.
func (g *Gate) Finish(w http.ResponseWriter, r *http.Request) (Person, string, *Refusal) {
	query := r.URL.Query()
	state := query.Get("state")
	var started attempt
	cookie, err := r.Cookie(attemptCookie + state)
	if err == nil {
		clearCookie(w, cookie.Name)
		err = g.attempts.Decode(cookie.Name, cookie.Value, &started)
	}
	if _, replayed := g.finished.Get(state); err != nil || replayed {
		return Person{}, "", &Refusal{Text: "this sign-in is too old, has been used, or was not started in this browser"}
	}
	if query.Has("error") {
		return Person{}, "", &Refusal{"the provider did not sign you in", errors.New(query.Get("error") + " " + query.Get("error_description"))}
	}
	claims, err := g.redeem(r.Context(), query.Get("code"), started)
	if err != nil {
		return Person{}, "", &Refusal{"the provider did not confirm who you are; the dashboard's log has the cause", err}
	}
	person, err := g.config.Claims.person(g.config.Issuer, claims)
	if err != nil {
		return Person{}, "", &Refusal{Text: err.Error()}
	}
	g.finished.Add(strings.Clone(state), nil, attemptLife)
	g.startSession(w, r, person)
	// After the origin and a slash, no text can name another site.
	return person, g.config.URL + string(started.ReturnPath), nil
}

// redeem returns the claims of an ID token that was issued to this client, for this attempt.
func (g *Gate) redeem(ctx context.Context, code string, started attempt) (claims map[string]any, err error) {
	ctx = oidc.ClientContext(ctx, g.client)
	oauth := g.oauth()
	if oauth.ClientSecret, err = g.clientSecret(); err != nil {
		return nil, err
	}
	tokens, err := oauth.Exchange(ctx, code, oauth2.VerifierOption(started.Verifier))
	if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string) // Verify refuses none.
	token, err := g.verifier.Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if token.Nonce != started.Nonce {
		return nil, errors.New("the ID token has the nonce of another sign-in")
	}
	if err := token.Claims(&claims); err != nil {
		return nil, err
	}
	// The verifier passes a token that another client has asked for, if it names this one too.
	if party, named := claims["azp"]; named && party != g.config.ClientID {
		return nil, fmt.Errorf("the ID token was issued to the client %q", party)
	}
	return claims, nil
}
