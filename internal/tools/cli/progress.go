package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 5 * time.Second
	eraseLine   = "\r\x1b[K"
)

// progress reports on a long search: in place in a terminal, and a line now and then elsewhere.
type progress struct {
	out      io.Writer
	doing    string
	terminal bool
	shown    time.Time
	drawn    bool
}

func (o *options) newProgress(doing string) *progress {
	return &progress{out: o.Err, doing: doing, terminal: isTerminal(o.Err), shown: time.Now()}
}

func (p *progress) show(at inspect.Progress) {
	layout, pause := "%s: %s of %s read\n", logEvery
	if p.terminal {
		layout, pause = eraseLine+"%s: %s of %s read", redrawEvery
	}
	if time.Since(p.shown) >= pause {
		p.shown, p.drawn = time.Now(), p.terminal
		fmt.Fprintf(p.out, layout, p.doing, humanize.Comma(int64(at.Read)), humanize.Comma(int64(at.Total)))
	}
}

func (p *progress) clear() {
	if p.drawn {
		p.drawn = false
		fmt.Fprint(p.out, eraseLine)
	}
}

// Write puts a line in place of the progress.
func (p *progress) Write(line []byte) (int, error) {
	p.clear()
	return p.out.Write(line)
}
