package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

func Example() {
	dir, _ := os.MkdirTemp("", "store")
	defer os.RemoveAll(dir)
	s, err := Open(dir, Options{Create: true})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer s.Close()

	task := job.Task{Kind: "square", Problem: job.NewBlob(nil), Input: []byte("6")}.ID(job.Hash{})
	for _, body := range []string{"36", "a late duplicate"} {
		if err := s.Commit(&Batch{Results: []job.Result{{Task: task, Body: []byte(body)}}}); err != nil {
			fmt.Println(err)
		}
	}
	result, _ := s.Result(task)
	fmt.Println(string(result.Body))
	// Output: 36
}

func create(t *testing.T) *Store {
	s := must.Get(Open(t.TempDir(), Options{Create: true}))
	t.Cleanup(func() { s.Close() })
	return s
}

func reopen(t *testing.T, s *Store) *Store {
	must.Do(s.Close())
	again := must.Get(Open(s.dir, Options{}))
	t.Cleanup(func() { again.Close() })
	return again
}

func result(n int) job.Result {
	body := fmt.Appendf(nil, "result %d", n)
	return job.Result{Task: job.NewBlob(body).Hash, Owner: 1, Evaluations: int64(n), Elapsed: 5, Body: body}
}

func allAnswers(s *Store, serial uint64) (all []job.Answer, err error) {
	for from := 0; ; from = all[len(all)-1].Point + 1 {
		page, err := s.Answers(serial, from, 1000)
		if all = append(all, page...); len(page) == 0 {
			return all, err
		}
	}
}

func TestResultsAreRecordedOnceAndFoundOnBothSidesOfTheIndex(t *testing.T) {
	const count, step = maxUnindexed + 9000, 3000
	s := create(t)
	for first := 0; first < count; first += step {
		var batch Batch
		for n := max(first-10, 0); n < min(first+step, count); n++ {
			late := result(n)
			late.Body = []byte("late")
			if batch.Results = append(batch.Results, result(n), late); n < first {
				batch.Results = append(batch.Results[:len(batch.Results)-2], late)
			}
		}
		must.Do(s.Commit(&batch))
	}
	for range 2 {
		if unindexed := len(s.memo.unindexed); unindexed == 0 || unindexed == count {
			t.Fatalf("%d results are unindexed, so the test misses a side", unindexed)
		}
		for n := range count {
			if got, _ := s.Result(result(n).Task); !reflect.DeepEqual(got, result(n)) {
				t.Fatalf("result %d = %+v", n, got)
			}
		}
		if _, found := s.Result(result(count).Task); found {
			t.Error("found a result that was never recorded")
		}
		if audit := s.Verify(); audit.Results != count || len(audit.Faults) != 0 {
			t.Errorf("audit = %+v", audit)
		}
		s = reopen(t, s)
	}
}

func TestACheckpointOnlyMovesForwardAndAResultEndsIt(t *testing.T) {
	s, done := create(t), result(1)
	save := func(steps int64) int64 {
		must.Do(s.Commit(&Batch{Checkpoints: []job.Checkpoint{{Task: done.Task, Steps: steps}}}))
		s = reopen(t, s)
		checkpoint, _ := s.Checkpoint(done.Task)
		return checkpoint.Steps
	}
	if got := []int64{save(5), save(3), save(9)}; !slices.Equal(got, []int64{5, 5, 9}) {
		t.Errorf("steps = %v", got)
	}
	must.Do(s.Commit(&Batch{Results: []job.Result{done}}))
	if steps := save(20); steps != 0 {
		t.Errorf("a finished task has a checkpoint at step %d", steps)
	}
}

func TestAnswersComeBackInOrderHoweverTheyWereSaved(t *testing.T) {
	s, random := create(t), rand.New(rand.NewPCG(1, 2))
	var want []job.Answer
	for point := range 3000 {
		if state := answerStates[min(random.IntN(40), 4)%4]; random.IntN(50) > 0 {
			want = append(want, job.Answer{Point: point, State: state, Body: bytes.Repeat([]byte{byte(point)}, 1+random.IntN(3000))})
		}
	}
	chunks := slices.Collect(slices.Chunk(slices.Clone(want), 70))
	random.Shuffle(len(chunks), func(i, j int) { chunks[i], chunks[j] = chunks[j], chunks[i] })
	for _, chunk := range chunks {
		slices.Reverse(chunk)
		must.Do(s.Commit(&Batch{Answers: map[uint64][]job.Answer{1: chunk, 2: slices.Clone(chunk), 3: slices.Clone(chunk)}}))
	}
	must.Do(s.Commit(&Batch{Retry: []uint64{2}, Delete: []uint64{1}}))

	final := slices.DeleteFunc(slices.Clone(want), func(a job.Answer) bool { return !a.State.Answered() })
	for serial, want := range map[uint64][]job.Answer{1: nil, 2: final, 3: want} {
		if got := must.Get(allAnswers(s, serial)); !reflect.DeepEqual(got, want) {
			t.Errorf("revision %d has %d answers, want %d others", serial, len(got), len(want))
		}
	}
	for _, answer := range want {
		if got := must.Get(s.Answers(3, answer.Point, 1))[0]; got.Point != answer.Point {
			t.Fatalf("the answers from point %d start at %d", answer.Point, got.Point)
		}
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	s := create(t)
	if _, err := Open(s.dir, Options{}); !errors.Is(err, ErrLocked) {
		t.Errorf("a second owner got %v", err)
	}
	if _, err := Open(t.TempDir(), Options{}); !errors.Is(err, ErrMissing) {
		t.Errorf("an empty folder gave %v", err)
	}

	must.Do(s.update(func(tx *bolt.Tx) error { return headerTwins.put(tx, formatKey, fmt.Append(nil, Format+1)) }))
	must.Do(s.Close())
	path := filepath.Join(s.dir, databaseFile)
	before := must.Get(os.ReadFile(path))
	if _, err := Open(s.dir, Options{Create: true}); !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
	if !bytes.Equal(before, must.Get(os.ReadFile(path))) {
		t.Error("a store of a newer format was changed")
	}

	for _, contents := range [][]byte{[]byte("not a store"), before[:3*os.Getpagesize()]} {
		must.Do(os.WriteFile(path, contents, 0o600))
		if _, err := Open(s.dir, Options{Create: true}); !errors.Is(err, ErrDamaged) {
			t.Errorf("a file of %d bytes gave %v", len(contents), err)
		}
	}
}

func TestALargeSpecSurvivesTheLossOfOneCopy(t *testing.T) {
	s, spec := create(t), job.NewBlob(bytes.Repeat([]byte("data"), maxInline))
	must.Do(s.Commit(&Batch{Specs: []*job.Blob{spec}, Revisions: []Revision{{Serial: 1, Spec: spec.Hash}}}))
	spoil := func(i int) {
		must.Do(os.WriteFile(filepath.Join(s.dir, specNames(spec.Hash)[i]), spec.Data[1:], 0o600))
	}

	spoil(0)
	if !bytes.Equal(must.Get(s.Spec(spec.Hash)), spec.Data) || len(s.Verify().Faults) != 1 {
		t.Errorf("faults = %q", s.Verify().Faults)
	}
	if must.Get(s.Reclaim()); len(s.Verify().Faults) != 0 {
		t.Errorf("after reclaiming, faults = %q", s.Verify().Faults)
	}
	spoil(0)
	spoil(1)
	if _, err := s.Spec(spec.Hash); !errors.Is(err, ErrDamaged) {
		t.Errorf("error = %v", err)
	}
}
