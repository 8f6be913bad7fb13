package store

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

func large(text string) []byte { return bytes.Repeat([]byte(text), maxInline) }

// largeSample is one of each kind of value that format 2 added. testdata/format2.tar.gz
// is a backup of it, and must never be written again.
func largeSample() *Batch {
	spec, outline, draws := job.NewBlob(large("study")), job.NewBlob([]byte("outline")), job.NewBlob([]byte("draws"))
	matrix, journal := job.NewBlob(large("matrix")), job.Hash{3}
	return &Batch{
		Specs: []*job.Blob{spec, outline, matrix},
		Revisions: []Revision{{
			Serial: 1, ID: "large", Number: 1, Spec: spec.Hash, Outline: outline.Hash, Bulk: []job.Hash{matrix.Hash}, State: job.Paused,
			Models: []job.Model{{Name: "heat", Version: "2", Timeout: 4}}, Journals: []job.Hash{journal},
			Afresh: "it changed", Progress: job.Progress{Done: 2, Total: 3},
		}},
		Blobs: []*job.Blob{draws},
		Pages: []job.Page{
			{Journal: journal, Number: 5, Keys: make([]byte, 2*job.KeySize), Body: []byte("small page")},
			{Journal: journal, Number: 9, Keys: make([]byte, job.KeySize), Body: large("page")},
		},
		Results:     []job.Result{{Task: job.Hash{1}, Owner: 1, Body: large("result"), Bulk: []job.Hash{draws.Hash, draws.Hash}}},
		Checkpoints: []job.Checkpoint{{Task: job.Hash{2}, Owner: 1, Steps: 7, Progress: 0.5, State: large("state"), Best: []byte("best")}},
		Answers: map[uint64][]job.Answer{1: {
			{Point: 0, State: job.Done, Body: large("answer")},
			{Point: 1, State: job.Done, Body: []byte("small"), Bulk: []job.Hash{draws.Hash}},
		}},
	}
}

func checkLargeSample(t *testing.T, s *Store) {
	t.Helper()
	want := largeSample()
	got := &Batch{Revisions: must.Get(s.Revisions()), Answers: map[uint64][]job.Answer{1: must.Get(allAnswers(s, 1))}}
	for _, spec := range want.Specs {
		got.Specs = append(got.Specs, job.NewBlob(must.Get(s.Spec(spec.Hash))))
	}
	got.Blobs = []*job.Blob{job.NewBlob(must.Get(s.Blob(want.Blobs[0].Hash)))}
	for _, page := range must.Get(s.Pages(job.Hash{3}, 0, 1000)) {
		page.Body = must.Get(s.PageBody(page.Journal, page.Number))
		got.Pages = append(got.Pages, page)
	}
	result, _ := s.Result(job.Hash{1})
	checkpoint, _ := s.Checkpoint(job.Hash{2})
	if got.Results, got.Checkpoints = []job.Result{result}, []job.Checkpoint{checkpoint}; !reflect.DeepEqual(got, want) {
		t.Error("what is read is not the sample")
	}
	if audit := s.Verify(); !reflect.DeepEqual(audit, job.Audit{Revisions: 1, Answers: 2, Results: 1, Checkpoints: 1, Evaluations: 3}) {
		t.Errorf("audit = %+v", audit)
	}
}

func restore(t *testing.T, backup io.Reader) *Store {
	dir := t.TempDir()
	must.Do(os.Mkdir(filepath.Join(dir, blobFolder), 0o700))
	for archive := tar.NewReader(backup); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must.Do(os.WriteFile(filepath.Join(dir, must.Get(header, err).Name), must.Get(io.ReadAll(archive)), 0o600))
	}
	s := must.Get(Open(dir, Options{}))
	t.Cleanup(func() { s.Close() })
	return s
}

func blobCount(s *Store) int { return len(must.Get(os.ReadDir(filepath.Join(s.dir, blobFolder)))) }

func TestFormat2OpensWholeAndSurvivesARewriteAndABackup(t *testing.T) {
	s := restore(t, must.Get(gzip.NewReader(bytes.NewReader(must.Get(os.ReadFile("testdata/format2.tar.gz"))))))
	checkLargeSample(t, s)
	must.Get(s.Reclaim())
	checkLargeSample(t, s)
	var backup bytes.Buffer
	must.Do(s.Backup(&backup))
	checkLargeSample(t, restore(t, &backup))
}

func TestFormat1IsRaisedOnlyByAChange(t *testing.T) {
	s := must.Get(openContents(t.TempDir(), format1()))
	if s = reopen(t, s); s.format != 1 {
		t.Errorf("opening made it format %d", s.format)
	}
	must.Do(s.Commit(&Batch{}))
	if s = reopen(t, s); s.format != Format {
		t.Errorf("a commit left it at format %d", s.format)
	}
}

func TestLargeValuesStayOutOfTheDatabaseAndGoWithTheirStudy(t *testing.T) {
	s := create(t)
	must.Do(s.Commit(largeSample()))
	checkLargeSample(t, s)
	must.Do(s.view(func(tx *bolt.Tx) error {
		if tx.Size() > 2*maxInline {
			t.Errorf("the database has %d bytes", tx.Size())
		}
		return nil
	}))

	early := job.NewBlob([]byte("of a result that is yet to come"))
	must.Do(errors.Join(s.PutBlob(early), s.Commit(&Batch{Delete: []uint64{1}})))
	if freed := must.Get(s.Reclaim()); freed.Results != 1 || freed.Evaluations != 3 || blobCount(s) != 1 || !s.hasBlob(early.Hash) {
		t.Errorf("reclaimed %+v, and left %d files", freed, blobCount(s))
	}
}

func TestBulkStaysWhileAnyRevisionNamesIt(t *testing.T) {
	s, sample := create(t), largeSample()
	other := sample.Revisions[0]
	other.Serial, other.ID = 2, "other"
	sample.Revisions = append(sample.Revisions, other)
	must.Do(errors.Join(s.Commit(sample), s.Commit(&Batch{Delete: []uint64{1}})))
	if must.Get(s.Reclaim()); !bytes.Equal(must.Get(s.Spec(other.Bulk[0])), large("matrix")) {
		t.Error("the bulk is changed")
	}
}

func TestACheckpointsFileGoesWithIt(t *testing.T) {
	s, task := create(t), job.Hash{1}
	for steps := range int64(3) {
		must.Do(s.Commit(&Batch{Checkpoints: []job.Checkpoint{{Task: task, Steps: steps, State: large("same")}}}))
		if got, _ := s.Checkpoint(task); got.Steps != steps || blobCount(s) != 1 {
			t.Errorf("checkpoint %d is read as %d, beside %d files", steps, got.Steps, blobCount(s))
		}
	}
	if must.Do(s.Commit(&Batch{Results: []job.Result{{Task: task}}})); blobCount(s) != 0 {
		t.Error("a finished task's checkpoint is left")
	}
}

func TestEveryDamagedFileIsFoundAndReclaimed(t *testing.T) {
	for i := range 9 {
		s := create(t)
		must.Do(s.Commit(largeSample()))
		name := must.Get(os.ReadDir(filepath.Join(s.dir, blobFolder)))[i].Name()
		must.Do(os.WriteFile(filepath.Join(s.dir, blobFolder, name), []byte("other"), 0o600))
		if faults := s.Verify().Faults; len(faults) != 1 {
			t.Errorf("damage to %s gives the faults %q", name, faults)
		}
		must.Get(s.Reclaim())
		for _, fault := range s.Verify().Faults { // only the coordinator can replay an answer
			if fault != "revision 1 of large has 1 of its 2 answers" {
				t.Errorf("after damage to %s and reclaiming: %s", name, fault)
			}
		}
	}
}
