package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bip/bip/examples"
	"github.com/bip/bip/pkg/study"
)

func TestEachStudyLoadsWithOnlyItsOwnData(t *testing.T) {
	for _, name := range examples.Names() {
		t.Chdir(t.TempDir())
		text, err := examples.Files.ReadFile(name + ".yaml")
		for _, path := range examples.DataOf(text) {
			data, _ := examples.Files.ReadFile(path)
			if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
				err = os.WriteFile(path, data, 0o600)
			}
		}
		if err == nil {
			_, err = study.Parse(text, name+".yaml", study.Changes{})
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
