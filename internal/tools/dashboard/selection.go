package dashboard

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// selection is the filter in a page's address.
type selection struct {
	inspect.Filter
	// State is empty for all.
	State format.State
	queue *queueView
	query url.Values
}

func (r *request) selection() (selection, error) {
	s := selection{State: format.State(r.query.Get("state")), queue: r.Queue, query: url.Values{}}
	for name, field := range map[string]*string{"q": &s.Text, "class": &s.Class, "error": &s.Error} {
		*field = strings.TrimSpace(r.query.Get(name))
		if *field != "" {
			s.query.Set(name, *field)
		}
	}
	if r.query.Has("group-class") {
		s.Group = &inspect.GroupKey{Class: r.query.Get("group-class"), ErrorClass: r.query.Get("group-error")}
		maps.Copy(s.query, groupQuery(*s.Group))
	}
	switch {
	case s.State == "":
		// A search is for any job, and a plain list for those that are still there.
		s.States = slices.DeleteFunc(slices.Clone(inspect.SearchOrder), func(state format.State) bool { return state == inspect.Finished && !s.Narrow() })
	case slices.Contains(inspect.States, s.State):
		s.States = []format.State{s.State}
	default:
		return s, badRequest(fmt.Errorf("the state of a job is one of %v", inspect.States))
	}
	return s, nil
}

func groupQuery(key inspect.GroupKey) url.Values {
	return url.Values{"group-class": {key.Class}, "group-error": {key.ErrorClass}}
}

// In returns the selection with another state.
func (s selection) In(state format.State) selection {
	s.State = state
	return s
}

// Of returns the selection of one group.
func (s selection) Of(key inspect.GroupKey) selection {
	s.query = groupQuery(key)
	return s
}

// Link returns the address of a page with this selection, from a cursor on if one is given.
func (s selection) Link(page string, from ...inspect.Cursor) string {
	return s.queue.link(page, s.Query(from...))
}

// Query is that of a Link.
func (s selection) Query(from ...inspect.Cursor) url.Values {
	query := maps.Clone(s.query)
	if s.State != "" {
		query.Set("state", string(s.State))
	}
	if len(from) > 0 && !from[0].IsZero() {
		query.Set("from", from[0].String())
	}
	return query
}

// Verb names an action on the selection as a whole, and is empty if the action does not apply.
func (s selection) Verb(action inspect.Action) string {
	if s.State == "" {
		return ""
	}
	return action.Words(s.State).Verb
}
