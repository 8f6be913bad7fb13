package bus

import (
	"time"

	"github.com/bip/bip/pkg/job"
)

// What a client asks of a coordinator.
var (
	Submit  = Verb[SubmitRequest, job.Status]{"submit", Admin}
	Adjust  = Verb[AdjustRequest, job.Status]{"adjust", Admin}
	Pause   = Verb[Ref, job.Status]{"pause", Admin}
	Resume  = Verb[Ref, job.Status]{"resume", Admin}
	Cancel  = Verb[Ref, job.Status]{"cancel", Admin}
	Status  = Verb[StatusRequest, job.Status]{"status", Admin}
	List    = Verb[Nothing, []job.Status]{"list", Admin}
	Spec    = Verb[Ref, []byte]{"spec", Admin}
	Outline = Verb[Ref, []byte]{"outline", Admin}
	Input   = Verb[job.Hash, []byte]{"input", Admin}
	Bulk    = Verb[job.Hash, []byte]{"bulk", Admin}
	Answers = Verb[AnswersRequest, AnswersPage]{"answers", Admin}
	Workers = Verb[Nothing, []job.WorkerStatus]{"workers", Admin}
	Drain   = Verb[string, Nothing]{"drain", Admin}
	Backup  = Verb[BackupRequest, []byte]{"backup", Admin}
	Verify  = Verb[Nothing, job.Audit]{"verify", Admin}
	Reclaim = Verb[Nothing, job.Reclaimed]{"reclaim", Admin}
	Rotate  = Verb[Nothing, Nothing]{"rotate", Admin}

	// Outlines and FirstPages are Outline, and Answers from point 0, for as many of the
	// first refs as fit a reply, and at least one.
	Outlines   = Verb[[]Ref, [][]byte]{"outlines", Admin}
	FirstPages = Verb[[]Ref, []AnswersPage]{"first-pages", Admin}

	// Dashboard returns a link that signs one browser in.
	Dashboard = Verb[Nothing, string]{"dashboard", Admin}

	// Identify finds the one study that a ref can mean, and Delete takes its id.
	Identify = Verb[Ref, job.Status]{"identify", Admin}
	Delete   = Verb[string, Nothing]{"delete", Admin}
)

// Nothing is an empty request or reply.
type Nothing struct{}

// Ref names a revision of a study.
type Ref struct {
	// Study is an id, a name, or a unique start of an id.
	Study string
	// Revision 0 is the newest.
	Revision int
	// Request is the same on every attempt at one change, so that a retry is known.
	Request string
}

// SubmitRequest hands in a study.
type SubmitRequest struct {
	job.Submission
	Request string
}

func (r SubmitRequest) unload() (any, [][]byte) {
	cargo := unloadStudy(&r.Submission)
	return r, cargo
}

func (r *SubmitRequest) holds() []*[]byte { return studyHolds(&r.Submission) }

// AdjustRequest hands in a revision to follow the one that From names.
type AdjustRequest struct {
	From Ref
	job.Submission
}

func (r AdjustRequest) unload() (any, [][]byte) {
	cargo := unloadStudy(&r.Submission)
	return r, cargo
}

func (r *AdjustRequest) holds() []*[]byte { return studyHolds(&r.Submission) }

// studyHolds puts the bulk first, where its numbers stay aligned.
func studyHolds(s *job.Submission) (holds []*[]byte) {
	for _, blob := range s.Bulk {
		holds = append(holds, &blob.Data)
	}
	return append(holds, &s.Spec)
}

// unloadStudy leaves the blobs themselves as they are, since the caller shares them.
func unloadStudy(s *job.Submission) (cargo [][]byte) {
	var named []*job.Blob
	for _, blob := range s.Bulk {
		cargo, named = append(cargo, blob.Data), append(named, job.Stored(blob.Hash))
	}
	cargo = append(cargo, s.Spec)
	s.Spec, s.Bulk = nil, named
	return cargo
}

// StatusRequest asks after a revision.
type StatusRequest struct {
	Ref
	// Linger delays the reply while the revision is active and attended, for at most this long.
	Linger time.Duration
}

// AnswersRequest asks for a revision's answers from a point on.
type AnswersRequest struct {
	Ref
	From int
}

// AnswersPage holds the answers to the points before Next. Next is 0 on the last page.
type AnswersPage struct {
	Answers []job.Answer
	Next    int
}

// BackupRequest asks for a backup's parts in order, from 0. An empty part ends it.
type BackupRequest struct {
	Request string
	Part    int
}
