package resume_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/solver/resume"
)

// triangular adds up the first rows triangular numbers, counting its steps in work.
func triangular(trail *resume.Trail, rows int, work *int) (int, error) {
	var outer struct{ Row, Sum int }
	err := resume.Loop(trail, &outer, func() (bool, error) {
		var inner struct{ Term, Sum int }
		err := resume.Loop(trail, &inner, func() (bool, error) {
			*work++
			inner.Term++
			inner.Sum += inner.Term
			return inner.Term > outer.Row, nil
		})
		if err == nil {
			outer.Row, outer.Sum = outer.Row+1, outer.Sum+inner.Sum
		}
		return outer.Row == rows, err
	})
	return outer.Sum, err
}

var errPaused = errors.New("paused")

func TestARunSavedAtEveryPauseRepeatsNoStep(t *testing.T) {
	var saved []byte
	for work := 0; ; {
		trail := &resume.Trail{Pause: func() error { return errPaused }}
		if saved != nil {
			must.Do(trail.UnmarshalBinary(saved))
		}
		sum, err := triangular(trail, 6, &work)
		if err == nil {
			if sum != 6*7*8/6 || work != 6*7/2 {
				t.Errorf("got %d in %d steps, want 56 in 21", sum, work)
			}
			return
		}
		saved = must.Get(trail.MarshalBinary())
	}
}

func Example() {
	var work int
	first, second := &resume.Trail{Pause: func() error { return errPaused }}, new(resume.Trail)
	_, err := triangular(first, 3, &work)
	fmt.Println(err)
	must.Do(second.UnmarshalBinary(must.Get(first.MarshalBinary())))
	fmt.Println(triangular(second, 3, &work))
	// Output:
	// paused
	// 10 <nil>
}
