package coordinator

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// Each external model of a revision has a journal of its evaluations, and the journals
// are part of the scope of its tasks. That of a version is shared by every study. A
// model without one gets a random journal, which only later revisions inherit, and only
// for as long as the model still gives what the journal holds.

const (
	// maxAfresh is how often a revision may start afresh before its models are blamed.
	maxAfresh = 2
	// receiptLife is how long a saved request to record is known again.
	receiptLife = 5 * time.Minute
)

func unversioned(m job.Model) bool { return m.Version == "" }

// openJournals gives a record its journals. A model without a version goes on with the
// one that it had in earlier, which may be nil.
func openJournals(record, earlier *store.Revision) {
	private := map[string]job.Hash{}
	if earlier != nil {
		for i, m := range earlier.Models {
			if unversioned(m) {
				private[m.Name] = earlier.Journals[i]
			}
		}
	}
	record.Journals = nil
	for _, m := range record.Models {
		journal := job.NewBlob(fmt.Appendf(nil, "%q %q %q", m.Name, m.Version, record.Salt)).Hash
		if unversioned(m) {
			if _, known := private[m.Name]; !known {
				private[m.Name] = job.NewBlob([]byte(rand.Text())).Hash
			}
			journal = private[m.Name]
		}
		record.Journals = append(record.Journals, journal)
	}
}

// mustRecheck reports whether a model without a version has been evaluated for a revision.
func (c *Coordinator) mustRecheck(record store.Revision) (bool, error) {
	for i, m := range record.Models {
		if !unversioned(m) {
			continue
		}
		if pages, err := c.Store.Pages(record.Journals[i], 0, 1); len(pages) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

// recheck keeps a revision's points shut until a worker has found its models unchanged,
// for their stored results would otherwise be used without a single call.
func (c *Coordinator) recheck(r *revision) {
	run := r.run
	run.shut = true
	c.sendErrand(r, nil, func(_ []byte, failure *job.Error) {
		if run.shut = false; failure != nil {
			c.fail(r, failure)
		}
	})
}

// changed starts a revision afresh, with new journals for the models that have no version.
func (c *Coordinator) changed(_ context.Context, report bus.ChangeReport) (bus.Nothing, error) {
	defer c.ask()()
	r := c.serials[report.Sitting.Owner]
	if r == nil || r.run == nil || r.run.sitting.ID != report.Sitting.ID {
		return bus.Nothing{}, nil
	}
	if r.afresh++; r.afresh > maxAfresh {
		c.fail(r, fmt.Errorf("the model %s keeps giving different numbers for the same input, from one call or one worker to the next; "+
			"offer the same program on every worker, and fix its random seed", report.Model))
		return bus.Nothing{}, nil
	}
	release, err := c.hold(r)
	defer release()
	if err != nil {
		return bus.Nothing{}, err
	}
	r.Afresh = fmt.Sprintf("the model %s no longer gives the numbers that were saved", report.Model)
	c.Log.Info("starting afresh", "id", r.ID, "cause", r.Afresh)
	openJournals(&r.Revision, nil)
	r.Progress, r.Reached, r.Failure, r.Previous, r.Lenders = job.Progress{Total: r.Progress.Total}, 0, nil, 0, nil
	r.Work.Tasks, r.Work.Reused, r.Unspent = 0, 0, 0
	c.change().Clear = append(c.change().Clear, r.Serial)
	c.touch(r)
	_, err = c.acknowledge(r)
	return bus.Nothing{}, err
}

// receipt is the reply to a request to record.
type receipt struct {
	numbers []uint64
	made    time.Time
}

// record saves evaluations, and charges the calls to their revision whatever becomes of the task.
func (c *Coordinator) record(ctx context.Context, request bus.RecordRequest) ([]uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply, repeated := c.receipts[request.Request]
	if !repeated {
		if numbers, err := c.savedBeforeRestart(request.Pages); numbers != nil || err != nil {
			return numbers, err
		}
		for _, page := range request.Pages {
			page.Number = c.newSerial()
			reply.numbers = append(reply.numbers, page.Number)
			c.change().Pages = append(c.change().Pages, page)
		}
		if owner := c.serials[request.Owner]; owner != nil {
			owner.Work.Evaluations += request.Calls
			c.touch(owner)
		}
		reply.made = time.Now()
		c.receipts[request.Request] = reply
	}
	return reply.numbers, c.awaitSaved(ctx)
}

// savedBeforeRestart returns the pages' numbers if an earlier coordinator saved them all and
// died before it could reply. Its receipts died with it.
func (c *Coordinator) savedBeforeRestart(pages []job.Page) (numbers []uint64, _ error) {
	for _, page := range pages {
		for from := page.Number; ; {
			next, err := c.Store.Pages(page.Journal, from, 1)
			if len(next) == 0 || next[0].Number >= c.firstSerial {
				return nil, err
			}
			if from = next[0].Number + 1; bytes.Equal(next[0].Keys, page.Keys) {
				numbers = append(numbers, next[0].Number)
				break
			}
		}
	}
	return numbers, nil
}

func (c *Coordinator) pages(_ context.Context, from bus.PageRef) ([]job.Page, error) {
	return c.Store.Pages(from.Journal, from.Number, pageSize)
}

func (c *Coordinator) pageBody(_ context.Context, page bus.PageRef) ([]byte, error) {
	return c.Store.PageBody(page.Journal, page.Number)
}
