package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

var flips = flag.Int("flips", 150, "how many bits TestAFlippedBit flips")

// sample is one of each kind of record, with every field set. testdata/format1.db.gz
// holds it, and must never be written again: users' stores are like it.
func sample() *Batch {
	spec, day := job.NewBlob([]byte("a study")), time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)
	b := &Batch{
		Specs: []*job.Blob{spec},
		Revisions: []Revision{{
			Serial: 1, ID: "0123456789abcdef", Name: "θ sweep", Number: 2, Request: "request",
			Key: job.Hash{1}, Spec: spec.Hash, Requires: []string{"gpu"}, Note: "--off spread", Engine: "1",
			Fresh: true, Salt: "salt", Previous: 1, State: job.Cancelled, Failure: &job.Error{Cause: "cause", Invalid: true},
			Progress: job.Progress{Done: 300, Total: 400, Infeasible: 1, Failed: 1, Fraction: 0.8}, Reached: 301,
			Work: job.Work{Tasks: 4, Reused: 3, Evaluations: 2, Seconds: 1.5}, Lenders: []uint64{7},
			Created: day, Submitted: day.Add(time.Hour), Updated: day.Add(2 * time.Hour),
		}},
		Checkpoints: []job.Checkpoint{{
			Task: job.Hash{2}, Owner: 1, Steps: 300, Elapsed: time.Second, Progress: 0.25, State: []byte("state"), Best: []byte("best"),
		}},
		Answers:       map[uint64][]job.Answer{},
		Irreplaceable: true,
	}
	for point := range 301 {
		state := []job.State{job.Done, job.Infeasible, job.Failed, job.Running}[max(point-297, 0)]
		b.Answers[1] = append(b.Answers[1], job.Answer{Point: point, State: state, Body: fmt.Appendf(nil, "answer %d", point)})
		b.Results = append(b.Results, result(point))
	}
	return b
}

// readSample returns how many of the sample's records are missing, and fails the
// test if any is wrong.
func readSample(t *testing.T, s *Store) (missing int, err error) {
	t.Helper()
	want := sample()
	same := func(found bool, got, want any) {
		t.Helper()
		if !found {
			missing++
		} else if !reflect.DeepEqual(got, want) {
			t.Errorf("read %+v\nwant %+v", got, want)
		}
	}
	revisions, err := s.Revisions()
	if err != nil {
		return 0, err
	}
	spec, err := s.Spec(want.Specs[0].Hash)
	if err != nil {
		return 0, err
	}
	same(true, revisions, want.Revisions)
	same(true, spec, want.Specs[0].Data)
	checkpoint, found := s.Checkpoint(want.Checkpoints[0].Task)
	same(found, checkpoint, want.Checkpoints[0])
	for _, want := range want.Results {
		got, found := s.Result(want.Task)
		same(found, got, want)
	}
	answers, err := allAnswers(s, 1)
	for _, got := range answers {
		same(true, got, want.Answers[1][got.Point])
	}
	return missing + len(want.Answers[1]) - len(answers), err
}

func format1() []byte {
	return must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(must.Get(os.ReadFile("testdata/format1.db.gz")))))))
}

func openContents(dir string, contents []byte) (*Store, error) {
	must.Do(os.WriteFile(filepath.Join(dir, "draft"), contents, 0o600)) // a damaged one may still be mapped
	must.Do(os.Rename(filepath.Join(dir, "draft"), filepath.Join(dir, databaseFile)))
	return Open(dir, Options{})
}

func TestFormat1OpensWholeAndSurvivesARewrite(t *testing.T) {
	s := must.Get(openContents(t.TempDir(), format1()))
	defer s.Close()
	for range 2 {
		if missing, err := readSample(t, s); missing != 0 || err != nil {
			t.Errorf("%d records are missing: %v", missing, err)
		}
		if audit := s.Verify(); !reflect.DeepEqual(audit, job.Audit{Revisions: 1, Answers: 301, Results: 301, Checkpoints: 1}) {
			t.Errorf("audit = %+v", audit)
		}
		must.Get(s.Reclaim())
	}
}

// Wherever a bit flips, no wrong record is read, and the study is either read whole
// or the error says that the store is damaged. Verify notices whatever is missing,
// and Reclaim keeps all that could be read.
func TestAFlippedBit(t *testing.T) {
	sound, dir, random := format1(), t.TempDir(), rand.New(rand.NewPCG(3, 4))
	var used []int // bytes that are not zero and their neighbours, and above all pages' headers
	for i := range len(sound) - 8 {
		if [8]byte(sound[i:]) != [8]byte{} {
			used = append(used, i+4)
		}
		if i%4096 < 64 {
			used = append(used, slices.Repeat([]int{i}, 16)...)
		}
	}
	outcomes := map[string]int{}
	for range *flips {
		contents, place, bit := bytes.Clone(sound), used[random.IntN(len(used))], random.IntN(8)
		contents[place] ^= 1 << bit
		outcomes[meetDamage(t, dir, contents)]++
		if t.Failed() {
			t.Fatalf("after flipping bit %d of byte %d", bit, place)
		}
	}
	t.Log(outcomes)
	if outcomes["passed over"] == 0 {
		t.Error("no flip did any damage")
	}
}

// The page that lists the buckets has no twin. Flipping any bit of its header must cost no study.
func TestADamagedListOfBucketsCostsNoStudy(t *testing.T) {
	s, root := create(t), 0
	must.Do(s.Commit(sample()))
	must.Do(s.view(func(tx *bolt.Tx) error { root = int(tx.Cursor().Bucket().Root()) * tx.DB().Info().PageSize; return nil }))
	must.Do(s.Close())
	sound := must.Get(os.ReadFile(filepath.Join(s.dir, databaseFile)))
	for _, place := range []int{0, 8, 10} { // its number, its kind and its count of buckets
		for bit := range 5 {
			contents := bytes.Clone(sound)
			if contents[root+place] ^= 1 << bit; meetDamage(t, s.dir, contents) == "refused" {
				t.Errorf("flipping bit %d of byte %d loses the store", bit, place)
			}
		}
	}
}

func meetDamage(t *testing.T, dir string, contents []byte) (outcome string) {
	missing := 0
	s, err := openContents(dir, contents)
	if err == nil {
		defer s.Close()
		missing, err = readSample(t, s)
	} else if !bytes.Equal(contents, must.Get(os.ReadFile(filepath.Join(dir, databaseFile)))) {
		t.Error("a store that was refused has been changed")
	}
	if err != nil {
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("error = %v", err)
		}
		return "refused"
	}
	faults := s.Verify().Faults
	if len(faults) == 0 {
		if missing > 1 { // a checkpoint leaves no trace, and no result depends on one
			t.Errorf("verify misses the loss of %d records", missing)
		}
		return "harmless"
	}
	if _, err := s.Reclaim(); err != nil {
		t.Errorf("reclaiming: %v", err)
	} else if after, err := readSample(t, s); after > missing || err != nil {
		t.Errorf("%d records were missing, and after reclaiming %d: %v", missing, after, err)
	}
	return "passed over"
}
