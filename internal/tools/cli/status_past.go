package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/history"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// historyRows fit on a screen with the classes.
const historyRows = 15

// pastStatus is what --since adds.
type pastStatus struct {
	Steps   []history.Step   `json:"steps"`
	Deploys []history.Deploy `json:"deploys,omitempty"`
	Rise    *history.Rise    `json:"rise,omitempty"`
	Classes inspect.Classes  `json:"classes"`

	now time.Time
}

func (c *statusCommand) checkSince(given bool) error {
	switch {
	case !given:
		return nil
	case c.since < time.Minute || c.since > history.Span:
		return errors.New("--since must be from 1m to 24h, which is how far back the history reaches")
	case c.watch:
		return errors.New("--since cannot be used with --watch")
	default:
		return nil
	}
}

func readPast(ctx context.Context, queue *store.Queue, facts health.Facts, span time.Duration) (*pastStatus, error) {
	day, err := sampling.ReadDay(ctx, queue)
	if err != nil {
		return nil, err
	}
	classes, err := inspect.New(queue).Classes(ctx, span, facts.Now)
	if err != nil {
		return nil, err
	}
	past := history.NewPast(facts, day)
	return &pastStatus{
		Steps: past.Steps(span, history.StepFor(span, historyRows)), Deploys: past.Deploys(span), Rise: past.Rise(), Classes: classes, now: facts.Now,
	}, nil
}

// printPast prints nothing without --since.
func (c *statusCommand) printPast(statuses []queueStatus) error {
	steps := &table{out: c.Out, header: c.withNamespace("NAMESPACE", "QUEUE", "UNTIL", "BACKLOG", "WAIT", "ATTEMPTS/S", "FAILURES/S", "REPLICAS", "DEPLOYED")}
	classes := &table{out: c.Out, header: c.withNamespace("NAMESPACE", "QUEUE", "WAITING", "OLDEST", "ATTEMPTS", "FAILED", "TIME", "P95", "CLASS")}
	var rises strings.Builder
	for _, s := range statuses {
		if s.History == nil {
			continue
		}
		for _, cells := range s.History.stepRows() {
			steps.add(c.withNamespace(s.Namespace, slices.Insert(cells, 0, s.Name)...)...)
		}
		for _, cells := range s.History.classRows() {
			classes.add(c.withNamespace(s.Namespace, slices.Insert(cells, 0, s.Name)...)...)
		}
		if rise := s.History.Rise; rise != nil {
			fmt.Fprintf(&rises, "\n%s: %s", s.Name, rise.Describe(s.History.now))
		}
	}
	err := c.printBelow(steps, classes)
	if rises.Len() > 0 {
		fmt.Fprintln(c.Out, rises.String())
	}
	return err
}

func (p *pastStatus) stepRows() (rows [][]string) {
	number := func(value *float64) string {
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(math.Round(*value*10)/10, 'f', -1, 64)
	}
	deploys := p.Deploys
	for _, step := range p.Steps {
		var revisions []string
		for ; len(deploys) > 0 && !deploys[0].At.After(step.End); deploys = deploys[1:] {
			revisions = append(revisions, deploys[0].Revision)
		}
		var wait string
		if step.WaitSeconds != nil {
			wait = text.RoughDuration(time.Duration(*step.WaitSeconds * float64(time.Second)).Round(time.Second))
		}
		rows = append(rows, []string{
			step.End.Local().Format(time.TimeOnly), number(step.Backlog), wait, number(step.Throughput), number(step.Failures), number(step.Replicas),
			text.Clip(strings.Join(revisions, ","), errorColumn),
		})
	}
	return rows
}

func (p *pastStatus) classRows() (rows [][]string) {
	classes := p.Classes.Heaviest
	if other := p.Classes.Other; other != nil {
		classes = append(slices.Clip(classes), *other)
	}
	for _, class := range classes {
		var oldest, failed, took, p95 string
		attempts, name := strconv.Itoa(class.Attempts), text.Clip(class.Name, errorColumn)
		if name == "" {
			name = "(other classes)"
		}
		if class.AtLeast {
			attempts = ">=" + attempts
		}
		if !class.OldestAt.IsZero() {
			oldest = text.RoughDuration(p.now.Sub(class.OldestAt).Round(time.Second))
		}
		if class.Attempts > 0 {
			failed, took = text.Percent(class.FailureShare()), text.ShortDuration(class.Time())
		}
		if class.P95() > 0 {
			p95 = text.ShortDuration(class.P95())
		}
		rows = append(rows, []string{countCell(&class.Waiting), oldest, attempts, failed, took, p95, name})
	}
	return rows
}
