package machine

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var slots, busy, borrowed atomic.Int64

// SetSlots limits the threads that tasks and their parallel loops use together.
// Until a worker calls it, or after SetSlots(0), the limit is GOMAXPROCS.
func SetSlots(n int) { slots.Store(int64(n)) }

// Occupy marks one slot as busy with a task, until release is called.
func Occupy() (release func()) {
	busy.Add(1)
	return func() { busy.Add(-1) }
}

// Idle returns how many slots a parallel loop could borrow now. The caller counts as busy.
func Idle() int { return int(max(0, spare()-borrowed.Load())) }

func spare() int64 {
	total := int64(runtime.GOMAXPROCS(0))
	if n := slots.Load(); n > 0 {
		total = min(total, n)
	}
	return total - max(1, busy.Load())
}

// Parallel calls do(i) once for each i in [0, n), on this goroutine and on the idle slots, and
// returns when all have ended. If the calls write to separate places, and how the work is cut
// depends only on the problem, the result has the same bits on any number of slots.
// A panic in any call is raised again in the caller.
func Parallel(n int, do func(i int)) {
	var (
		next     atomic.Int64
		helpers  sync.WaitGroup
		panicked atomic.Pointer[any]
	)
	// work takes calls for as long as it may: a borrowed slot goes back when a task wants it.
	work := func(may func() bool) {
		for may() {
			i := int(next.Add(1) - 1)
			if i >= n {
				return
			}
			do(i)
		}
	}
	for range n - 1 {
		if borrowed.Add(1) > spare() {
			borrowed.Add(-1)
			break
		}
		helpers.Go(func() {
			defer func() {
				borrowed.Add(-1)
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			work(func() bool { return borrowed.Load() <= spare() })
		})
	}
	defer func() {
		helpers.Wait()
		if cause := panicked.Load(); cause != nil {
			panic(*cause)
		}
	}()
	work(func() bool { return true })
}
