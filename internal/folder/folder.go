// Package folder writes a set of files into a folder that may hold the user's own.
//
// A hidden list there has the digest of each file that was written. Only a file that still
// matches is ever replaced or removed, and nothing is touched until every new file is whole.
package folder

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/bip/bip/pkg/job"
)

// A Folder takes new files, from any number of goroutines.
type Folder struct {
	root *os.Root
	// staging is where they wait.
	staging string

	mu      sync.Mutex
	digests map[string]string
	err     error
}

// Write has fill create files, and then puts them in place of those last written for the same purpose. It returns their paths.
func Write(dir, purpose string, fill func(*Folder) error) (paths []string, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	f := &Folder{staging: ".bip-" + rand.Text(), digests: map[string]string{}}
	if f.root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	defer f.root.Close()
	defer func() { err = errors.Join(err, f.root.RemoveAll(f.staging)) }()
	if err := cmp.Or(fill(f), f.err); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(f.digests)) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths, f.commit(".bip-" + purpose + ".json")
}

// A File is being written. Its folder keeps any error.
type File struct {
	*bufio.Writer
	folder *Folder
	name   string
	file   *os.File
	digest hash.Hash
}

// Create begins a file, whose name has slashes between its parts. Parts that come from the user must pass through [Names].
func (f *Folder) Create(name string) *File {
	staged := path.Join(f.staging, name)
	made := f.root.MkdirAll(path.Dir(staged), 0o777)
	file, err := f.root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	f.fail(cmp.Or(made, err))
	digest := sha256.New()
	return &File{bufio.NewWriterSize(io.MultiWriter(file, digest), 32<<10), f, name, file, digest}
}

// Put writes a whole file.
func (f *Folder) Put(name string, fill func(io.Writer) error) {
	file := f.Create(name)
	file.Finish(fill(file))
}

// PutText is [Folder.Put] for contents at hand.
func (f *Folder) PutText(name, text string) {
	file := f.Create(name)
	_, err := file.WriteString(text)
	file.Finish(err)
}

// Finish ends a file, given any error in making its contents.
func (w *File) Finish(err error) {
	f := w.folder
	f.fail(cmp.Or(err, w.Flush(), w.file.Close()))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.digests[w.name] = hex.EncodeToString(w.digest.Sum(nil))
}

func (f *Folder) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.err = cmp.Or(f.err, err)
}

func (f *Folder) commit(list string) error {
	var earlier map[string]string
	if text, err := f.root.ReadFile(list); err == nil {
		_ = json.Unmarshal(text, &earlier) // Without the list, every file counts as the user's.
	}
	for _, name := range slices.Sorted(maps.Keys(f.digests)) {
		if _, err := f.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if digest := f.digestOf(name); digest == "" || digest != earlier[name] && digest != f.digests[name] {
			return job.Invalidf("%s is in the way, and is not as bipctl wrote it; move it, or choose another place with --out", filepath.Join(f.root.Name(), name))
		}
	}
	for name := range f.digests {
		if err := cmp.Or(f.root.MkdirAll(path.Dir(name), 0o777), f.root.Rename(path.Join(f.staging, name), name)); err != nil {
			return err
		}
	}
	for name, digest := range earlier {
		if f.digests[name] == "" && digest != "" && f.digestOf(name) == digest {
			if err := f.root.Remove(name); err != nil {
				return err
			}
			if dir := path.Dir(name); dir != "." {
				_ = f.root.Remove(dir) // It stays unless it is empty.
			}
		}
	}
	text, err := json.Marshal(f.digests)
	return cmp.Or(err, f.root.WriteFile(list, text, 0o666))
}

// digestOf is empty for anything but a plain file that can be read.
func (f *Folder) digestOf(name string) string {
	if info, err := f.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := f.root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return ""
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// Names makes parts of file names from the user's text. It holds those that it has given.
type Names map[string]bool

// New returns the text's letters, digits, underscores and inner hyphens, with an underscore for
// anything else between them. A number follows if that is taken, even in another letter case.
func (n Names) New(text string) string {
	const mostBytes = 200
	plain := strings.TrimLeft(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && r != '-' && r != '_'
	}), "_"), "-")
	plain = cmp.Or(strings.ToValidUTF8(plain[:min(len(plain), mostBytes)], ""), "_")
	name := plain
	for i := 2; n[strings.ToLower(name)]; i++ {
		name = fmt.Sprintf("%s-%d", plain, i)
	}
	n[strings.ToLower(name)] = true
	return name
}
