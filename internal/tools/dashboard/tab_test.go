package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startChromium returns a browser that lasts as long as the test.
func startChromium(t *testing.T) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	require.NoError(t, err, "the tests need Chromium (`make test` installs it)")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(patience))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopAllocator)
	browser, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// tab is a user in front of one rig.
type tab struct {
	*rig
	ctx context.Context
}

// newTab fails the test on any script error, and on anything that the content policy blocks.
func newTab(browser context.Context, r *rig) *tab {
	ctx, closeTab := chromedp.NewContext(browser)
	require.NoError(r, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)))
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == chromedp.ConsoleError) {
				r.Errorf("the browser reports: %s", message)
			}
		}
	})
	r.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	return &tab{r, ctx}
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	require.NoError(t, chromedp.Do(ctx, steps...))
}

func (t *tab) open(path string) {
	t.Helper()
	t.do(chromedp.Navigate(t.url + path))
}

// until waits for a JavaScript condition, through any number of page loads.
func (t *tab) until(condition string, args ...any) {
	t.Helper()
	condition = fmt.Sprintf(condition, args...)
	if !assert.Eventually(t, func() bool {
		met, err := chromedp.Run(t.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+condition+`)`))
		return err == nil && met
	}, patience, pollEvery, condition) {
		t.Fatalf("the page says:\n%s", t.text("body"))
	}
}

func (t *tab) text(selector string) string {
	t.Helper()
	text, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q).innerText`, selector)))
	require.NoError(t, err)
	return strings.TrimSpace(text)
}

// see waits until an element shows the text.
func (t *tab) see(selector, text string) {
	t.Helper()
	t.until(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))`, selector, text)
}

// click uses the mouse on the first element that shows the text, so an element that is covered fails the test.
// A live page can move under the mouse, so a click that misses is cancelled and made again.
func (t *tab) click(selector, text string) {
	t.Helper()
	t.see(selector, text)
	for range 5 {
		at, err := chromedp.Run(t.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(`{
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
		require.NoError(t, err)
		t.do(chromedp.MouseClickXY(at[0], at[1]))
		var hit bool
		require.Eventually(t, func() bool {
			hit, err = chromedp.Run(t.ctx, chromedp.Evaluate[bool](`sessionStorage.hit === "true"`))
			return err == nil
		}, patience, pollEvery)
		if hit {
			return
		}
	}
	t.Fatalf("%s with %q cannot be clicked", selector, text)
}

func (t *tab) press(keys string) {
	t.Helper()
	t.do(chromedp.KeyEvent(keys))
}

// search selects the slash to type over it: unlike a real key, chromedp's types even when the page has handled it.
func (t *tab) search(text string) {
	t.Helper()
	t.press("/")
	t.until(`document.activeElement.name === "q" && !document.activeElement.select()`)
	t.press(text + kb.Enter)
}

func (t *tab) rows(count int) {
	t.Helper()
	t.until(`document.querySelectorAll("tbody tr").length === %d && !document.querySelector("[aria-busy]")`, count)
}
