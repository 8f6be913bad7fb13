package job_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/bip/bip/pkg/job"
)

func ExampleTask_ID() {
	problem, scope := job.NewBlob([]byte("a model and its data")), job.Hash{}
	cold := job.Task{Kind: "bounds", Problem: problem, Input: []byte("k = 2")}
	warm, other := cold, cold
	warm.Start, other.Input = []byte("an earlier answer"), []byte("k = 3")
	fmt.Println(warm.ID(scope) == cold.ID(scope), other.ID(scope) == cold.ID(scope))
	// Output: true false
}

func TestEveryPartOfATaskChangesItsID(t *testing.T) {
	a, b := job.NewBlob([]byte("a")), job.NewBlob([]byte("b"))
	seen := map[job.Hash]bool{}
	for _, scope := range []job.Hash{{}, {1}} {
		for _, task := range []job.Task{
			{Kind: "ab", Problem: a, Input: []byte("c")},
			{Kind: "a", Problem: a, Input: []byte("bc")},
			{Kind: "ab", Problem: b, Input: []byte("c")},
			{Kind: "ab", Problem: a, Input: []byte("c"), Bulk: []*job.Blob{a, b}},
			{Kind: "ab", Problem: a, Input: []byte("c"), Bulk: []*job.Blob{b, a}},
			{Kind: "ab", Problem: a, Input: make([]byte, 1000)},
			{Kind: "ab", Problem: a, Input: make([]byte, 1001)},
		} {
			if seen[task.ID(scope)] {
				t.Errorf("%+v has the ID of another task", task)
			}
			seen[task.ID(scope)] = true
		}
	}
}

func TestHashText(t *testing.T) {
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // FIPS 180-4's example
	var read job.Hash
	if err := read.UnmarshalText([]byte(want)); err != nil || read != job.NewBlob([]byte("abc")).Hash || read.String() != want {
		t.Errorf("read %s, %v", read, err)
	}
	if read.UnmarshalText([]byte(want+"00")) == nil {
		t.Error("read a hash that is too long")
	}
}

func TestAnAnswerIsFinalAndAllElseCanGoOn(t *testing.T) {
	states := []job.State{job.Queued, job.Running, job.Paused, job.Done, job.Infeasible, job.Failed, job.Cancelled}
	for _, state := range states {
		for _, next := range states {
			if state.Answered() && state.CanBecome(next) {
				t.Errorf("%s can become %s", state, next)
			}
		}
		if !state.Answered() && !state.Active() && !state.CanBecome(job.Queued) {
			t.Errorf("%s cannot be resumed", state)
		}
	}
}

func TestAsErrorKeepsTheBlameThroughWrapping(t *testing.T) {
	if got := job.AsError(fmt.Errorf("line 3: %w", job.Invalidf("bad"))); *got != (job.Error{Cause: "line 3: bad", Invalid: true}) {
		t.Errorf("got %+v", got)
	}
	if job.AsError(errors.New("disk")).Invalid {
		t.Error("a plain error blames the study")
	}
}
