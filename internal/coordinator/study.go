package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// study holds the saved revisions that share an id, oldest first.
type study struct {
	revisions []*revision
}

func (s *study) newest() *revision { return s.revisions[len(s.revisions)-1] }

type revision struct {
	// The embedded record is the present one. Clients see only the saved one.
	store.Revision
	saved store.Revision

	// plan is kept from when a submission is checked until work on it starts.
	plan *guardedPlan
	// run is set while the revision is being worked on.
	run *run
	// awaited is the queue in whose line it stands, or nil.
	awaited *queue
	loading bool
	// held keeps work from starting while a request reshapes the revision.
	held bool
	// stops counts how often work was stopped, which voids any loading under way.
	stops int
	// afresh and replays count how often, since work was last asked for, a model was
	// found changed and a blob lost.
	afresh, replays int
}

// register makes a saved revision known.
func (c *Coordinator) register(r *revision) {
	s := c.studies[r.ID]
	if s == nil {
		s = &study{}
		c.studies[r.ID] = s
	}
	s.revisions = append(s.revisions, r)
	c.serials[r.Serial], c.lastSerial = r, max(c.lastSerial, r.Serial)
	if r.State.Active() {
		c.active[r] = true
	}
	c.enlist(r)
}

// become moves a revision to a state, if the state table allows it.
func (c *Coordinator) become(r *revision, state job.State) bool {
	if !r.State.CanBecome(state) {
		return false
	}
	r.State = state
	c.touch(r)
	if state.Active() {
		c.active[r] = true
		c.enlist(r)
	} else {
		c.stop(r)
		delete(c.active, r)
	}
	return true
}

// fail ends a whole revision.
func (c *Coordinator) fail(r *revision, cause error) {
	if c.become(r, job.Failed) {
		r.Failure = job.AsError(cause)
	}
}

func (r *revision) fraction() float64 {
	if r.run == nil {
		return max(r.Progress.Fraction, float64(r.Progress.Done)/float64(r.Progress.Total))
	}
	return min(max(float64(r.Progress.Done)+r.run.underWay, 0)/float64(r.Progress.Total), 1)
}

func (c *Coordinator) sortedStudies() []*study {
	return slices.SortedFunc(maps.Values(c.studies), func(a, b *study) int {
		return cmp.Compare(a.revisions[0].Serial, b.revisions[0].Serial)
	})
}

// newSerial returns a number above that of every revision and page so far, deleted ones included.
func (c *Coordinator) newSerial() uint64 {
	c.lastSerial = max(c.lastSerial+1, uint64(time.Now().UnixMicro()))
	return c.lastSerial
}
