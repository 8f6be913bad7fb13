package machine

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestNeedRefusesWhatNoMachineHas(t *testing.T) {
	err := Need(8e17, "the covariance")
	if _, ok := errors.AsType[*MemoryError](err); !ok || !strings.HasPrefix(err.Error(), "the covariance needs 800 PB of memory, but ") {
		t.Errorf("got %v", err)
	}
}

func TestNeedCountsWhatIsKeptButNotGarbage(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100e6))
	kept := make([]byte, 60e6)
	if err := Need(50_000_000, "a copy"); err == nil || !strings.Contains(err.Error(), "GOMEMLIMIT is 100 MB, of which 6") {
		t.Errorf("beside 60 MB in use: got %v", err)
	}
	runtime.KeepAlive(kept)
	if err := Need(50_000_000, "a copy"); err != nil {
		t.Errorf("beside 60 MB of garbage: got %v", err)
	}
}

func withSlots(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(8)
	SetSlots(n)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(before)
		SetSlots(0)
	})
}

func TestParallelBorrowsExactlyTheIdleSlots(t *testing.T) {
	withSlots(t, 4)
	defer Occupy()() // this task
	defer Occupy()() // and another
	var together sync.WaitGroup
	together.Add(3)
	var calls [100]atomic.Int32
	Parallel(len(calls), func(i int) {
		calls[i].Add(1)
		if i < 3 { // these end only if three threads run at once
			together.Done()
			together.Wait()
		}
	})
	for i := range calls {
		if n := calls[i].Load(); n != 1 {
			t.Errorf("call %d was made %d times", i, n)
		}
	}
	if idle := Idle(); idle != 2 {
		t.Errorf("%d slots are idle afterwards, want 2", idle)
	}
}

func TestParallelStaysOnOneThreadWhenAllAreBusy(t *testing.T) {
	withSlots(t, 2)
	defer Occupy()()
	defer Occupy()()
	next := 0
	Parallel(1000, func(i int) {
		if runtime.Gosched(); i != next {
			t.Errorf("call %d came at turn %d", i, next)
		}
		next++
	})
}

func TestParallelHandsAPanicToItsCaller(t *testing.T) {
	withSlots(t, 2)
	for culprit := range 2 {
		func() {
			defer func() {
				if cause := recover(); cause != culprit || Idle() != 1 {
					t.Errorf("recovered %v, with %d idle slots", cause, Idle())
				}
			}()
			var together sync.WaitGroup
			together.Add(2)
			Parallel(2, func(i int) {
				together.Done()
				if together.Wait(); i == culprit {
					panic(i)
				}
			})
		}()
	}
}
