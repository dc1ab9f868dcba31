package dashboard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/history"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	// chartSteps is about the width of a chart in pairs of pixels.
	chartSteps = 200
	// pastAge is how old the day's minutes and the classes may be. The latest points come with the vitals.
	pastAge = 5 * time.Second
)

// spans are those that the overview offers. The first is the default.
var spans = [...]time.Duration{health.HistorySpan, time.Hour, 6 * time.Hour, history.Span}

// pastFigures are read only for the overview.
type pastFigures struct {
	day     latest[history.Day]
	classes [len(spans)]latest[inspect.Classes]
}

// pastView is the overview's span of a Queue's history.
type pastView struct {
	Span time.Duration
	// Classes and Rise are nil while they are not known.
	Classes *inspect.Classes
	Rise    *history.Rise
	Series  map[string][]any
	Deploys []history.Deploy
}

// Spans are those to choose from.
func (*pastView) Spans() []time.Duration { return spans[:] }

// readPast takes the span from the address.
func (r *request) readPast() (*pastView, error) {
	chosen := 0
	if name := r.query.Get("span"); name != "" {
		if chosen = slices.IndexFunc(spans[:], func(span time.Duration) bool { return text.Duration(span) == name }); chosen < 0 {
			return nil, badRequest(errors.New("the span is one of 15m, 1h, 6h and 24h"))
		}
	}
	ctx, w, read := r.http.Context(), r.watched, r.Queue.Vitals
	view, classes, now := &pastView{Span: spans[chosen]}, &w.past.classes[chosen], r.Queue.Now()
	if read.Known() {
		await(ctx, w.patienceFor(!w.past.day.get().At.IsZero() && classes.get().Known()),
			w.past.day.refresh(ctx, pastAge, w.readDay),
			classes.refresh(ctx, pastAge, func(ctx context.Context) (inspect.Classes, error) { return w.readClasses(ctx, view.Span, now) }))
	}
	if read.Value.Now.IsZero() {
		return view, nil
	}

	// What has been read of the past stays true while Redis does not answer.
	past := history.NewPast(read.Value.Facts, w.past.day.get().Value)
	steps := past.Steps(view.Span, history.StepFor(view.Span, chartSteps))
	if chosen == 0 {
		steps = fromFirstKnown(steps)
	}
	if !read.Known() {
		steps = append(steps, history.Step{End: now})
	} else if found := classes.get(); found.Known() {
		view.Classes, view.Rise = &found.Value, past.Rise()
	}
	view.Series, view.Deploys = seriesOf(steps), past.Deploys(view.Span)
	return view, nil
}

func (w watched) readDay(ctx context.Context) (history.Day, error) {
	queue, err := w.store()
	if err != nil {
		return history.Day{}, err
	}
	return sampling.ReadDay(ctx, queue)
}

func (w watched) readClasses(ctx context.Context, span time.Duration, now time.Time) (inspect.Classes, error) {
	inspector, err := w.inspector()
	if err != nil {
		return inspect.Classes{}, err
	}
	return inspector.Classes(ctx, span, now)
}

// fromFirstKnown lets the little that there is of a new Queue fill the chart.
func fromFirstKnown(steps []history.Step) []history.Step {
	return steps[max(slices.IndexFunc(steps, func(s history.Step) bool { return s.Backlog != nil }), 0):]
}

// seriesOf returns the columns that charts.js draws, with nil for a gap.
func seriesOf(steps []history.Step) map[string][]any {
	columns := map[string][]any{}
	for _, s := range steps {
		columns["time"] = append(columns["time"], float64(s.End.UnixMilli())/1000)
		for name, value := range map[string]*float64{
			"backlog": s.Backlog, "wait": s.WaitSeconds, "replicas": s.Replicas, "throughput": s.Throughput, "failures": s.Failures,
		} {
			var cell any
			if value != nil {
				cell = math.Round(*value*1000) / 1000
			}
			columns[name] = append(columns[name], cell)
		}
	}
	return columns
}

// The sparkline's viewBox is sparkWidth by sparkHeight.
const sparkWidth, sparkHeight = 120, 24

// Sparkline returns the recent backlog as the points of an SVG polyline. It starts after the last gap.
func (q *queueView) Sparkline() string {
	if !q.Vitals.Known() {
		return ""
	}
	steps := history.NewPast(q.Vitals.Value.Facts, history.Day{}).Steps(health.HistorySpan, history.StepFor(health.HistorySpan, sparkWidth/2))
	first, peak := len(steps), 1.0
	for ; first > 0 && steps[first-1].Backlog != nil; first-- {
		peak = max(peak, *steps[first-1].Backlog)
	}
	if steps = steps[first:]; len(steps) < 2 {
		return ""
	}
	var line strings.Builder
	for n, s := range steps {
		fmt.Fprintf(&line, "%.1f,%.1f ", sparkWidth*float64(n)/float64(len(steps)-1), sparkHeight*(1-*s.Backlog/peak))
	}
	return line.String()
}
