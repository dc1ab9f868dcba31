package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

const (
	sidekiqProcessTTL = time.Minute
	sidekiqDailyTTL   = 5 * 365 * 24 * time.Hour
	sidekiqMinuteTTL  = 8 * time.Hour
	sidekiqTenMinTTL  = 3 * 24 * time.Hour
)

// workKeys names the hash of running jobs as Sidekiq reads it from 6.4.2, and before.
func (s sidekiq) workKeys(id string) []string {
	return []string{s.Prefix + id + ":work", s.Prefix + id + ":workers"}
}

// listed returns the processes that Sidekiq's tools see. The worker's own has no Info.
func listed(p Process) []Listing {
	if len(p.Listings) == 0 {
		return []Listing{{ID: p.ID, RSSBytes: p.RSSBytes}}
	}
	return p.Listings
}

func (s sidekiq) Register(p Process, busy []Busy, now time.Time) (writes []Write) {
	// Stock servers poll less often the more processes are listed, so one that never polls would delay every due job.
	if p.Queue.StockPromotion && len(p.Listings) == 0 {
		return nil
	}
	byListing := map[string][]Busy{}
	for _, b := range busy {
		id := cmp.Or(b.Listing, p.ListedID())
		byListing[id] = append(byListing[id], b)
	}
	for _, listing := range listed(p) {
		writes = append(writes, s.register(p, listing, byListing[listing.ID], len(busy), now)...)
	}
	return writes
}

// register lists one process, which runs some of all the worker's jobs.
func (s sidekiq) register(p Process, listing Listing, busy []Busy, all int, now time.Time) []Write {
	key, concurrency := s.Prefix+listing.ID, p.Concurrency
	if own := gjson.Get(listing.Info, "concurrency"); own.Exists() {
		concurrency = int(own.Int())
	}
	writes := []Write{
		{
			"HSET", key, "info", sidekiqInfo(p, listing), "busy", strconv.Itoa(len(busy)), "beat", Score(now),
			"quiet", strconv.FormatBool(p.Quiet), "concurrency", strconv.Itoa(concurrency),
			"rss", strconv.Itoa(listing.RSSBytes >> 10), "rtt_us", strconv.FormatInt(p.RoundTrip.Microseconds(), 10),
		},
		expire(key, sidekiqProcessTTL),
		{"SADD", s.Prefix + "processes", listing.ID},
		append(Write{"DEL"}, s.workKeys(listing.ID)...),
	}
	if len(busy) == 0 {
		return writes
	}
	var work []string
	for slot, b := range busy[:min(len(busy), maxShownSlots)] {
		work = append(work, cmp.Or(b.Thread, strconv.Itoa(slot+1)), object(
			field{"queue", quote(b.Job.List)},
			field{"payload", quote(b.shownPayload(all))},
			field{"run_at", strconv.FormatInt(b.Started.Unix(), 10)},
		))
	}
	for _, key := range s.workKeys(listing.ID) {
		writes = append(writes, append(Write{"HSET", key}, work...), expire(key, sidekiqProcessTTL))
	}
	return writes
}

// sidekiqLabel tells Drover's processes from stock ones on the Busy page.
const sidekiqLabel = "drover"

func sidekiqInfo(p Process, listing Listing) string {
	// Sidekiq Web prints the host name, tag and labels as HTML.
	tag := html.EscapeString(p.Queue.Name)
	if listing.Info != "" {
		own := gjson.GetMany(listing.Info, "tag", "labels")
		labels, _ := own[1].Value().([]any)
		return edit(listing.Info, field{"tag", quote(cmp.Or(own[0].String(), tag))}, field{"labels", encode(append(labels, sidekiqLabel))})
	}

	mode, weights := "strict", map[string]int{}
	for _, list := range p.Queue.Lists {
		weights[list.Name] = 0
		if p.Queue.Weighted() {
			mode, weights[list.Name] = "weighted", max(list.Weight, 1)
		}
	}
	return encode(map[string]any{
		"hostname": html.EscapeString(p.Name), "tag": tag, "labels": []string{sidekiqLabel},
		"identity": p.ID, "pid": p.PID, "started_at": json.RawMessage(Score(p.StartedAt)), "version": p.Version,
		"concurrency": p.Concurrency, "queues": p.listNames(), "weights": []any{weights}, "embedded": false,
		"capsules": map[string]any{"default": map[string]any{"concurrency": p.Concurrency, "mode": mode, "weights": weights}},
	})
}

func (s sidekiq) Unregister(p Process) (writes []Write) {
	for _, listing := range listed(p) {
		writes = append(writes,
			Write{"SREM", s.Prefix + "processes", listing.ID},
			append(Write{"DEL", s.Prefix + listing.ID, s.Signals(listing.ID)}, s.workKeys(listing.ID)...))
	}
	return writes
}

func (s sidekiq) Count(_ Process, tally *Tally, now time.Time) []Write {
	now = now.UTC()
	var writes []Write
	for name, count := range map[string]int{"stat:processed": tally.Attempts, "stat:failed": tally.Failures} {
		if daily := s.Prefix + name + now.Format(":2006-01-02"); count > 0 {
			writes = slices.Concat(writes, increments(count, s.Prefix+name, daily), []Write{expire(daily, sidekiqDailyTTL)})
		}
	}
	return append(writes, s.executionMetrics(tally, now)...)
}

// executionMetrics feeds the Metrics pages of Sidekiq 7 and 8, which name their keys differently.
func (s sidekiq) executionMetrics(tally *Tally, now time.Time) []Write {
	classes := maps.Collect(tally.Classes())
	if len(classes) == 0 {
		return nil
	}
	day, hour, minute := now.Day(), now.Hour(), now.Minute()
	var writes []Write
	for key, ttl := range map[string]time.Duration{
		fmt.Sprintf("%sj|%s|%d:%d", s.Prefix, now.Format("20060102"), hour, minute):  sidekiqMinuteTTL,
		fmt.Sprintf("%sj|%s|%d:%02d", s.Prefix, now.Format("060102"), hour, minute):  sidekiqMinuteTTL,
		fmt.Sprintf("%sj|%s|%d:%d", s.Prefix, now.Format("060102"), hour, minute/10): sidekiqTenMinTTL,
	} {
		for class, c := range classes {
			for suffix, by := range map[string]int{"|p": c.Attempts, "|f": c.Failures, "|ms": int(c.successesTook.Milliseconds())} {
				if by > 0 {
					writes = append(writes, Write{"HINCRBY", key, class + suffix, strconv.Itoa(by)})
				}
			}
		}
		writes = append(writes, expire(key, ttl))
	}
	for class, c := range classes {
		var counters []string
		for bucket, by := range c.sidekiqHistogram() {
			if by > 0 {
				counters = append(counters, "INCRBY", "u16", "#"+strconv.Itoa(bucket), strconv.Itoa(by))
			}
		}
		if counters == nil {
			continue
		}
		for _, key := range []string{
			fmt.Sprintf("%s%s-%02d-%02d:%d", s.Prefix, class, day, hour, minute),
			fmt.Sprintf("%sh|%s-%d-%d:%d", s.Prefix, class, day, hour, minute),
		} {
			writes = append(writes, append(Write{"BITFIELD", key, "OVERFLOW", "SAT"}, counters...), expire(key, sidekiqMinuteTTL))
		}
	}
	return writes
}
