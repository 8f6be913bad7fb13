package job

import (
	"fmt"
	"strings"
	"time"
)

// Submission is a study, or a new revision of one, as a client hands it in.
type Submission struct {
	Name string `json:"name"`
	// Key is the hash of the study's meaning. Submitting a Name and Key that the
	// newest revision of some study already has resumes that study. If that is finished
	// and has a model without a version, it is recomputed.
	Key Hash `json:"key"`
	// Spec is the study, as [Engine.Plan] reads it.
	Spec []byte `json:"spec"`
	// Bulk holds the largest data, which Spec names by their hashes. Revisions and studies share them.
	Bulk []*Blob `json:"bulk,omitempty"`
	// Outline, if set, is Spec without its large data, for readers that need none.
	Outline []byte `json:"outline,omitempty"`
	// Requires lists the tags that a worker must offer.
	Requires []string `json:"requires,omitempty"`
	// Models lists the external models that its tasks call, which a worker must offer too.
	Models []Model `json:"models,omitempty"`
	// Note says what sets this revision apart, such as "--off spread".
	Note string `json:"note,omitempty"`
	// Fresh recomputes instead of reusing stored results. On a known study it makes
	// a new revision, unless the newest is an unfinished fresh one, which it resumes.
	Fresh bool `json:"fresh,omitempty"`
}

// ReadBulk is a [BlobReader] of s.Bulk.
func (s Submission) ReadBulk(hash Hash) ([]byte, error) {
	for _, blob := range s.Bulk {
		if blob.Hash == hash {
			return blob.Data, nil
		}
	}
	return nil, fmt.Errorf("the study lacks its data %.12s", hash)
}

// Status describes one revision of a study.
type Status struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	// Revisions is the number of the study's newest revision. The first is 1.
	Revisions int      `json:"revisions"`
	State     State    `json:"state"`
	Progress  Progress `json:"progress"`
	Work      Work     `json:"work"`
	Note      string   `json:"note,omitempty"`
	Requires  []string `json:"requires,omitempty"`
	Models    []Model  `json:"models,omitempty"`
	// Algorithm is the [Engine.Version] that it was submitted to.
	Algorithm string `json:"algorithm,omitempty"`
	// Afresh says why its earlier work was last thrown away, if it ever was.
	Afresh string `json:"afresh,omitempty"`
	// Failure is that of the lowest point that failed, or what stopped the study.
	Failure *Error `json:"failure,omitempty"`
	// Waiting says in plain words why an active revision cannot move.
	Waiting string `json:"waiting,omitempty"`
	// Unattended says that it waits because no coordinator is working on it.
	Unattended bool `json:"-"`
	// Unstaffed says that it waits because no worker can take its tasks.
	Unstaffed bool `json:"-"`
	// Retries counts the times, since work last started, that a process was lost with its tasks.
	Retries int       `json:"retries,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Finished reports whether the revision's work has run to its end, well or badly.
func (s Status) Finished() bool {
	return s.State.Answered() || s.State == Failed && s.Progress.Done == s.Progress.Total
}

// Note joins some words as a [Submission.Note]. It keeps that short, since it travels with every status.
func Note(words ...string) string {
	const most = 200
	text := strings.TrimSpace(strings.Join(words, " "))
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-3]) + "..."
	}
	return text
}

// Progress counts a revision's points. Done includes the infeasible and the failed.
type Progress struct {
	Done       int `json:"done"`
	Total      int `json:"total"`
	Infeasible int `json:"infeasible"`
	Failed     int `json:"failed"`
	// Fraction, from 0 to 1, also counts the progress of tasks under way.
	Fraction float64 `json:"fraction"`
}

// Work sums up a revision's finished tasks. Reused tasks were computed for another
// revision or another point, and add neither evaluations nor seconds.
type Work struct {
	Tasks       int64   `json:"tasks"`
	Reused      int64   `json:"reused"`
	Evaluations int64   `json:"evaluations"`
	Seconds     float64 `json:"seconds"`
}

// Answer is the outcome of one point.
type Answer struct {
	Point int
	// State is Done or Infeasible with the Body from [Plan.Next], Running with the
	// best so far from [Plan.Partial], or Failed with the cause as text.
	State State
	Body  []byte
	// Bulk names the blobs of [Step.Bulk], in order.
	Bulk []Hash
}

// WorkerStatus describes a connected worker.
type WorkerStatus struct {
	Name  string   `json:"name"`
	Slots int      `json:"slots"`
	Tags  []string `json:"tags"`
	// Models lists the external models that it offers, as NAME or NAME@VERSION.
	Models   []string `json:"models"`
	Draining bool     `json:"draining"`
	// Running has an entry for each busy slot.
	Running []Assignment `json:"running"`
	// Finished counts its tasks since Joined, and Rate those per second of late.
	Finished int64     `json:"finished"`
	Rate     float64   `json:"rate"`
	Joined   time.Time `json:"joined"`
}

// Assignment is what one slot works on.
type Assignment struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	Tasks    int    `json:"tasks"`
}

// Audit is the outcome of checking a whole store.
type Audit struct {
	Revisions   int `json:"revisions"`
	Answers     int `json:"answers"`
	Results     int `json:"results"`
	Checkpoints int `json:"checkpoints"`
	// Evaluations counts the saved calls of external models.
	Evaluations int `json:"evaluations"`
	// Faults is empty if the store is sound.
	Faults []string `json:"faults"`
}

// Reclaimed is the outcome of dropping what no study uses from a store.
type Reclaimed struct {
	Results     int   `json:"results"`
	Evaluations int   `json:"evaluations"`
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
}
