// Package testbrowser drives a real Chromium, as a user would.
package testbrowser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience, pollEvery = time.Minute, 20 * time.Millisecond

// Start returns a browser that lasts as long as the test.
func Start(t *testing.T, more ...chromedp.ExecAllocatorOption) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	require.NoError(t, err, "the tests need Chromium (`make test` installs it)")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(patience))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(options, more...)...)
	t.Cleanup(stopAllocator)
	browser, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// Tab is one tab of the browser. Its methods fail the test if what they wait for does not come.
type Tab struct {
	test testing.TB
	// Browser is the context for chromedp's own functions.
	Browser context.Context
}

// NewTab fails the test on any script error, and on anything that the content policy blocks.
func NewTab(browser context.Context, t testing.TB) *Tab {
	ctx, closeTab := chromedp.NewContext(browser)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == chromedp.ConsoleError) {
				t.Errorf("the browser reports: %s", message)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	return &Tab{t, ctx}
}

// Do runs steps of chromedp.
func (t *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	t.test.Helper()
	ctx, cancel := context.WithTimeout(t.Browser, patience)
	defer cancel()
	require.NoError(t.test, chromedp.Do(ctx, steps...))
}

// Visit loads an address.
func (t *Tab) Visit(address string) {
	t.test.Helper()
	t.Do(chromedp.Navigate(address))
}

// Front makes this the tab that polls and has the focus.
func (t *Tab) Front() {
	t.test.Helper()
	_, err := chromedp.Call(t.Browser, page.BringToFront, struct{}{})
	require.NoError(t.test, err)
}

// Until waits for a JavaScript condition, through any number of page loads.
func (t *Tab) Until(condition string, args ...any) {
	t.test.Helper()
	condition = fmt.Sprintf(condition, args...)
	if !assert.Eventually(t.test, func() bool {
		met, err := chromedp.Run(t.Browser, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+condition+`)`))
		return err == nil && met
	}, patience, pollEvery, condition) {
		t.test.Fatalf("the page says:\n%s", t.Text("body"))
	}
}

// Text returns what an element shows.
func (t *Tab) Text(selector string) string {
	t.test.Helper()
	text, err := chromedp.Run(t.Browser, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q).innerText`, selector)))
	require.NoError(t.test, err)
	return strings.TrimSpace(text)
}

// See waits until an element shows the text.
func (t *Tab) See(selector, text string) {
	t.test.Helper()
	t.Until(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))`, selector, text)
}

// Click uses the mouse on the first element that shows the text, so an element that is covered fails the test.
// A live page can move under the mouse, so a click that misses is cancelled and made again.
// It returns where it clicked.
func (t *Tab) Click(selector, text string) (x, y float64) {
	t.test.Helper()
	t.See(selector, text)
	for range 5 {
		at, err := chromedp.Run(t.Browser, chromedp.Evaluate[[2]float64](fmt.Sprintf(`{
			const element = [...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.innerText.includes(%q));
			sessionStorage.removeItem("hit");
			addEventListener("click", (event) => {
				sessionStorage.hit = element.contains(event.target);
				if (sessionStorage.hit === "false") event.preventDefault();
			}, {capture: true, once: true});
			element.scrollIntoView({block: "center"});
			const box = element.getClientRects()[0];
			[box.x + box.width / 2, box.y + box.height / 2];
		}`, selector, text)))
		require.NoError(t.test, err)
		t.Do(chromedp.MouseClickXY(at[0], at[1]))
		var hit bool
		require.Eventually(t.test, func() bool {
			hit, err = chromedp.Run(t.Browser, chromedp.Evaluate[bool](`sessionStorage.hit === "true"`))
			return err == nil
		}, patience, pollEvery)
		if hit {
			return at[0], at[1]
		}
	}
	t.test.Fatalf("%s with %q cannot be clicked", selector, text)
	return 0, 0
}

// Press types keys.
func (t *Tab) Press(keys string) {
	t.test.Helper()
	t.Do(chromedp.KeyEvent(keys))
}
