package client_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/job"
)

var seeds = flag.Uint64("seeds", 2, "how many seeds TestRandomRequests tries")

// Studies that overlap are steered at random while workers come and go. Every answer
// that is ever shown must be right for its own revision, and all must finish.
func TestRandomRequests(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { steerAtRandom(newCluster(t), rand.New(rand.NewPCG(seed, 0))) })
	}
}

func steerAtRandom(c *cluster, random *rand.Rand) {
	newStudy := func() jobtest.Study {
		return jobtest.Study{
			First: random.IntN(40), Points: 1 + random.IntN(60), Stages: random.IntN(3),
			Sum: jobtest.Sum{Steps: 1 + random.IntN(4), Wait: 100 * time.Microsecond, Label: fmt.Sprint(random.IntN(3))},
		}
	}
	var ids []string
	revisions := map[string][]jobtest.Study{}
	leaves := make([]func(), 2)
	hire := func(i int) {
		leaves[i], _ = c.hire(worker.Options{Slots: 3, Tags: []string{"tag"}[:i]}, nil)
	}
	hire(0)
	hire(1)

	for turn := range 120 {
		if len(ids) < 4 {
			study := newStudy()
			id := c.submit(study, fmt.Sprint("study ", turn), []string{"tag"}[:random.IntN(2)]...).ID
			ids, revisions[id] = append(ids, id), []jobtest.Study{study}
		}
		i := random.IntN(len(ids))
		id := ids[i]
		switch choice := random.IntN(40); {
		case choice < 18:
			steer := []func(context.Context, string) (job.Status, error){c.Pause, c.Cancel, c.Resume, c.Resume, c.Resume}
			must.Get(steer[random.IntN(len(steer))](c.ctx, id))
		case choice < 24:
			study := newStudy()
			submission := study.Submission("")
			submission.Fresh = choice < 20
			must.Get(c.Adjust(c.ctx, id, len(revisions[id]), submission))
			revisions[id] = append(revisions[id], study)
		case choice < 26:
			must.Get(c.Delete(c.ctx, id))
			ids = append(ids[:i], ids[i+1:]...)
		case choice < 28:
			leaves[choice%2]()
			hire(choice % 2)
		case choice < 29:
			must.Get(c.Reclaim(c.ctx))
		default:
			number := random.IntN(len(revisions[id]))
			for answer, err := range c.Answers(c.ctx, id, number+1) {
				if must.Do(err); answer.State == job.Done && jobtest.Decode(answer.Body).Total != revisions[id][number].Want(answer.Point) {
					c.t.Fatalf("turn %d: point %d of revision %d is wrong", turn, answer.Point, number+1)
				}
			}
		}
		if turn == 60 {
			c.restart()
		}
	}

	for _, id := range ids {
		must.Get(c.Resume(c.ctx, id))
		study := revisions[id][len(revisions[id])-1]
		if status := c.finish(study, id); status.Work.Tasks != int64(study.Points*(study.Stages+1)) {
			c.t.Errorf("%+v counts %+v", study, status.Work)
		}
	}
	if audit := must.Get(c.Verify(c.ctx)); len(audit.Faults) > 0 {
		c.t.Errorf("faults: %q", audit.Faults)
	}
}
