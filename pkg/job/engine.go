package job

import "context"

// Engine is all that coordinators and workers know of the mathematics.
type Engine struct {
	// Version changes whenever a task's result might. Results are never reused
	// across versions, and a worker of another version is turned away.
	Version string
	// Plan reads a [Submission.Spec]. previous is the newest earlier revision of the study
	// that has any answer, or nil. bulk finds the [Submission.Bulk] of both.
	Plan func(spec []byte, bulk BlobReader, previous *Previous) (Plan, error)
	// Kernels holds the kernel for each [Task.Kind].
	Kernels map[string]Kernel
}

// Previous is an earlier revision, as a source of warm starts. It no longer changes.
type Previous struct {
	Spec []byte
	// Answer returns the body of a point's answer, which is only the best so far
	// if the revision was cut short, or nil if there is none.
	Answer func(point int) []byte
}

// MaxPoints is the greatest number of points in a plan.
const MaxPoints = 1_000_000

// Plan leads each point of a study from tasks to an answer. A study without a
// sweep has one point. Its methods are called by one goroutine at a time.
type Plan interface {
	// Points returns the number of points.
	Points() int
	// Next returns a point's next stage of tasks or, with no tasks, its answer.
	// results holds the results of all the tasks of its earlier stages, in the
	// order they were asked for, and is empty at first.
	//
	// Next must be deterministic, keep nothing between calls, and be quick: it is
	// replayed after a restart, and scheduling waits for it. An error fails the point.
	Next(point int, results [][]byte) (Step, error)
	// Partial returns the body of a point's best answer so far. results is as for
	// Next, except that an unfinished task of the last stage gives its best result
	// so far, or nil.
	Partial(point int, results [][]byte) ([]byte, error)
}

// Step is what a plan wants next for one point: Tasks, or else an answer.
type Step struct {
	Tasks []Task
	// Body is the answer. It is stored for good and read without the plan, so it
	// must stand alone and carry its own format version.
	Body []byte
	// Bulk holds the parts of the answer that are read only on demand, such as draws.
	Bulk []*Blob
	// Infeasible marks an answer that says the point has no solution.
	Infeasible bool
}

// Kernel prepares a [Task.Problem]. A worker keeps the outcome for later tasks.
type Kernel func(problem []byte) (Problem, error)

// Problem starts the tasks that share it. It must be safe for concurrent use.
type Problem interface {
	// Begin starts a task from nothing or, if start is not empty, from that warm start.
	Begin(input, start []byte, supplies Supplies) (Run, error)
	// Resume continues a task from a checkpoint, to the same bits as an unbroken run.
	Resume(input, checkpoint []byte, supplies Supplies) (Run, error)
}

// Supplies is what a worker provides for one task.
type Supplies struct {
	// Bulk holds the data of each of [Task.Bulk]. Tasks share it, so it must not change.
	Bulk [][]byte
	// Models holds a simulator for each of [Submission.Models].
	Models map[Model]Simulator
}

// Run is a task in progress. An error from any method fails the task's point.
type Run interface {
	// Step does a little work, best a few milliseconds of it. A step that blocks
	// should return ctx's error when ctx ends, and leave the state as it was.
	Step(ctx context.Context) (done bool, err error)
	// Checkpoint returns the whole state, between steps.
	Checkpoint() ([]byte, error)
	// Result returns the result once done, and before that the best so far or nil.
	Result() ([]byte, error)
	// Progress estimates the share of the work that is done, from 0 to 1.
	Progress() float64
	// Evaluations counts model evaluations since the task began, across checkpoints.
	Evaluations() int64
}

// BulkyRun is a [Run] whose result has large parts that the plan need not read. They go
// straight to the store. Result gives their hashes, and the plan passes them on as
// [Stored] blobs, to later tasks or to the answer.
type BulkyRun interface {
	Run
	// Bulk returns those parts, once the run is done.
	Bulk() []*Blob
}
