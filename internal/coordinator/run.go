package coordinator

import (
	"slices"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

// run is the working state of an active revision. Its points are opened in order, a
// window at a time, so that a sweep of any length takes little memory.
type run struct {
	plan    job.Plan
	scope   job.Hash
	queue   *queue
	sitting bus.Sitting
	// shut keeps points from being opened.
	shut bool
	// slow says that the plan is not asked under the lock, and unplanned holds the points that wait for it.
	slow      bool
	unplanned []*point

	answered []bool
	next     int // the first point not yet opened
	open     map[*point]bool
	// underWay sums the progress of the open points.
	underWay float64

	// ready holds tasks to offer. Some may since have been finished or taken.
	ready []*task
	// bundles holds those on offer or held, and offered counts the former.
	bundles map[*bundle]bool
	offered int
	// declined counts the claims in a row that were declined for the sake of a worker with its data.
	declined int
	// cost is the time that a task has been taking, or 0 if unknown.
	cost time.Duration
	// usage is the workers' time that it has had of late.
	usage time.Duration
	// retries counts the bundles lost with a process, and crashed the tasks that failed so.
	retries, crashed int
	// struck is when a bundle was last lost.
	struck time.Time
}

// point is an open point of a run.
type point struct {
	revision *revision
	index    int
	closed   bool
	// errand is set if the point is only there to want one.
	errand func(result []byte, failure *job.Error)
	// results has size bytes in all.
	results [][]byte
	size    int
	// own counts the results that were computed for its revision.
	own int64
	// The present stage has stage tasks, and waits for missing of them.
	stage, missing int
	awaited        []*task
	progress       float64
}

// task is an unfinished task that some point wants or some worker holds. Revisions
// that want the same task share it.
type task struct {
	job.Task
	id      job.Hash
	waiters []waiter
	// wanted counts the waiters whose points are open.
	wanted   int
	holder   *bundle
	progress float64
	// weight is the size of its checkpoint.
	weight int
	// strikes counts the processes that were lost with it since it last moved on.
	strikes int
	// probation is how much longer it is to report often.
	probation time.Duration
}

// waiter is a place in a point's results.
type waiter struct {
	point *point
	slot  int
}

func (t *task) wantedBy(r *revision) bool {
	return t.wanted > 0 && slices.ContainsFunc(t.waiters, func(w waiter) bool { return !w.point.closed && w.point.revision == r })
}

// revisions returns those that want the task.
func (t *task) revisions() (revisions []*revision) {
	for _, w := range t.waiters {
		if !w.point.closed && !slices.Contains(revisions, w.point.revision) {
			revisions = append(revisions, w.point.revision)
		}
	}
	return revisions
}

// openPoint begins the next point that has no answer, if there is one.
func (c *Coordinator) openPoint(r *revision) {
	run := r.run
	for run.next < len(run.answered) && run.answered[run.next] {
		run.next++
	}
	if run.next == len(run.answered) {
		return
	}
	p := &point{revision: r, index: run.next}
	run.next++
	r.Reached = max(r.Reached, run.next)
	run.open[p] = true
	c.advance(p)
}

// await fills a place from the store, or has it wait for the task.
func (c *Coordinator) await(w waiter, wanted job.Task) {
	r := w.point.revision
	id := wanted.ID(r.run.scope)
	t := c.tasks[id]
	if t == nil {
		if result, found := c.result(id); found {
			w.fill(result, 0)
			return
		}
		checkpoint, _ := c.checkpoint(id, c.Store.Milestone)
		t = &task{Task: wanted, id: id, progress: checkpoint.Progress}
		c.tasks[id] = t
	}
	if !t.wantedBy(r) {
		r.run.ready = append(r.run.ready, t)
	}
	t.waiters = append(t.waiters, w)
	t.wanted++
	w.point.awaited = append(w.point.awaited, t)
	w.point.gain(t.progress)
}

// gain credits a point with progress in one of its tasks.
func (p *point) gain(progress float64) {
	share := progress / float64(p.stage)
	p.progress += share
	p.revision.run.underWay += share
}

// fill gives a place its result. credited is the progress that the task had shown.
func (w waiter) fill(result job.Result, credited float64) {
	p, r := w.point, w.point.revision
	p.results[w.slot] = result.Body
	p.size += len(result.Body)
	p.missing--
	p.gain(1 - credited)
	if result.Owner == r.Serial {
		p.own++
	} else if !slices.Contains(r.Lenders, result.Owner) {
		r.Lenders = append(r.Lenders, result.Owner)
	}
}

// charge counts a result that was computed for the revision, however many points use it.
func (r *revision) charge(result job.Result) {
	r.Work.Tasks++
	if len(r.Models) == 0 { // otherwise the calls of the models count, as they are recorded
		r.Work.Evaluations += result.Evaluations
	}
	r.Work.Seconds += result.Elapsed.Seconds()
	r.Unspent++
}

// countReuse counts the tasks of an answered point that nothing was charged for. The
// sum over all points is the same in whatever order they are answered.
func (r *revision) countReuse(p *point) {
	spent := min(p.own, r.Unspent)
	reused := int64(len(p.results)) - spent
	r.Unspent -= spent
	r.Work.Tasks += reused
	r.Work.Reused += reused
}

// closePoint ends a point's interest in its tasks.
func (c *Coordinator) closePoint(p *point) {
	run := p.revision.run
	p.closed = true
	run.underWay -= p.progress
	delete(run.open, p)
	for _, t := range p.awaited {
		t.wanted--
		c.forgetIfIdle(t)
	}
}

func (c *Coordinator) forgetIfIdle(t *task) {
	if t.wanted == 0 && t.holder == nil && c.tasks[t.id] == t {
		delete(c.tasks, t.id)
	}
}

func (c *Coordinator) failPoint(p *point, failure *job.Error) {
	if p.errand != nil {
		c.closePoint(p)
		p.errand(nil, failure)
		return
	}
	if r := p.revision; r.Failure == nil || p.index < r.FailedPoint {
		r.Failure, r.FailedPoint = failure, p.index
	}
	c.answerPoint(p, job.Answer{Point: p.index, State: job.Failed, Body: []byte(failure.Cause)})
}

func (c *Coordinator) answerPoint(p *point, answer job.Answer) {
	r := p.revision
	c.closePoint(p)
	c.saveAnswer(r, answer)
	count(&r.Progress, answer.State)
	c.concludeIfAnswered(r)
}

func (c *Coordinator) concludeIfAnswered(r *revision) {
	switch progress := r.Progress; {
	case progress.Done < progress.Total:
	case progress.Failed > 0:
		c.become(r, job.Failed)
	case progress.Infeasible == progress.Total:
		c.become(r, job.Infeasible)
	default:
		c.become(r, job.Done)
	}
}
