package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// AllLists is the pattern for every list that the Redis knows of.
const AllLists = "*"

// List is one Redis list of waiting jobs, which the stock tools call a queue. In a Queue it may be a pattern.
type List struct {
	Name string `json:"name"`
	// Weight is zero on every list for strict order. Otherwise zero counts as one.
	Weight int `json:"weight,omitempty"`
}

// IsPattern reports whether a name in Lists is not that of one list. The Resque format has all of Ruby Resque's patterns.
func (q Queue) IsPattern(name string) bool {
	return strings.Contains(name, "*") || q.Format.hasGlobs() && strings.ContainsAny(name, "?[") || q.isExclusion(name)
}

// isExclusion reports whether a name in Lists keeps the Queue from the lists that the rest of it fits.
func (q Queue) isExclusion(name string) bool {
	return q.Format.hasGlobs() && strings.HasPrefix(name, "!")
}

// EntryFor returns the entry of Lists by which the Queue serves a list: the one that names it, or else the first pattern that fits.
func (q Queue) EntryFor(list string) (entry List, served bool) {
	if slices.ContainsFunc(q.Withheld, func(name string) bool { return name == list || q.IsPattern(name) && q.fits(name, list) }) {
		return List{}, false
	}
	for _, l := range q.Lists {
		if q.isExclusion(l.Name) {
			if q.fits(l.Name[1:], list) {
				return List{}, false
			}
		} else if l.Name == list || !served && q.IsPattern(l.Name) && q.fits(l.Name, list) {
			entry, served = l, true
		}
	}
	return entry, served
}

// Slashes and backslashes are special to path.Match, and not in a list's name.
var (
	sidekiqPattern = strings.NewReplacer("/", "\x00", `\`, `\\`, "?", `\?`, "[", `\[`)
	resquePattern  = strings.NewReplacer("/", "\x00", `\`, `\\`, "[!", "[^")
)

func (q Queue) fits(pattern, list string) bool {
	if pattern == AllLists || pattern == list {
		return true
	}
	syntax := sidekiqPattern
	if q.Format.hasGlobs() {
		syntax = resquePattern
	}
	fits, _ := path.Match(syntax.Replace(pattern), strings.ReplaceAll(list, "/", "\x00")) // A bracket that is never closed is part of a name.
	return fits
}

// Serves reports whether the Queue takes jobs from the named list.
func (q Queue) Serves(list string) bool {
	_, served := q.EntryFor(list)
	return served
}

// ServesAll reports whether there is no list that the Queue leaves alone.
func (q Queue) ServesAll() bool {
	return len(q.Withheld) == 0 && slices.ContainsFunc(q.Lists, func(l List) bool { return l.Name == AllLists }) &&
		!slices.ContainsFunc(q.Lists, func(l List) bool { return q.isExclusion(l.Name) })
}

// ListsWith returns entries for the lists that either of two revisions of a Queue serves.
func (q Queue) ListsWith(other Queue) (lists []List) {
	for _, entry := range slices.Concat(q.Lists, other.Lists) {
		overruled := q.isExclusion(entry.Name) && (q.Serves(entry.Name[1:]) || other.Serves(entry.Name[1:]))
		if !overruled && !slices.ContainsFunc(lists, func(l List) bool { return l.Name == entry.Name }) {
			lists = append(lists, entry)
		}
	}
	return lists
}

// Wildcard reports whether the Queue's lists have to be discovered in Redis.
func (q Queue) Wildcard() bool {
	return slices.ContainsFunc(q.Lists, func(l List) bool { return q.IsPattern(l.Name) })
}

// HasPartialPattern reports whether the Queue has a pattern other than AllLists, which not every worker can read.
func (q Queue) HasPartialPattern() bool {
	return slices.ContainsFunc(q.Lists, func(l List) bool { return l.Name != AllLists && q.IsPattern(l.Name) })
}

// Expand returns the Queue's lists in order, with each pattern replaced by the known lists that it stands for, in name order.
func (q Queue) Expand(known []string) []List {
	if !q.Wildcard() && len(q.Withheld) == 0 {
		return q.Lists
	}
	matched := map[string][]List{}
	for _, name := range slices.Sorted(slices.Values(known)) {
		if entry, served := q.EntryFor(name); served {
			matched[entry.Name] = append(matched[entry.Name], List{Name: name, Weight: entry.Weight})
		}
	}
	var lists []List
	for _, entry := range q.Lists {
		if q.IsPattern(entry.Name) {
			lists = append(lists, matched[entry.Name]...)
		} else if q.Serves(entry.Name) {
			lists = append(lists, entry)
		}
	}
	return lists
}

// Names returns the lists that the Queue names in full, and is not kept from.
func (q Queue) Names() []string {
	var names []string
	for _, list := range q.Expand(nil) {
		names = append(names, list.Name)
	}
	return names
}

// ListFor returns the list to which a job for this Queue is pushed: the one asked for, or else the first.
func (q Queue) ListFor(asked string) (string, error) {
	list := cmp.Or(asked, q.Lists[0].Name)
	switch {
	case list == AllLists:
		return "", fmt.Errorf("the Queue %s takes jobs from all lists, so name a list", q.Name)
	case strings.Contains(list, "*") || asked == "" && q.IsPattern(list):
		return "", fmt.Errorf("%q is a pattern, so name one of the lists of the Queue %s", list, q.Name)
	case !q.Serves(list):
		return "", fmt.Errorf("the Queue %s does not take jobs from %q", q.Name, list)
	}
	return list, nil
}

// Weighted reports whether lists are tried in weighted random order.
func (q Queue) Weighted() bool {
	return slices.ContainsFunc(q.Lists, func(l List) bool { return l.Weight > 0 })
}
