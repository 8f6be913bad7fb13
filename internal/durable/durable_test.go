package durable

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/bip/bip/internal/must"
)

func TestAFileOfAnySizeIsWrittenWhole(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "file"), make([]byte, 3<<20)
	must.Get(rand.NewChaCha8([32]byte{}).Read(data))
	for _, want := range [][]byte{data, data[3:], data[:1<<20+4096], data[:1<<20+1], data[:5], nil} {
		if must.Do(WriteFile(path, want)); !bytes.Equal(must.Get(os.ReadFile(path)), want) {
			t.Errorf("a file of %d bytes differs", len(want))
		}
	}
}

func TestAFailedWriteLeavesTheOldFileAlone(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("failure")
	path := filepath.Join(dir, "file")
	must.Do(WriteFile(path, []byte("old")))
	err := Write(path, func(w io.Writer) error {
		must.Get(io.WriteString(w, "new"))
		return failure
	})
	if text := must.Get(os.ReadFile(path)); !errors.Is(err, failure) || string(text) != "old" || len(must.Get(os.ReadDir(dir))) != 1 {
		t.Errorf("the file holds %q after the error %v", text, err)
	}
}
