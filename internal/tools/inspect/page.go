package inspect

import (
	"context"
	"iter"
	"slices"
	"time"
)

// reportEvery paces the interim results of a long search.
const reportEvery = 100 * time.Millisecond

// Page is one screen of a search.
type Page struct {
	Jobs []Brief
	Progress
	// Complete means that the page is full, or that there is no more to read.
	Complete bool
	// Next is where the following page starts. It is zero after the last.
	Next Cursor
	// Elsewhere means that nothing matched in the states that were asked for, and that Jobs are from others.
	Elsewhere bool
}

// Page fills a page of up to limit jobs. It yields the page so far ten times a second, until it is Complete.
func (i *Inspector) Page(ctx context.Context, filter Filter, from Cursor, limit int) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		var page Page
		reported := time.Now()
		for matches, err := range i.Search(ctx, filter, from) {
			if err != nil {
				yield(Page{}, err)
				return
			}
			page.Progress = matches.Progress
			for _, job := range matches.Jobs {
				page.Jobs = append(page.Jobs, job.Brief())
			}
			if len(page.Jobs) > limit {
				page.Jobs, page.Next = page.Jobs[:limit], page.Jobs[limit].At
				break
			}
			if time.Since(reported) >= reportEvery {
				reported = time.Now()
				if !yield(page, nil) {
					return
				}
			}
		}
		if len(page.Jobs) == 0 && from.IsZero() && filter.Narrow() && len(filter.states()) < len(storedStates) {
			if err := i.fillFromElsewhere(ctx, filter, &page, limit); err != nil {
				yield(Page{}, err)
				return
			}
		}
		page.Complete = true
		yield(page, nil)
	}
}

// fillFromElsewhere looks for jobs that have left the state in which they were sought.
func (i *Inspector) fillFromElsewhere(ctx context.Context, filter Filter, page *Page, limit int) error {
	for matches, err := range i.recheck(ctx, filter, States, map[string]bool{}) {
		if err != nil {
			return err
		}
		for _, job := range matches.Jobs {
			if len(page.Jobs) == limit {
				return nil
			}
			page.Jobs = append(page.Jobs, job.Brief())
			page.Elsewhere = page.Elsewhere || !slices.Contains(filter.States, job.State)
		}
	}
	return nil
}
