package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

const (
	blobFolder = "blobs"
	// maxInline is the size above which a value is a file. bbolt copies a large
	// value whenever its neighbour changes.
	maxInline = 128 << 10
)

// blobName returns the name of a blob's file, within the store.
func blobName(hash job.Hash) string { return blobFolder + "/" + hash.String() }

// PutBlob saves a blob for a result that is to be committed.
func (s *Store) PutBlob(blob *job.Blob) error {
	s.Expect(blob.Hash)
	if err := s.writeFile(blobName(blob.Hash), blob.Hash, blob.Data); err != nil {
		return s.unwritable(err)
	}
	return nil
}

// Expect reports whether a blob is there, and keeps it from [Store.Reclaim] until a
// result that names it has been committed.
func (s *Store) Expect(hash job.Hash) bool {
	s.expected.Lock()
	defer s.expected.Unlock()
	s.expected.blobs[hash] = true
	return s.hasBlob(hash)
}

func (s *Store) hasBlob(hash job.Hash) bool {
	_, err := os.Stat(filepath.Join(s.dir, blobName(hash)))
	return err == nil
}

// Blob returns a blob of a result or an answer. One that is damaged is removed, so
// that the result counts as missing and is computed again.
func (s *Store) Blob(hash job.Hash) ([]byte, error) {
	data, err := s.readFile(blobName(hash), hash)
	if errors.Is(err, errChecksum) {
		err = errors.Join(err, os.Remove(filepath.Join(s.dir, blobName(hash))))
	}
	if err != nil {
		return nil, s.damaged(err)
	}
	return data, nil
}

// BlobPart returns up to length bytes of a blob, unchecked, and the size of the whole.
func (s *Store) BlobPart(hash job.Hash, offset, length int) (part []byte, size int, err error) {
	file, err := os.Open(filepath.Join(s.dir, blobName(hash)))
	if err != nil {
		return nil, 0, s.damaged(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	size = int(info.Size())
	part = make([]byte, max(min(length, size-offset), 0))
	_, err = file.ReadAt(part, int64(offset))
	return part, size, err
}

var errChecksum = errors.New("fails its checksum")

func (s *Store) readFile(name string, hash job.Hash) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err == nil && job.NewBlob(data).Hash != hash {
		return nil, fmt.Errorf("file %s %w", name, errChecksum)
	}
	return data, err
}

// checkFile is readFile without holding the contents.
func (s *Store) checkFile(name string, hash job.Hash) error {
	file, err := os.Open(filepath.Join(s.dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	digest := sha256.New()
	if _, err = io.Copy(digest, file); err == nil && !bytes.Equal(digest.Sum(nil), hash[:]) {
		return fmt.Errorf("file %s %w", name, errChecksum)
	}
	return err
}

// writeFile writes a file that is missing or damaged.
func (s *Store) writeFile(name string, hash job.Hash, data []byte) error {
	if s.checkFile(name, hash) == nil {
		return nil
	}
	if err := os.Mkdir(filepath.Join(s.dir, blobFolder), 0o700); !errors.Is(err, fs.ErrExist) {
		if err = errors.Join(err, durable.SyncDir(s.dir)); err != nil {
			return err
		}
	}
	return durable.WriteFile(filepath.Join(s.dir, name), data)
}

// removeFilesBut removes the store's other files, apart from those that are expected.
func (s *Store) removeFilesBut(kept map[string]job.Hash) error {
	s.expected.Lock()
	defer s.expected.Unlock()
	files, err := os.ReadDir(filepath.Join(s.dir, blobFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		// The folder may have been the user's before it was the store's. A name
		// that starts with a dot is a draft, left by a crash unless it is expected.
		var hash job.Hash
		stem, _, _ := bytes.Cut(bytes.TrimPrefix([]byte(file.Name()), []byte(".")), []byte("."))
		name := blobFolder + "/" + file.Name()
		if _, keep := kept[name]; !keep && hash.UnmarshalText(stem) == nil && !s.expected.blobs[hash] {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, name)))
		}
	}
	return err
}
