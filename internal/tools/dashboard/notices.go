package dashboard

import (
	"crypto/rand"
	"slices"
	"sync"
)

// maxNotices is far more than are on their way to a page at once.
const maxNotices = 100

// notice tells the page after a redirect what an action did.
type notice struct {
	// Tone is a CSS class.
	Tone, Text string
	// Focus is the id of the element at which the keyboard goes on.
	Focus string

	token string
}

// notices are kept here, and an address only picks one, so that a link cannot put words on a page.
type notices struct {
	mu sync.Mutex
	// unread has the oldest first.
	unread []notice
}

func (n *notices) add(news notice) (token string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	news.token = rand.Text()
	n.unread = append(n.unread[max(0, len(n.unread)+1-maxNotices):], news)
	return news.token
}

// take returns a notice once only, so that reloading a page does not report an action anew.
func (n *notices) take(token string) *notice {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.IndexFunc(n.unread, func(news notice) bool { return news.token == token })
	if i < 0 {
		return nil
	}
	news := n.unread[i]
	n.unread = slices.Delete(n.unread, i, i+1)
	return &news
}
