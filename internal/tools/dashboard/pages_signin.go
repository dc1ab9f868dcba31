package dashboard

import (
	"net/http"
	"net/url"
)

// signInBody is the page of somebody who has no session.
type signInBody struct {
	// Refusal says why an attempt to sign in has just failed.
	Refusal string
	// Address starts another.
	Address string
}

// SignedIn is false on loopback, where nobody signs in.
func (r *request) SignedIn() bool { return r.gate != nil && r.Person.Name != "" }

// askToSignIn does not redirect to the provider, which would undo a sign-out, and which a script cannot follow.
func (r *request) askToSignIn() error {
	address := "/sign-in"
	if r.http.Method == http.MethodGet {
		address += "?" + url.Values{"to": {r.http.URL.RequestURI()}}.Encode()
	}
	return r.render(http.StatusUnauthorized, "signin", signInBody{Address: address})
}

func (r *request) beginSignIn() error {
	provider, err := r.gate.Begin(r.w, r.query.Get("to"))
	if err != nil {
		return &problem{http.StatusInternalServerError, "Signing in cannot start", sentence(err.Error())}
	}
	return r.redirect(provider)
}

func (r *request) finishSignIn() error {
	person, address, refusal := r.gate.Finish(r.w, r.http)
	if refusal != nil {
		r.log.Warn("refused a sign-in", "cause", refusal.Error())
		return r.render(http.StatusForbidden, "signin", signInBody{Refusal: sentence(refusal.Text), Address: "/sign-in"})
	}
	r.log.Info("signed in", "person", person.Name, "groups", person.Groups)
	return r.redirect(address)
}

func (r *request) signOut() error {
	r.gate.SignOut(r.w, r.http)
	return r.redirect("/")
}

func (r *request) probe() error {
	r.w.WriteHeader(http.StatusNoContent)
	return nil
}
