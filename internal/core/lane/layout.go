package lane

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Layout says which lane each of a Queue's jobs belongs in.
type Layout struct {
	// Version differs between layouts, so that one's lanes are not mistaken for another's. Weights are no part of it.
	Version string
	// Rules have those with a concurrency of 1 first, since a ticket must wait for its place in their order before anything else.
	Rules []Rule
	// FairPath is the fairness key, as the Queue writes it.
	FairPath string

	queue   config.Queue
	fairKey keyPath
}

// Rule is a limit rule, ready for use.
type Rule struct {
	config.LimitRule
	// Number is the rule's place in the Queue's spec, from 1.
	Number int
	// ID stays the same while the rule's classes and key do, so that its permits outlast other changes.
	ID  string
	key keyPath
}

// NewLayout returns nil for settings that need no lanes.
func NewLayout(settings config.Settings, queue config.Queue) *Layout {
	if !settings.UsesLanes() {
		return nil
	}
	if settings.SortedLists != nil {
		queue.Lists = settings.SortedLists
	}
	queue.Withheld = settings.Withheld
	// An empty list and none must give the same version, since JSON turns one into the other.
	sortedBy := []any{
		settings.Fairness.Key, config.Limits{Rules: settings.Limits.Rules},
		config.Settings{SortedLists: settings.SortedLists, Withheld: settings.Withheld},
	}
	layout := &Layout{Version: config.Digest(sortedBy), FairPath: settings.Fairness.Key, queue: queue, fairKey: newKeyPath(settings.Fairness.Key)}
	seen := map[string]int{}
	for i, rule := range settings.Limits.Rules {
		scope := config.Digest(config.LimitRule{Classes: rule.Classes, Key: rule.Key})
		seen[scope]++
		id := "r" + Digest(fmt.Sprint(scope, seen[scope]))[:idLength-1]
		layout.Rules = append(layout.Rules, Rule{LimitRule: rule, Number: i + 1, ID: id, key: newKeyPath(rule.Key)})
	}
	slices.SortStableFunc(layout.Rules, func(a, b Rule) int { return cmp.Compare(a.place(), b.place()) })
	return layout
}

func (r *Rule) place() int {
	if r.Concurrency == 1 {
		return 0
	}
	return 1
}

// Matches reports whether the rule applies to a job that has been parsed.
func (r *Rule) Matches(job *format.Job) bool {
	return job.Class != "" && retry.MatchesAny(r.Classes, job.Class)
}

// KeyOf returns the job's value of the rule's key.
func (r *Rule) KeyOf(job *format.Job) string { return r.key.of(job) }

// Permit names what a job that the rule matches needs of it.
func (r *Rule) Permit(job *format.Job) string { return string(r.appendPermit(nil, job)) }

func (r *Rule) appendPermit(to []byte, job *format.Job) []byte {
	return appendDigest(append(to, r.ID...), r.KeyOf(job))
}

// Fair reports whether slot time is shared between keys.
func (l *Layout) Fair() bool { return l.fairKey != keyPath{} }

// FairKeyOf returns the job's value of the fairness key.
func (l *Layout) FairKeyOf(job *format.Job) string { return l.fairKey.of(job) }

// HasRate reports whether any rule limits the rate.
func (l *Layout) HasRate() bool {
	return slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Rate.Jobs > 0 })
}

// KeepsOrder reports whether the later jobs of some key must wait for this one.
func (l *Layout) KeepsOrder(job *format.Job) bool {
	return slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Concurrency == 1 && r.Matches(job) })
}

// Serves reports whether the list's jobs belong in the Queue's lanes.
func (l *Layout) Serves(list string) bool { return l.queue.Serves(list) }

// LanesOf returns the function that gives each job of a list its lane. A job that could not be parsed has no class, and needs no permit.
func (l *Layout) LanesOf(list string) func(job *format.Job) Lane {
	id, noKey := ListID(list), Digest("")
	var text []byte
	return func(job *format.Job) Lane {
		text = append(text[:0], id...)
		if l.Fair() {
			text = appendDigest(text, l.FairKeyOf(job))
		} else {
			text = append(text, noKey...)
		}
		text = append(text, 'c')
		for i := range l.Rules {
			if rule := &l.Rules[i]; rule.Matches(job) {
				text = rule.appendPermit(text, job)
			}
		}
		return Lane(text)
	}
}
