package analysis

import (
	"slices"
	"sync"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/job"
)

// A workspace is what a task has to work with on a worker.
type workspace struct {
	*instance
	// beside is the second study of a task that compares two, or nil.
	beside *instance
	models map[job.Model]job.Simulator
	// bulk holds the task's own large inputs. They are shared, and must not be changed.
	bulk    [][]byte
	memos   *memos
	surveys *blackbox.Surveys
	// evaluations is the work of an operation that is one step.
	evaluations int64
	kept        []*job.Blob
}

// keep stores a large part of the task's result, such as its draws, where the plan need
// not read it. Call it in the last step, and put the hash in the result: a sequel can
// pass that to [operation.ask], or attach it to the answer.
func (w *workspace) keep(data []byte) job.Hash {
	blob := job.NewBlob(data)
	w.kept = append(w.kept, blob)
	return blob.Hash
}

// remember returns what compute gives, and keeps it on this worker for the other tasks
// of the same template and point, which may use it at the same time. compute must
// be a pure function of those and the key, which must be comparable. A failure is not kept.
func remember[T any](w *workspace, key any, compute func() (T, error)) (_ T, err error) {
	m := w.memos.of(key)
	m.Lock()
	defer m.Unlock()
	value, known := m.value.(T)
	if !known {
		if value, err = compute(); err == nil {
			m.value = value
		}
	}
	return value, err
}

// memos holds what the tasks of one point share.
type memos struct {
	at      []float64
	entries sync.Map
}

type memo struct {
	sync.Mutex
	value any
}

func (m *memos) of(key any) *memo {
	entry, _ := m.entries.LoadOrStore(key, new(memo))
	return entry.(*memo)
}

// recentMemos keeps the memos of the last few points, since each may hold a factorisation.
type recentMemos struct {
	mu     sync.Mutex
	points []*memos
}

func (r *recentMemos) at(at []float64) *memos {
	const kept = 2
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.points, func(m *memos) bool { return slices.Equal(m.at, at) }); i >= 0 {
		return r.points[i]
	}
	r.points = append([]*memos{{at: at}}, r.points[:min(len(r.points), kept-1)]...)
	return r.points[0]
}
