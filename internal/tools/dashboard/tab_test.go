package dashboard_test

import (
	"bytes"
	"context"
	"io"
	"net"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testbrowser"
)

// tab is a user in front of one rig.
type tab struct {
	*rig
	*testbrowser.Tab
}

func newTab(browser context.Context, r *rig) *tab { return &tab{r, testbrowser.NewTab(browser, r)} }

func (t *tab) open(path string) {
	t.Helper()
	t.Visit(t.url + path)
}

// search selects the slash to type over it: unlike a real key, chromedp's types even when the page has handled it.
func (t *tab) search(text string) {
	t.Helper()
	t.Press("/")
	t.Until(`document.activeElement.name === "q" && !document.activeElement.select()`)
	t.Press(text + kb.Enter)
}

func (t *tab) rows(count int) {
	t.Helper()
	t.Until(`document.querySelectorAll("tbody tr").length === %d && !document.querySelector("[aria-busy]")`, count)
}

// intercept has the dashboard's first Queue show every request to a function before Redis gets it.
func (r *rig) intercept(see func(request []byte) (loseReply bool)) {
	conn, err := store.Dial(r.redis.Config(), store.Options{Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &interceptedConn{Conn: conn, see: see}, err
	}})
	require.NoError(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	r.queues[0].Store = conn.Queue(r.queues[0].Store.Config)
}

type interceptedConn struct {
	net.Conn
	see       func([]byte) bool
	loseReply bool
}

func (c *interceptedConn) Write(p []byte) (int, error) {
	c.loseReply = c.see(p) || c.loseReply
	return c.Conn.Write(p)
}

func (c *interceptedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.loseReply && !bytes.HasPrefix(p, []byte("-NOSCRIPT")) {
		return 0, io.EOF
	}
	return n, err
}
