package analysis

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

const (
	// longestCheck is how long a study may be expected to wait to be queued.
	longestCheck = 30 * time.Second
	// sampledPoints is the most points of a sweep from which that is estimated.
	sampledPoints = 200
	// sampledValues limits those points times the numbers in the study's data.
	sampledValues = 200_000
)

// CheckAll returns the first fault, as a [*study.Error], at any point of a study.
func CheckAll(s *study.Study) error {
	return checkPoints(s, s.Sweep.Count(), func(i int) int { return i })
}

// CheckPromptly is [CheckAll], unless a sample of the sweep shows that it would take
// too long: its corners, and points spread evenly between them. Workers then check the
// rest in parallel, and a fault that they find fails that point alone.
func CheckPromptly(s *study.Study) error {
	values := 1 + s.Values()
	points := sample(s.Sweep, min(max(sampledValues/values, 2), sampledPoints))
	start, count := time.Now(), s.Sweep.Count()
	err := checkPoints(s, len(points), func(i int) int { return points[i] })
	if err != nil || len(points) == count || time.Since(start)/time.Duration(len(points)) > longestCheck/time.Duration(count) {
		return err
	}
	return CheckAll(s)
}

// sample returns at most most points of a sweep, in order. most is at least 2.
func sample(sweep study.Sweep, most int) []int {
	count, stride := sweep.Count(), 1
	points := []int{0}
	for _, axis := range slices.Backward(sweep) {
		if count > most && 4*len(points) <= most && axis.Len() > 1 {
			for _, corner := range points {
				points = append(points, corner+stride*(axis.Len()-1))
			}
		}
		stride *= axis.Len()
	}
	steps := min(count-1, most-len(points))
	for i := 1; i <= steps; i++ {
		points = append(points, i*(count-1)/steps)
	}
	slices.Sort(points)
	return slices.Compact(points)
}

// checkPoints checks count points on all CPUs, and returns the fault of the first that has one.
func checkPoints(s *study.Study, count int, pointAt func(i int) int) error {
	parsed, err := model.Parse(s)
	if err != nil {
		return err
	}
	if err := parsed.CheckSwept(); err != nil {
		return err
	}
	asked := analysesOf(s)
	check := func(point int) error { return checkInstance(asked, newInstance(parsed, s.Sweep.At(point))) }
	var (
		next     atomic.Int64
		checkers sync.WaitGroup
		mutex    sync.Mutex
		first    = count
		fault    error
	)
	for range min(runtime.GOMAXPROCS(0), count) {
		checkers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := check(pointAt(i)); err != nil {
					next.Store(int64(count)) // Every earlier point has been taken.
					mutex.Lock()
					if i < first {
						first, fault = i, err
					}
					mutex.Unlock()
				}
			}
		})
	}
	checkers.Wait()
	if fault == nil || failsEverywhere(s.Sweep, check, fault) {
		return fault
	}
	return atPoint(s, pointAt(first), fault)
}

// failsEverywhere reports whether a fault seems to have nothing to do with the sweep.
func failsEverywhere(sweep study.Sweep, check func(point int) error, fault error) bool {
	const witnesses = 8
	return !slices.ContainsFunc(sample(sweep, witnesses), func(point int) bool {
		err := check(point)
		return err == nil || err.Error() != fault.Error()
	})
}

func checkInstance(asked []*analysis, in *instance) error {
	for _, a := range asked {
		if err := a.check(in); err != nil {
			return err
		}
	}
	return nil
}

// atPoint adds to a study's error which point of its sweep it belongs to.
func atPoint(s *study.Study, point int, err error) error {
	located, ok := errors.AsType[*study.Error](err)
	if !ok || len(s.Sweep) == 0 {
		return err
	}
	return &study.Error{Place: located.Place, Cause: "at " + s.Sweep.Describe(point) + ": " + located.Cause, Remedy: located.Remedy}
}
