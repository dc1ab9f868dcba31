package dashboard

import (
	"net/http"
)

// contentPolicy lets a page use the dashboard's own files and nothing else, inline code included.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard refuses what another site could make a browser send. On loopback, checking Host defeats DNS rebinding,
// by which a foreign name comes to point at this machine. With sign-in, a foreign name gets no cookie.
func (d *Dashboard) guard(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	if d.gate != nil {
		// A proxy may have rewritten Host. The gate has checked the origin's form.
		_ = protection.AddTrustedOrigin(d.gate.Origin())
	}
	next = protection.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		own := "http://" + r.Host
		if d.gate != nil {
			own = d.gate.Origin()
			header.Set("Strict-Transport-Security", "max-age=31536000")
			header.Set("X-Accel-Buffering", "no") // Or nginx would hold back the frames of a long answer.
		}
		switch {
		case d.gate == nil && !isLoopback(r.Host):
			http.Error(w, "The dashboard answers only at localhost or a loopback address.", http.StatusForbidden)
		case isForeignRead(r, own):
			http.Error(w, "The dashboard does not answer other sites.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isForeignRead catches the safe methods, which CrossOriginProtection passes: a search costs Redis work. Links are fine.
func isForeignRead(r *http.Request, own string) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site == "" {
		return origin != "" && origin != own
	}
	return site != "same-origin" && site != "none" && r.Header.Get("Sec-Fetch-Dest") != "document"
}
