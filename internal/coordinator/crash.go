package coordinator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bip/bip/pkg/job"
)

const (
	// A task that is lost with its process is offered on its own. From solitaryStrikes
	// on nothing runs beside it, and at fatalStrikes it fails.
	solitaryStrikes = 2
	fatalStrikes    = 4
	// maxCrashed is how many tasks may fail in that way before their study is given up.
	maxCrashed = 10
	// waryBeats is how long after a loss the study's other tasks are isolated too.
	waryBeats = 60
	// probationBeats covers the work that was lost, and so the place of a crash.
	probationBeats = 2
)

// strike holds the loss of a process against the tasks of a bundle. crash says how
// the process ended, and is empty if it was the worker's own.
func (c *Coordinator) strike(b *bundle, crash string) {
	b.run.retries++
	b.run.struck = time.Now()
	for _, t := range b.tasks {
		if t.holder != b {
			continue
		}
		t.probation = probationBeats * c.Beat
		if t.strikes++; t.strikes >= fatalStrikes {
			c.condemn(t, crash)
		}
	}
}

// condemn fails the points of a task that keeps crashing. The other points go on,
// unless they too are likely to crash, or to cost more workers.
func (c *Coordinator) condemn(t *task, crash string) {
	cause := fmt.Sprintf("crashed %d times in a row, last on worker %s with nothing else running: %s; `bipctl resume` tries again",
		t.strikes, t.holder.holder.Name,
		cmp.Or(crash, "the whole worker fell silent, and its log or the system's has the cause, often a lack of memory"))
	for _, r := range t.revisions() {
		r.run.crashed++
	}
	for _, w := range c.end(t) {
		if w.point.closed {
			continue
		}
		r := w.point.revision
		failure := &job.Error{Cause: fmt.Sprintf("the %s task of point %d %s", t.Kind, w.point.index, cause)}
		hopeless := crash == "" || r.run.crashed >= maxCrashed
		if c.failPoint(w.point, failure); hopeless {
			c.fail(r, failure)
		}
	}
}
