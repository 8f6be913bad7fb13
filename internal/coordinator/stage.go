package coordinator

import (
	"time"

	"github.com/bip/bip/pkg/job"
)

// A plan is asked for its steps under the lock, which suits a sweep of tiny points.
// One that is slow, or has much to read, is asked by a goroutine of its own from then on.
const (
	slowStep  = 20 * time.Millisecond
	largeRead = 1 << 20
)

// advance takes a point through its stages until it has to wait or has an answer.
func (c *Coordinator) advance(p *point) {
	run := p.revision.run
	for p.missing == 0 && !p.closed {
		if run.slow = run.slow || p.size > largeRead; run.slow {
			if run.unplanned = append(run.unplanned, p); len(run.unplanned) == 1 {
				c.running.Go(func() { c.planAside(run) })
			}
			return
		}
		start := time.Now()
		step, err := run.plan.Next(p.index, p.results)
		run.slow = time.Since(start) > slowStep
		c.enter(p, step, err)
	}
}

// planAside advances a run's unplanned points, until there are none.
func (c *Coordinator) planAside(run *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(run.unplanned) > 0 && run.unplanned[0].revision.run == run && c.ctx.Err() == nil {
		points := run.unplanned
		var steps []job.Step
		var errs []error
		c.mu.Unlock()
		for start := time.Now(); len(steps) == 0 || len(steps) < len(points) && time.Since(start) < slowStep; {
			p := points[len(steps)]
			step, err := run.plan.Next(p.index, p.results)
			steps, errs = append(steps, step), append(errs, err)
		}
		c.mu.Lock()
		for i, p := range points[:len(steps)] {
			if !p.closed {
				c.enter(p, steps[i], errs[i])
				c.advance(p)
			}
		}
		run.unplanned = run.unplanned[len(steps):]
		c.toSchedule.raise()
	}
}

// enter gives a point its next stage, or else its answer.
func (c *Coordinator) enter(p *point, step job.Step, err error) {
	if err != nil {
		c.failPoint(p, job.AsError(err))
		return
	}
	if len(step.Tasks) == 0 {
		p.revision.countReuse(p)
		c.saveBlobs(step.Bulk)
		c.answerPoint(p, answerOf(p.index, step))
		return
	}
	run, first := p.revision.run, len(p.results)
	p.results = append(p.results, make([][]byte, len(step.Tasks))...)
	p.stage, p.missing, p.awaited = len(step.Tasks), len(step.Tasks), p.awaited[:0]
	run.underWay, p.progress = run.underWay-p.progress, 0
	for i, wanted := range step.Tasks {
		c.await(waiter{p, first + i}, wanted)
	}
}
