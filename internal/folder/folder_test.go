package folder

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"
)

type files = map[string]string

func write(dir string, contents files, failure error) error {
	_, err := Write(dir, "test", func(f *Folder) error {
		for name, text := range contents {
			f.PutText(name, text)
		}
		return failure
	})
	return err
}

func expect(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	must.Do(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && name != ".bip-test.json" {
			got[name] = string(must.Get(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

func TestOnlyItsOwnFilesAreReplacedOrRemoved(t *testing.T) {
	dir := t.TempDir()
	edit := func(name string) { must.Do(os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600)) }
	edit("notes")
	must.Do(write(dir, files{"a": "1", "sub/old": "1", "edited": "1"}, nil))
	edit("edited")
	before := files{"notes": "mine", "a": "1", "sub/old": "1", "edited": "mine"}
	for _, name := range []string{"notes", "edited", "sub"} {
		if err := write(dir, files{"a": "2", name: "2"}, nil); err == nil || !strings.Contains(err.Error(), name+" is in the way") {
			t.Errorf("writing over %s: %v", name, err)
		}
	}
	if broken := errors.New("broken"); !errors.Is(write(dir, files{"a": "2"}, broken), broken) {
		t.Error("the error is lost")
	}
	expect(t, dir, before)
	must.Do(write(dir, files{"a": "2"}, nil))
	expect(t, dir, files{"notes": "mine", "a": "2", "edited": "mine"})
}

func TestNames(t *testing.T) {
	names := Names{}
	for _, c := range [][2]string{
		{"θ_1", "θ_1"}, {"Θ_1", "Θ_1-2"}, {`../..\etc/<b>`, "etc_b"}, {"..", "_"}, {"--off x", "off_x"}, {"x" + strings.Repeat("é", 150), "x" + strings.Repeat("é", 99)},
	} {
		if got := names.New(c[0]); got != c[1] {
			t.Errorf("%q becomes %q, want %q", c[0], got, c[1])
		}
	}
}
