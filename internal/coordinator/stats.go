package coordinator

import (
	"errors"

	"github.com/bip/bip/pkg/job"
)

// Counts are totals since the coordinator started.
type Counts struct {
	Results, Duplicates     int64
	Commits, FailedCommits  int64
	LostWorkers, LostOffers int64
	// BytesSent counts those of the blobs that workers have fetched.
	BytesSent int64
}

// Stats is a coordinator's condition at one moment.
type Stats struct {
	Counts
	// Studies counts them by the state of their newest revision.
	Studies map[job.State]int
	// PointsLeft counts the points that active revisions have yet to answer.
	PointsLeft                  int
	Workers, Slots, BundlesHeld int
}

// Stats returns the coordinator's condition.
func (c *Coordinator) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := Stats{Counts: c.counts, Studies: map[job.State]int{}, Workers: len(c.workers)}
	for _, s := range c.studies {
		stats.Studies[s.newest().saved.State]++
	}
	for r := range c.active {
		stats.PointsLeft += r.Progress.Total - r.Progress.Done
	}
	for _, w := range c.workers {
		stats.Slots += w.Slots
		stats.BundlesHeld += len(w.holding)
	}
	return stats
}

// Health returns what keeps the coordinator from working, or nil.
func (c *Coordinator) Health() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hub != nil && !c.hub.Connected() {
		return errors.New("not connected to NATS")
	}
	for _, q := range c.queues {
		if q.trouble != nil && len(q.offers) > 0 {
			return q.trouble
		}
	}
	return c.recentTrouble()
}
