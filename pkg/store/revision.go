package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
)

// Revision is the stored record of one revision. A study is the revisions that
// share its ID.
type Revision struct {
	// Serial tells it from every other revision that the store has ever held.
	Serial uint64 `json:"serial"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	Number int    `json:"number"`
	// Request is the id of the request that made it, so that a retry is known.
	Request string `json:"request"`

	Key job.Hash `json:"key"`
	// Spec, Outline and Bulk name the parts of its [job.Submission], for [Store.Spec].
	Spec     job.Hash   `json:"spec"`
	Outline  job.Hash   `json:"outline,omitzero"`
	Bulk     []job.Hash `json:"bulk,omitempty"`
	Requires []string   `json:"requires,omitempty"`
	Note     string     `json:"note,omitempty"`
	// Engine is the algorithm version that it was submitted to.
	Engine string `json:"engine"`
	// Fresh says that it was asked to recompute. Salt then keeps its tasks, and
	// those of the revisions after it, apart from what was stored before.
	Fresh bool   `json:"fresh,omitempty"`
	Salt  string `json:"salt,omitempty"`
	// Journals holds, for each of Models, where its evaluations are saved.
	Models   []job.Model `json:"models,omitempty"`
	Journals []job.Hash  `json:"journals,omitempty"`
	// Afresh says why its earlier work was last thrown away.
	Afresh string `json:"afresh,omitempty"`
	// Previous is the Number of the revision that gives it warm starts, or 0.
	Previous int `json:"previous,omitempty"`

	State    job.State    `json:"state"`
	Failure  *job.Error   `json:"failure,omitempty"`
	Progress job.Progress `json:"progress"`
	// FailedPoint is the point that Failure is about.
	FailedPoint int `json:"failed_point,omitempty"`
	// Reached is the number of points, from the first, on which work has begun.
	Reached int      `json:"reached"`
	Work    job.Work `json:"work"`
	// Unspent counts the results computed for it that no answered point has used yet.
	Unspent int64 `json:"unspent,omitempty"`
	// Lenders are the owners of the results that it has reused.
	Lenders []uint64 `json:"lenders,omitempty"`

	Created time.Time `json:"created"`
	// Submitted is when it was last handed in, which decides whom a shared name means.
	Submitted time.Time `json:"submitted"`
	Updated   time.Time `json:"updated"`
}

// Revisions returns every revision, oldest first.
func (s *Store) Revisions() (revisions []Revision, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		revisions, err = s.readRevisions(tx, s.passOver)
		return err
	})
	return revisions, err
}

// readRevisions takes each record from whichever twin has it sound and newer.
func (s *Store) readRevisions(tx *bolt.Tx, damaged func(error)) ([]Revision, error) {
	var copies [len(revisionTwins)][][]byte
	var faults [len(revisionTwins)]int
	for i, b := range revisionTwins {
		if err := s.guard(func() error { return b.require(tx) }); err != nil {
			faults[i]++
			damaged(err)
			continue
		}
		for _, payload := range s.records(tx, b, nil, func(err error) { faults[i]++; damaged(err) }) {
			copies[i] = append(copies[i], payload)
		}
	}
	payloads := copies[0]
	if !slices.EqualFunc(copies[0], copies[1], bytes.Equal) {
		if payloads = slices.Concat(copies[:]...); faults[0]+faults[1] == 0 {
			damaged(errors.New("the two copies of the studies' records differ"))
		}
	}
	revisions, errs := make([]Revision, len(payloads)), make([]error, len(payloads))
	machine.Parallel(len(payloads), func(i int) { errs[i] = json.Unmarshal(payloads[i], &revisions[i]) })
	if err := cmp.Or(errs...); err != nil {
		return nil, s.damaged(err)
	}
	slices.SortFunc(revisions, func(a, b Revision) int { return cmp.Or(cmp.Compare(a.Serial, b.Serial), b.Updated.Compare(a.Updated)) })
	revisions = slices.CompactFunc(revisions, func(a, b Revision) bool { return a.Serial == b.Serial })
	if faults[0] > 0 && faults[1] > 0 && len(revisions) < max(len(copies[0])+faults[0], len(copies[1])+faults[1]) {
		return nil, s.damaged(errors.New("both copies of a study's record are unreadable"))
	}
	return revisions, nil
}

func putRevision(tx *bolt.Tx, revision Revision) error {
	payload, err := json.Marshal(revision)
	if err != nil {
		return err
	}
	return revisionTwins.put(tx, number(revision.Serial), payload)
}

func (s *Store) deleteRevision(tx *bolt.Tx, serial uint64) error {
	return errors.Join(
		revisionTwins[0].delete(tx, number(serial)),
		revisionTwins[1].delete(tx, number(serial)),
		s.deleteAnswers(tx, serial, anyAnswer),
	)
}
