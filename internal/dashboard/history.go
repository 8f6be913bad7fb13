package dashboard

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/pkg/job"
)

const (
	// These bound the memory of a history.
	mostTracks, mostSamples, mostCharts = 128, 256, 8
	// restRatio is how many times longer watching rests than it works.
	restRatio = 30
)

// history remembers how the ranges of running revisions have narrowed. The store keeps
// only their latest state, so this begins anew with each coordinator.
type history struct {
	mu     sync.Mutex
	tracks map[revisionKey]*track
}

type revisionKey struct {
	id     string
	number int
}

type track struct {
	// created tells the revision from one that was deleted, and had the same key.
	created time.Time
	// updated is as of the last sample.
	updated time.Time
	// plain marks a revision that will never have a sample.
	plain bool
	// running is how long it has been seen to run.
	running time.Duration
	samples []sample
}

type sample struct {
	running time.Duration
	ranges  []analysis.Bracketed
}

func newHistory() *history { return &history{tracks: map[revisionKey]*track{}} }

// of returns the samples of a revision, the oldest first.
func (h *history) of(status job.Status) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.track(status).samples)
}

// track returns a revision's track, or a new one that is not yet kept.
func (h *history) track(status job.Status) *track {
	if t := h.tracks[revisionKey{status.ID, status.Revision}]; t != nil && t.created.Equal(status.Created) {
		return t
	}
	return &track{created: status.Created}
}

// watch samples what the workers hold, and what has a track and has changed, at most once a beat.
func (h *history) watch(ctx context.Context, c *client.Client, beat time.Duration) {
	for last := time.Now(); bus.Sleep(ctx, max(beat, restRatio*time.Since(last))); {
		elapsed := time.Since(last)
		last = last.Add(elapsed)
		held := map[revisionKey]bool{}
		for key := range h.tracks { // which only this goroutine changes
			held[key] = false
		}
		workers, _ := c.Workers(ctx) // failing that, there is nothing to watch
		for _, w := range workers {
			for _, slot := range w.Running {
				held[revisionKey{slot.ID, slot.Revision}] = true
			}
		}
		for key, isHeld := range held {
			status, err := c.Status(ctx, key.id, key.number)
			if err == nil && status.Progress.Total == 1 && (isHeld || !status.Updated.Equal(h.track(status).updated)) {
				h.observe(ctx, c, status, elapsed)
			}
		}
	}
}

// observe takes a sample. An error leaves a hole, and the revision's page shows its cause.
func (h *history) observe(ctx context.Context, c *client.Client, status job.Status, elapsed time.Duration) {
	defer func() { _ = recover() }() // no study may take the coordinator down by being watched
	t := h.keep(status)
	if t.running += elapsed; t.plain {
		return
	}
	revision, err := analysis.Load(ctx, c, status)
	if err != nil {
		return
	}
	if t.plain = !analysis.SeeksBounds(revision.Study); t.plain {
		return
	}
	if point, err := revision.Point(0); err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		t.add(point.Brackets())
	}
}

// keep returns a revision's track, for which it may drop the one that has been still the longest.
func (h *history) keep(status job.Status) *track {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.track(status)
	h.tracks[revisionKey{status.ID, status.Revision}], t.updated = t, status.Updated
	if len(h.tracks) > mostTracks {
		delete(h.tracks, slices.MinFunc(slices.Collect(maps.Keys(h.tracks)), func(a, b revisionKey) int { return h.tracks[a].updated.Compare(h.tracks[b].updated) }))
	}
	return t
}

// add appends a sample. A full track gives up the one whose neighbours are closest, so it stays evenly spread.
func (t *track) add(ranges []analysis.Bracketed) {
	if len(ranges) == 0 {
		return
	}
	t.samples = append(t.samples, sample{t.running, slices.Clone(ranges[:min(len(ranges), mostCharts)])})
	if len(t.samples) <= mostSamples {
		return
	}
	span := func(i int) time.Duration { return t.samples[i+1].running - t.samples[i-1].running }
	closest := 1
	for i := 2; i < mostSamples; i++ {
		if span(i) < span(closest) {
			closest = i
		}
	}
	t.samples = slices.Delete(t.samples, closest, closest+1)
}
