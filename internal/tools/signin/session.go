package signin

import (
	"crypto/rand"
	"net/http"
	"time"
)

const (
	// Under this prefix a browser lets no other host, not even a sibling, set the cookie.
	sessionCookie = "__Host-drover-session"
	// maxSessions bounds memory. Past it, the one that has gone unused for longest ends.
	maxSessions = 10_000
)

// Person returns whose session a request belongs to, if it has one that has not ended.
func (g *Gate) Person(r *http.Request) (Person, bool) {
	stored, _ := g.sessions.Get(sessionID(r))
	person, signedIn := stored.(Person)
	return person, signedIn
}

// SignOut ends a request's session, and so every copy of its cookie.
func (g *Gate) SignOut(w http.ResponseWriter, r *http.Request) {
	g.sessions.Remove(sessionID(r))
	clearCookie(w, sessionCookie)
}

func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, person Person) {
	g.sessions.Remove(sessionID(r))
	id := rand.Text()
	g.sessions.Add(id, person, g.config.SessionLife)
	setCookie(w, sessionCookie, id, g.config.SessionLife)
}

func sessionID(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie is Lax, since the provider sends the browser back from another site.
func setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func clearCookie(w http.ResponseWriter, name string) { setCookie(w, name, "", -time.Second) }
