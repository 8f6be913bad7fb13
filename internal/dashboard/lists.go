package dashboard

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/job"
)

const pageSize = 50

// studiesView is one page of the studies that match a search, the latest first.
type studiesView struct {
	Search string
	State  job.State
	// Stored counts every study, Found those that match the search, and Tally the same by state.
	Stored, Found int
	Tally         map[job.State]int
	Rows          []job.Status
	// Previous and Next are 0 where there is no such page.
	Page, Pages, Previous, Next int
}

func (d *Dashboard) studies(out io.Writer, r *http.Request) error {
	page, err := number(r, "page")
	if err != nil {
		return err
	}
	all, err := d.client.List(r.Context())
	if err != nil {
		return err
	}
	v := studiesView{Search: strings.TrimSpace(r.FormValue("search")), State: job.State(r.FormValue("state")), Tally: map[job.State]int{}}
	search := strings.ToLower(v.Search)
	for _, s := range all {
		if s.Revision != s.Revisions {
			continue
		}
		if v.Stored++; strings.Contains(strings.ToLower(s.Name), search) || strings.HasPrefix(s.ID, search) {
			v.Found++
			if v.Tally[s.State]++; v.State == "" || v.State == s.State {
				v.Rows = append(v.Rows, s)
			}
		}
	}
	slices.SortStableFunc(v.Rows, func(a, b job.Status) int { return b.Created.Compare(a.Created) })
	v.Pages = max((len(v.Rows)+pageSize-1)/pageSize, 1)
	v.Page = min(max(page, 1), v.Pages)
	v.Previous, v.Next = v.Page-1, (v.Page+1)%(v.Pages+1)
	v.Rows = v.Rows[(v.Page-1)*pageSize : min(v.Page*pageSize, len(v.Rows))]
	return views.ExecuteTemplate(out, "studies", v)
}

type workersView struct {
	Busy, Slots int
	Rows        []workerRow
}

type workerRow struct {
	job.WorkerStatus
	// Studies has one of its assignments for each study.
	Studies []job.Assignment
}

func (d *Dashboard) workers(out io.Writer, r *http.Request) error {
	workers, err := d.client.Workers(r.Context())
	if err != nil {
		return err
	}
	var v workersView
	for _, w := range workers {
		studies := map[string]job.Assignment{}
		for _, slot := range w.Running {
			studies[slot.ID] = slot
		}
		v.Busy, v.Slots = v.Busy+len(w.Running), v.Slots+w.Slots
		v.Rows = append(v.Rows, workerRow{w, slices.SortedFunc(maps.Values(studies), func(a, b job.Assignment) int { return cmp.Compare(a.ID, b.ID) })})
	}
	return views.ExecuteTemplate(out, "workers", v)
}
