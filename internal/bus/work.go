package bus

import (
	"time"

	"github.com/bip/bip/pkg/job"
)

// What a worker asks of a coordinator. It pulls an [Offer], claims it, fetches the
// blobs that are new to it, puts those that it makes, and reports. All the while it sends heartbeats.
var (
	Heartbeat = Verb[Pulse, Orders]{"heartbeat", Worker}
	Claim     = Verb[ClaimRequest, Grant]{"claim", Worker}
	Fetch     = Verb[FetchRequest, Part]{"fetch", Worker}
	Put       = Verb[PutRequest, Nothing]{"put", Worker}
	Report    = Verb[Outcome, Receipt]{"report", Worker}
)

// Pulse says that a worker lives, and what it holds.
type Pulse struct {
	// Worker is new each time that a worker starts.
	Worker string
	Name   string
	Engine string
	Slots  int
	Tags   []string
	Models []job.Model
	// Study, if set, is the id of the only study that Models are offered to.
	Study string
	// Holding lists the bundles that it has claimed and not finished reporting.
	Holding []uint64
	// Leaving says that it takes no more work, and Gone that this is its last word.
	Leaving, Gone bool
}

// Orders answer a pulse. Each states all that is wanted, so a lost one does no harm.
type Orders struct {
	// Refusal says why the worker may not join.
	Refusal string
	// Epoch is new each time that a coordinator starts.
	Epoch string
	// Queues lists those that the worker may pull from.
	Queues []string
	// Stop lists the bundles to checkpoint and hand back.
	Stop  []uint64
	Drain bool
	// Beat is the time until the next pulse.
	Beat time.Duration
}

// Offer is a bundle of tasks of one revision, waiting in a queue.
type Offer struct {
	Bundle uint64
	// Owner is the revision's serial number.
	Owner uint64
	// Solitary asks for nothing else to run on the worker meanwhile, so that a crash
	// is known to be this task's.
	Solitary bool
	Problems []Problem
	Tasks    []Task
}

// Problem names a kernel and what it is to prepare.
type Problem struct {
	Kind string
	Blob job.Hash
}

// Task is one task of an offer.
type Task struct {
	ID job.Hash
	// Problem is an index into the offer's Problems.
	Problem int
	Input   []byte
}

// ClaimRequest asks to hold a bundle.
type ClaimRequest struct {
	Worker string
	Bundle uint64
}

// Grant answers a claim. It has no tasks if the offer has lapsed.
type Grant struct {
	// Tasks are those of the offer that are still wanted.
	Tasks []Granted
	// Slice is how long to work before reporting.
	Slice time.Duration
	// Isolate asks for a process of their own, since they may end it.
	Isolate bool
	Sitting Sitting
}

// Granted says where one task is to begin.
type Granted struct {
	// Index is its place in the offer.
	Index      int
	Bulk       []job.Hash
	Start      []byte
	Checkpoint *job.Checkpoint
}

// FetchRequest asks for a blob of a bundle that the worker holds, from an offset on.
type FetchRequest struct {
	Bundle uint64
	Blob   job.Hash
	Offset int
	// Whole asks for all of it in one part, and Doubted for a check of the stored copy.
	Whole, Doubted bool
}

// Part is some of a blob of Size bytes.
type Part struct {
	Data []byte
	Size int
}

func (p Part) unload() (any, [][]byte) { return Part{Size: p.Size}, [][]byte{p.Data} }
func (p *Part) holds() []*[]byte       { return []*[]byte{&p.Data} }

// PutRequest hands in a blob of a result, ahead of that result.
type PutRequest struct{ Blob job.Blob }

func (r PutRequest) unload() (any, [][]byte) {
	return PutRequest{*job.Stored(r.Blob.Hash)}, [][]byte{r.Blob.Data}
}

func (r *PutRequest) holds() []*[]byte { return []*[]byte{&r.Blob.Data} }

// Outcome is what became of a bundle in one slice.
type Outcome struct {
	Worker  string
	Bundle  uint64
	Elapsed time.Duration
	Results []job.Result
	// Errand says that the bundle is one, so that its result is not stored.
	Errand bool
	// Failures holds the tasks that ended in an error.
	Failures   []Failure
	Checkpoint *job.Checkpoint
	// Crash says how the process of an isolated bundle ended, if it did.
	Crash string
	// Continue asks to go on from the checkpoint. Otherwise the bundle is handed back.
	Continue bool
}

// Failure is the error that ended a task.
type Failure struct {
	Task job.Hash
	job.Error
}

// Receipt says that an outcome is on disk.
type Receipt struct {
	// Slice is how much longer to work, or 0 if the bundle has been taken back.
	Slice time.Duration
}
