package store

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

// bulkSample is what format 3 added: two revisions that share their bulk.
// testdata/format3.tar.gz is a backup of it, and must never be written again.
func bulkSample() *Batch {
	spec, matrix := job.NewBlob([]byte("study")), job.NewBlob(large("matrix"))
	return &Batch{
		Specs: []*job.Blob{spec, matrix},
		Revisions: []Revision{
			{Serial: 1, ID: "one", Number: 1, Spec: spec.Hash, Bulk: []job.Hash{matrix.Hash}, State: job.Paused},
			{Serial: 2, ID: "other", Number: 1, Spec: spec.Hash, Bulk: []job.Hash{matrix.Hash}, State: job.Paused},
		},
	}
}

func TestFormat3OpensWholeAndKeepsBulkTwiceWhileAStudyNamesIt(t *testing.T) {
	s := restore(t, must.Get(gzip.NewReader(bytes.NewReader(must.Get(os.ReadFile("testdata/format3.tar.gz"))))))
	want := bulkSample()
	if got := must.Get(s.Revisions()); !reflect.DeepEqual(got, want.Revisions) || len(s.Verify().Faults) != 0 {
		t.Errorf("read %+v, with the faults %q", got, s.Verify().Faults)
	}
	matrix := want.Specs[1]
	must.Do(os.WriteFile(filepath.Join(s.dir, blobName(matrix.Hash)), []byte("other"), 0o600))
	if !bytes.Equal(must.Get(s.Spec(matrix.Hash)), matrix.Data) || len(s.Verify().Faults) != 1 {
		t.Error("damage to one copy is not passed over and reported")
	}
	for serial, files := range []int{2, 2, 0} { // No revision has the serial number 0.
		must.Do(s.Commit(&Batch{Delete: []uint64{uint64(serial)}}))
		if must.Get(s.Reclaim()); blobCount(s) != files || len(s.Verify().Faults) != 0 {
			t.Errorf("without revision %d there are %d files, and the faults %q", serial, blobCount(s), s.Verify().Faults)
		}
	}
}
