package bus

import "github.com/bip/bip/pkg/job"

// What a worker asks of a coordinator for the sake of external models.
var (
	// Pages lists a journal's pages from a number on, and PageBody reads one.
	Pages    = Verb[PageRef, []job.Page]{"pages", Worker}
	PageBody = Verb[PageRef, []byte]{"page", Worker}
	// Record saves pages, and returns their numbers.
	Record = Verb[RecordRequest, []uint64]{"record", Worker}
	// Changed says that a model no longer gives what its journal holds.
	Changed = Verb[ChangeReport, Nothing]{"changed", Worker}
	// Spare counts the idle slots that could help a bundle, and Delegate has one of
	// them run an errand.
	Spare    = Verb[uint64, int]{"spare", Worker}
	Delegate = Verb[DelegateRequest, ErrandReply]{"delegate", Worker}
)

// ErrandKind is the kind of a task that no plan has asked for, and whose result is not
// stored. Its start holds calls to make. Without any, it only has the models rechecked.
const ErrandKind = "errand"

// Sitting is one unbroken spell of work on a revision that has external models.
type Sitting struct {
	ID uint64
	// Owner is the revision's serial number.
	Owner  uint64
	Models []job.Model
	// Journals holds the journal of each model.
	Journals []job.Hash
}

// PageRef names a page of a journal.
type PageRef struct {
	Journal job.Hash
	Number  uint64
}

// RecordRequest hands in evaluations.
type RecordRequest struct {
	// Request is the same on every attempt.
	Request uint64
	// Calls is what they cost the revision Owner, with failures and rechecks.
	Owner uint64
	Calls int64
	// Each of the Pages has the number from which its worker had yet to read the journal.
	Pages []job.Page
}

// ChangeReport names the model that has failed its recheck in a sitting.
type ChangeReport struct {
	Sitting Sitting
	Model   job.Model
}

// DelegateRequest asks for an errand on behalf of a bundle that the worker holds.
type DelegateRequest struct {
	Bundle uint64
	Calls  []byte
}

// ErrandReply is empty if no slot has run the errand.
type ErrandReply struct {
	Outputs []byte
	Failure *job.Error
}
