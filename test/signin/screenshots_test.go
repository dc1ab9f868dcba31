//go:build screenshots

package signin

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testsignin"
)

var shots = flag.String("shots", os.TempDir(), "directory to write the pictures to")

// TestScreenshots photographs what sign-in adds, and then tells the story that `make e2e` tells on real pods.
func TestScreenshots(t *testing.T) {
	r := startTeam(t)
	b := r.Browser(t)
	shoot := func(name string) {
		for look, width := range map[string]int64{"light": 1280, "dark": 1280, "phone": 390} {
			b.Do(chromedp.EmulateViewport(width, 640))
			b.Until(`(document.documentElement.style.colorScheme = %q === "dark" ? "dark" : "light", document.dispatchEvent(new Event("drover:update")))`, look)
			picture, err := chromedp.Run(b.Browser, chromedp.CaptureScreenshot())
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(*shots, name+"-"+look+".png"), picture, 0o600))
		}
	}
	b.Visit(r.URL)
	shoot("sign-in")
	b.SignIn(person("editor").With("email_verified", false))
	shoot("refused")
	b.SignIn(person("a.stranger.with.a.long.name"))
	shoot("no-role")
	b.SignOut()
	b.SignIn(person("viewer"))
	b.Click("a.row", "default")
	b.See(".counts .dead", "2")
	shoot("viewer")
	b.Visit(r.URL + shop + "/jobs")
	shoot("forbidden")

	testsignin.Story{Site: r.Site, Shop: "shop", Bank: "bank", Kubectl: r.kubectl, Restart: r.serve}.Run(t)
}
